//! A texture's images: one for each level of each face.

use std::collections::BTreeMap;

use crate::formats::Image;

const BASE_LEVEL: u32 = 0x813C;
const MAX_LEVEL: u32 = 0x813D;
const GENERATE_MIPMAP: u32 = 0x8191;
/// No texture is 2³² texels wide.
const MAX_LEVELS: u32 = 32;

/// The targets whose textures have images of their own. A proxy has none.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    Line,
    LineArray,
    Flat,
    FlatArray,
    Rectangle,
    Volume,
    Cube,
    CubeArray,
    Multisample,
    MultisampleArray,
}

impl Target {
    /// The target, and which face of a cube is meant.
    pub fn from_gl(target: u32) -> Option<(Self, u32)> {
        let whole = match target {
            0x0DE0 => Self::Line,
            0x8C18 => Self::LineArray,
            0x0DE1 => Self::Flat,
            0x8C1A => Self::FlatArray,
            0x84F5 => Self::Rectangle,
            0x806F => Self::Volume,
            0x8513 => Self::Cube,
            0x8515..=0x851A => return Some((Self::Cube, target - 0x8515)),
            0x9009 => Self::CubeArray,
            0x9100 => Self::Multisample,
            0x9102 => Self::MultisampleArray,
            _ => return None,
        };
        Some((whole, 0))
    }

    /// Its `GL_TEXTURE_BINDING_…`.
    pub fn binding(self) -> u32 {
        match self {
            Self::Line => 0x8068,
            Self::LineArray => 0x8C1C,
            Self::Flat => 0x8069,
            Self::FlatArray => 0x8C1D,
            Self::Rectangle => 0x84F6,
            Self::Volume => 0x806A,
            Self::Cube => 0x8514,
            Self::CubeArray => 0x900A,
            Self::Multisample => 0x9104,
            Self::MultisampleArray => 0x9105,
        }
    }

    /// The next level's extent. The number of layers does not shrink.
    fn shrink(self, [width, height, depth]: [u32; 3]) -> [u32; 3] {
        let half = |length: u32| length.min(1).max(length / 2);
        match self {
            Self::Line | Self::LineArray => [half(width), height, depth],
            Self::Volume => [half(width), half(height), half(depth)],
            _ => [half(width), half(height), depth],
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub level: u32,
    pub face: u32,
}

pub struct Texture {
    target: Target,
    images: BTreeMap<Place, Image>,
    is_immutable: bool,
    base_level: u32,
    max_level: u32,
    /// Whether each new base image gets mipmaps, as in OpenGL 1.4.
    generates_mipmaps: bool,
}

impl Texture {
    pub fn new(target: Target) -> Self {
        Self {
            target,
            images: BTreeMap::new(),
            is_immutable: false,
            base_level: 0,
            max_level: MAX_LEVELS,
            generates_mipmaps: false,
        }
    }

    pub fn is_parameter(name: u32) -> bool {
        [BASE_LEVEL, MAX_LEVEL, GENERATE_MIPMAP].contains(&name)
    }

    pub fn set_parameter(&mut self, name: u32, value: u32) {
        match name {
            BASE_LEVEL => self.base_level = value,
            MAX_LEVEL => self.max_level = value,
            GENERATE_MIPMAP => self.generates_mipmaps = value != 0,
            _ => {}
        }
    }

    /// An image with no texels frees its place.
    pub fn set_image(&mut self, place: Place, image: Image) {
        if self.is_immutable || place.level >= MAX_LEVELS {
            return;
        }
        if image.extent.contains(&0) {
            self.images.remove(&place);
            return;
        }
        self.images.insert(place, image);
        if self.generates_mipmaps && place.level == self.base_level {
            self.add_smaller_levels(place, image, self.max_level);
        }
    }

    pub fn set_storage(&mut self, levels: u32, image: Image) {
        if self.is_immutable || levels == 0 || image.extent.contains(&0) {
            return;
        }
        self.images.clear();
        for face in 0..if self.target == Target::Cube { 6 } else { 1 } {
            let base = Place { level: 0, face };
            self.images.insert(base, image);
            self.add_smaller_levels(base, image, levels - 1);
        }
        self.is_immutable = true;
    }

    pub fn generate_mipmaps(&mut self) {
        if self.is_immutable {
            return;
        }
        let bases = self.images.iter().filter(|(place, _)| place.level == self.base_level);
        let bases = Vec::from_iter(bases.map(|(place, image)| (*place, *image)));
        for (place, image) in bases {
            self.add_smaller_levels(place, image, self.max_level);
        }
    }

    fn add_smaller_levels(&mut self, base: Place, mut image: Image, last_level: u32) {
        for level in base.level + 1..=last_level.min(MAX_LEVELS) {
            let extent = self.target.shrink(image.extent);
            if extent == image.extent {
                return;
            }
            image = Image::new(image.format, extent, image.samples);
            self.images.insert(Place { level, ..base }, image);
        }
    }

    /// `None` if any image's size is not known.
    pub fn bytes(&self) -> Option<u64> {
        self.images.values().try_fold(0, |sum, image| Some(image.bytes?.saturating_add(sum)))
    }

    /// `None` if it has no image.
    pub fn description(&self) -> Option<String> {
        let (_, largest) = self.images.first_key_value()?;
        Some(format!("{largest}{}", if self.target == Target::Cube { " cube" } else { "" }))
    }
}
