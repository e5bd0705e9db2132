//! How many bytes a texture asks for.

use super::api::{
    Extent3d, Texture, TextureAspect, TextureDescriptor, TextureDimension, TextureFormat,
};

/// The bytes of a texture's texels, with all its mips, layers, planes and samples. A driver adds
/// padding and alignment to this.
pub fn texture_bytes(descriptor: &TextureDescriptor) -> u64 {
    let TextureDescriptor { size, dimension, format, mip_level_count, sample_count, .. } =
        *descriptor;
    Shape { size, dimension, format, mips: mip_level_count, samples: sample_count }.bytes()
}

pub(super) struct Shape {
    size: Extent3d,
    dimension: TextureDimension,
    format: TextureFormat,
    mips: u32,
    samples: u32,
}

impl Shape {
    pub fn from_texture(texture: &Texture) -> Self {
        Self {
            size: texture.size(),
            dimension: texture.dimension(),
            format: texture.format(),
            mips: texture.mip_level_count(),
            samples: texture.sample_count(),
        }
    }

    pub fn bytes(&self) -> u64 {
        let Extent3d { width, height, depth_or_array_layers } = self.size;
        let mip_bytes = |level: u32| {
            let shrunk = |length: u32| (length >> level).max(1);
            // Depth shrinks with each mip, and the number of layers does not.
            let slices = match self.dimension {
                TextureDimension::D3 => shrunk(depth_or_array_layers),
                _ => depth_or_array_layers,
            };
            slice_bytes(self.format, shrunk(width), shrunk(height)) * u128::from(slices)
        };
        let bytes: u128 = (0..self.mips.min(u32::BITS)).map(mip_bytes).sum();
        bytes.saturating_mul(self.samples.into()).try_into().unwrap_or(u64::MAX)
    }
}

fn slice_bytes(format: TextureFormat, width: u32, height: u32) -> u128 {
    let blocks = |(block_width, block_height): (u32, u32)| {
        u128::from(width.div_ceil(block_width)) * u128::from(height.div_ceil(block_height))
    };
    let texel_bytes = |aspect| u128::from(format.block_copy_size(Some(aspect)).unwrap_or(0));
    match (format, format.planes()) {
        // These cannot be copied, so wgpu gives no size. Every API keeps them in 32 bits.
        (TextureFormat::Depth24Plus | TextureFormat::Depth24PlusStencil8, _) => blocks((1, 1)) * 4,
        (TextureFormat::Depth32FloatStencil8, _) => blocks((1, 1)) * 5,
        (_, None) => blocks(format.block_dimensions()) * texel_bytes(TextureAspect::All),
        (_, Some(planes)) => (0..planes)
            .filter_map(|plane| Some((plane, TextureAspect::from_plane(plane)?)))
            .map(|(plane, aspect)| {
                blocks(format.subsampling_factors(Some(plane))) * texel_bytes(aspect)
            })
            .sum(),
    }
}
