//! Rectangles and text, on whole pixels.

use std::collections::HashMap;

use swash::{
    FontRef,
    scale::{Render, ScaleContext, Source, image::Image},
};

/// The width of each character of the font, as a share of its size.
const ADVANCE: f32 = 0.602;

/// Its colours are `0xRRGGBB`, row by row from the top.
pub struct Canvas {
    width: i32,
    pub pixels: Vec<u32>,
}

/// The HUD's font on Linux. It is built in, since a machine for games may have no other.
pub struct Font {
    face: FontRef<'static>,
    context: ScaleContext,
    /// By the character and the bits of the size.
    glyphs: HashMap<(char, u32), Option<Image>>,
}

impl Font {
    pub fn new() -> Self {
        let face = FontRef::from_index(dejavu::sans_mono::regular(), 0).expect("it is a font");
        Self { face, context: ScaleContext::new(), glyphs: HashMap::new() }
    }

    /// In pixels, for type of this size in pixels.
    pub fn character_width(size: f32) -> i32 {
        (size * ADVANCE).round() as i32
    }

    fn glyph(&mut self, character: char, size: f32) -> Option<&Image> {
        let render = || {
            let mut scaler = self.context.builder(self.face).size(size).hint(true).build();
            Render::new(&[Source::Outline]).render(&mut scaler, self.face.charmap().map(character))
        };
        self.glyphs.entry((character, size.to_bits())).or_insert_with(render).as_ref()
    }
}

impl Canvas {
    pub fn new([width, height]: [u32; 2], color: u32) -> Self {
        Self { width: width as i32, pixels: vec![color; (width * height) as usize] }
    }

    pub fn fill(&mut self, [left, right]: [i32; 2], [top, bottom]: [i32; 2], color: u32) {
        for y in top..bottom {
            (left..right).for_each(|x| self.blend(x, y, color, u8::MAX));
        }
    }

    /// `start` is on the baseline.
    pub fn write(&mut self, font: &mut Font, text: &str, start: [i32; 2], size: f32, color: u32) {
        for (index, character) in (0..).zip(text.chars()) {
            let Some(Image { placement, data, .. }) = font.glyph(character, size) else { continue };
            let left = start[0] + index * Font::character_width(size) + placement.left;
            for (y, row) in
                (start[1] - placement.top..).zip(data.chunks(placement.width.max(1) as usize))
            {
                (left..).zip(row).for_each(|(x, coverage)| self.blend(x, y, color, *coverage));
            }
        }
    }

    fn blend(&mut self, x: i32, y: i32, color: u32, coverage: u8) {
        let index =
            usize::try_from(y * self.width + x).ok().filter(|_| (0..self.width).contains(&x));
        let Some(pixel) = index.and_then(|index| self.pixels.get_mut(index)) else { return };
        let (old, new, share) = (pixel.to_le_bytes(), color.to_le_bytes(), u32::from(coverage));
        let mix = |channel: usize| {
            (u32::from(old[channel]) * (255 - share) + u32::from(new[channel]) * share + 127) / 255
        };
        *pixel = mix(2) << 16 | mix(1) << 8 | mix(0);
    }
}
