use x11rb::{
    connection::Connection,
    protocol::xproto::{ConnectionExt, ImageFormat},
};

/// Red, green and blue.
pub type Rgb = [u8; 3];

/// A rectangle of pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Area {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

/// The pixels of a screen.
#[derive(PartialEq, Eq)]
pub struct Screenshot {
    width: u32,
    bgrx: Vec<u8>,
}

impl Screenshot {
    pub(crate) fn of_display(name: &str) -> Self {
        let (connection, screen) = x11rb::connect(Some(name)).unwrap();
        let screen = &connection.setup().roots[screen];
        let (width, height) = (screen.width_in_pixels, screen.height_in_pixels);
        let image =
            connection.get_image(ImageFormat::Z_PIXMAP, screen.root, 0, 0, width, height, u32::MAX);
        Self { width: width.into(), bgrx: image.unwrap().reply().unwrap().data }
    }

    /// The colour at a point.
    pub fn at(&self, x: u32, y: u32) -> Rgb {
        let pixel = &self.bgrx[4 * (y * self.width + x) as usize..];
        [pixel[2], pixel[1], pixel[0]]
    }

    /// Each point of `area`, with its colour.
    pub fn pixels(&self, area: Area) -> impl Iterator<Item = (u32, u32, Rgb)> {
        (area.y..area.y + area.height)
            .flat_map(move |y| (area.x..area.x + area.width).map(move |x| (x, y, self.at(x, y))))
    }

    /// How many pixels of `area` match.
    pub fn count(&self, area: Area, matches: impl Fn(Rgb) -> bool) -> usize {
        self.pixels(area).filter(|pixel| matches(pixel.2)).count()
    }

    /// The smallest rectangle around the pixels of `area` that match.
    pub fn extent(&self, area: Area, matches: impl Fn(Rgb) -> bool) -> Option<Area> {
        let (xs, ys): (Vec<u32>, Vec<u32>) =
            self.pixels(area).filter(|pixel| matches(pixel.2)).map(|(x, y, _)| (x, y)).unzip();
        let (x, y) = (*xs.iter().min()?, *ys.iter().min()?);
        Some(Area { x, y, width: xs.iter().max()? - x + 1, height: ys.iter().max()? - y + 1 })
    }
}
