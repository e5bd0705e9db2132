//! What differs between versions of wgpu.

pub use frametare_ledger::wgpu_31 as tracked;
use wgpu::{Extent3d, TextureDescriptor, TextureDimension::D2, TextureFormat, TextureUsages};

pub fn flat(format: TextureFormat, width: u32, height: u32) -> TextureDescriptor<'static> {
    TextureDescriptor {
        label: Some("texture"),
        size: Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: D2,
        format,
        usage: TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}
