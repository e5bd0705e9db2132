//! Texture sizes, against sums that use nothing of wgpu's: each is written out from the format's
//! own specification.

use wgpu::{
    AstcBlock, AstcChannel, Extent3d, TextureDescriptor, TextureDimension::*, TextureFormat,
    TextureFormat::*,
};

use crate::wgpu_version::{flat, tracked::texture_bytes};

#[test]
fn each_format_has_its_bits_per_texel() {
    let astc = |block| Astc { block, channel: AstcChannel::Unorm };
    #[rustfmt::skip]
    let table: [(f64, &[TextureFormat]); 12] = [
        (8., &[R8Unorm, R8Sint, Stencil8]),
        (16., &[Rg8Unorm, R16Float, R16Unorm, Depth16Unorm]),
        (32., &[Rgba8Unorm, Bgra8UnormSrgb, Rgb10a2Unorm, Rg11b10Ufloat, Rgb9e5Ufloat, Rg16Float, R32Uint, Depth24Plus, Depth24PlusStencil8, Depth32Float]),
        (40., &[Depth32FloatStencil8]),
        (64., &[Rgba16Float, Rg32Float, R64Uint]),
        (128., &[Rgba32Float]),
        (4., &[Bc1RgbaUnorm, Bc4RSnorm, Etc2Rgb8Unorm, Etc2Rgb8A1Unorm, EacR11Unorm]),
        (8., &[Bc2RgbaUnorm, Bc3RgbaUnorm, Bc5RgUnorm, Bc6hRgbFloat, Bc7RgbaUnorm, Etc2Rgba8Unorm, EacRg11Snorm, astc(AstcBlock::B4x4)]),
        (3.2, &[astc(AstcBlock::B8x5)]),
        (128. / 144., &[astc(AstcBlock::B12x12)]),
        (12., &[NV12]),
        (24., &[P010]),
    ];
    for (bits, formats) in table {
        for format in formats {
            let expected = (240. * 120. * bits / 8.).round() as u64;
            assert_eq!(texture_bytes(&flat(*format, 240, 120)), expected, "{format:?}");
        }
    }
}

#[test]
fn mips_layers_depth_and_samples_count() {
    let shaped =
        |format, [width, height, depth_or_array_layers]: [u32; 3], dimension, mips, samples| {
            texture_bytes(&TextureDescriptor {
                size: Extent3d { width, height, depth_or_array_layers },
                dimension,
                mip_level_count: mips,
                sample_count: samples,
                ..flat(format, 1, 1)
            })
        };
    assert_eq!(shaped(Rgba8Unorm, [256, 256, 1], D2, 9, 1), 349_524);
    assert_eq!(shaped(R8Unorm, [10, 3, 1], D2, 4, 1), 30 + 5 + 2 + 1);
    assert_eq!(shaped(R8Unorm, [4, 4, 6], D2, 3, 1), 6 * (16 + 4 + 1));
    assert_eq!(shaped(R8Unorm, [4, 4, 8], D3, 4, 1), 128 + 16 + 2 + 1);
    assert_eq!(shaped(R16Float, [100, 1, 1], D1, 1, 1), 200);
    assert_eq!(shaped(Depth32Float, [1920, 1080, 1], D2, 1, 4), 33_177_600);
    // Mips of 12, 6, 3 and 1 texels take 3, 2, 1 and 1 whole blocks a side.
    assert_eq!(shaped(Bc1RgbaUnorm, [12, 12, 1], D2, 4, 1), 8 * (9 + 4 + 1 + 1));
    assert_eq!(shaped(Rgba32Float, [16_384, 16_384, 2], D2, 1, 1), 8 << 30);
    assert_eq!(shaped(Rgba32Float, [u32::MAX; 3], D3, u32::MAX, u32::MAX), u64::MAX);
}
