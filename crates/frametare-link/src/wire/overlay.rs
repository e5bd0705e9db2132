//! What the hooks say of a window, for the overlay.

use serde::{Deserialize, Serialize};

/// How a window wants its pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PixelFormat {
    pub layout: PixelLayout,
    pub color_space: ColorSpace,
}

/// The channels of a pixel, from its lowest bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PixelLayout {
    Rgba8,
    Bgra8,
    Rgb10A2,
    Bgr10A2,
    Rgba16Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ColorSpace {
    Srgb,
    /// sRGB's primaries, with 1 as white.
    Linear,
    /// BT.2020's primaries, with the curve of ST 2084.
    Hdr10,
}

impl PixelLayout {
    pub fn bytes(self) -> usize {
        if self == Self::Rgba16Float { 8 } else { 4 }
    }
}

/// Why the overlay cannot be drawn in a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Obstacle {
    OldOpenGl,
    ProgramNotRestorable,
    Format,
    Usage,
    Queue,
    DriverError,
}
