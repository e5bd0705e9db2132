//! How many bytes an image asks for. A driver adds padding and alignment to that.

mod tables;

use std::fmt;

const DEPTH_COMPONENT: u32 = 0x1902;
const DEPTH_STENCIL: u32 = 0x84F9;
const UNSIGNED_SHORT: u32 = 0x1403;

/// The type of the pixels that an image is filled from.
#[derive(Clone, Copy)]
pub struct PixelType {
    pub number: u32,
    /// OpenGL ES stores a base format such as `GL_RGBA` in this type. OpenGL takes 8 bits a component.
    pub is_es: bool,
}

#[derive(Clone, Copy)]
pub struct Format {
    number: u32,
    /// `None` if the format is not known.
    layout: Option<Layout>,
}

#[derive(Clone, Copy)]
struct Layout {
    name: &'static str,
    /// Its width and height in texels.
    block: [u8; 2],
    block_bytes: u8,
}

impl Format {
    pub fn new(number: u32, pixels: Option<PixelType>) -> Self {
        let of_texels = |(block_bytes, name)| Layout { name, block: [1, 1], block_bytes };
        let compressed = || {
            let (block_bytes, name) = tables::find(tables::COMPRESSED, number)?;
            Some(Layout { name, block: [4, 4], block_bytes })
        };
        let astc = || {
            let first = [0x93B0, 0x93D0].into_iter().rfind(|first| *first <= number)?;
            let block = *tables::ASTC_BLOCKS.get((number - first) as usize)?;
            Some(Layout { name: "ASTC", block, block_bytes: 16 })
        };
        let plain = tables::find(tables::SIZED, number).or_else(|| base_format(number, pixels));
        Self { number, layout: plain.map(of_texels).or_else(compressed).or_else(astc) }
    }
}

/// The bytes of a texel and the name, for a format that leaves its depth open.
fn base_format(number: u32, pixels: Option<PixelType>) -> Option<(u8, &'static str)> {
    let pixel_type = pixels.filter(|pixels| pixels.is_es).map(|pixels| pixels.number);
    match number {
        DEPTH_COMPONENT => {
            let is_short = pixel_type == Some(UNSIGNED_SHORT);
            return Some((if is_short { 2 } else { 4 }, "DEPTH_COMPONENT"));
        }
        DEPTH_STENCIL => return Some((4, "DEPTH_STENCIL")),
        _ => {}
    }
    let (components, name) = tables::find(tables::BASE, number)?;
    let bytes = match pixel_type {
        // Bytes.
        None | Some(0x1400 | 0x1401) => components,
        // Shorts and half floats.
        Some(0x1402 | UNSIGNED_SHORT | 0x140B | 0x8D61) => 2 * components,
        // Integers and floats.
        Some(0x1404..=0x1406) => 4 * components,
        // 4_4_4_4, 5_5_5_1 and 5_6_5.
        Some(0x8033 | 0x8034 | 0x8363) => 2,
        // 2_10_10_10_REV, 10F_11F_11F_REV and 5_9_9_9_REV.
        Some(0x8368 | 0x8C3B | 0x8C3E) => 4,
        Some(_) => return None,
    };
    Some((bytes, name))
}

/// One level of a texture, or a renderbuffer.
#[derive(Clone, Copy)]
pub struct Image {
    pub format: Format,
    /// Its width, height, and depth or layers.
    pub extent: [u32; 3],
    pub samples: u32,
    /// `None` if its format's size is not known.
    pub bytes: Option<u64>,
}

impl Image {
    /// No samples are one sample.
    pub fn new(format: Format, extent: [u32; 3], samples: u32) -> Self {
        let [width, height, depth] = extent;
        let bytes = format.layout.map(|Layout { block, block_bytes, .. }| {
            let blocks = [width.div_ceil(block[0].into()), height.div_ceil(block[1].into())];
            let factors = blocks.into_iter().chain([depth, samples.max(1), block_bytes.into()]);
            factors.fold(1_u64, |bytes, factor| bytes.saturating_mul(factor.into()))
        });
        Self { format, extent, samples, bytes }
    }
}

impl fmt::Display for Image {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [width, height, depth] = self.extent;
        match self.format.layout {
            Some(layout) => write!(out, "{} {width}×{height}", layout.name)?,
            None => write!(out, "format {:#06X} {width}×{height}", self.format.number)?,
        }
        if depth > 1 {
            write!(out, "×{depth}")?;
        }
        if self.samples > 1 {
            write!(out, ", {} samples", self.samples)?;
        }
        Ok(())
    }
}
