//! OpenGL's internal formats, each with its number and its name.

/// Formats that have a size in common.
type Table = &'static [(u8, &'static [(u32, &'static str)])];

/// By the bytes of a texel. Every driver keeps a depth of 24 bits in 32.
#[rustfmt::skip]
pub const SIZED: Table = &[
    (1, &[
        (0x8229, "R8"), (0x8F94, "R8_SNORM"), (0x8231, "R8I"), (0x8232, "R8UI"), (0x8FBD, "SR8"),
        (0x2A10, "R3_G3_B2"), (0x8055, "RGBA2"), (0x803B, "ALPHA4"), (0x803C, "ALPHA8"),
        (0x803F, "LUMINANCE4"), (0x8040, "LUMINANCE8"), (0x8043, "LUMINANCE4_ALPHA4"),
        (0x804B, "INTENSITY8"), (0x8C47, "SLUMINANCE8"), (0x8D46, "STENCIL_INDEX1"),
        (0x8D47, "STENCIL_INDEX4"), (0x8D48, "STENCIL_INDEX8"),
    ]),
    (2, &[
        (0x822A, "R16"), (0x8F98, "R16_SNORM"), (0x822D, "R16F"), (0x8233, "R16I"),
        (0x8234, "R16UI"), (0x822B, "RG8"), (0x8F95, "RG8_SNORM"), (0x8237, "RG8I"),
        (0x8238, "RG8UI"), (0x8FBE, "SRG8"), (0x804F, "RGB4"), (0x8050, "RGB5"), (0x8D62, "RGB565"),
        (0x8056, "RGBA4"), (0x8057, "RGB5_A1"), (0x803E, "ALPHA16"), (0x8042, "LUMINANCE16"),
        (0x804D, "INTENSITY16"), (0x8045, "LUMINANCE8_ALPHA8"), (0x8C45, "SLUMINANCE8_ALPHA8"),
        (0x881C, "ALPHA16F"), (0x881E, "LUMINANCE16F"), (0x81A5, "DEPTH_COMPONENT16"),
        (0x8D49, "STENCIL_INDEX16"),
    ]),
    (3, &[
        (0x8051, "RGB8"), (0x8F96, "RGB8_SNORM"), (0x8D8F, "RGB8I"), (0x8D7D, "RGB8UI"),
        (0x8C41, "SRGB8"),
    ]),
    (4, &[
        (0x822E, "R32F"), (0x8235, "R32I"), (0x8236, "R32UI"), (0x822C, "RG16"),
        (0x8F99, "RG16_SNORM"), (0x822F, "RG16F"), (0x8239, "RG16I"), (0x823A, "RG16UI"),
        (0x8058, "RGBA8"), (0x8F97, "RGBA8_SNORM"), (0x8D8E, "RGBA8I"), (0x8D7C, "RGBA8UI"),
        (0x93A1, "BGRA8"), (0x8C43, "SRGB8_ALPHA8"), (0x8052, "RGB10"), (0x8059, "RGB10_A2"),
        (0x906F, "RGB10_A2UI"), (0x8C3A, "R11F_G11F_B10F"), (0x8C3D, "RGB9_E5"),
        (0x8048, "LUMINANCE16_ALPHA16"), (0x881F, "LUMINANCE_ALPHA16F"), (0x8816, "ALPHA32F"),
        (0x8818, "LUMINANCE32F"), (0x81A6, "DEPTH_COMPONENT24"), (0x81A7, "DEPTH_COMPONENT32"),
        (0x8CAC, "DEPTH_COMPONENT32F"), (0x88F0, "DEPTH24_STENCIL8"),
    ]),
    (5, &[
        (0x8CAD, "DEPTH32F_STENCIL8"),
    ]),
    (6, &[
        (0x8054, "RGB16"), (0x8F9A, "RGB16_SNORM"), (0x881B, "RGB16F"), (0x8D89, "RGB16I"),
        (0x8D77, "RGB16UI"), (0x805A, "RGBA12"),
    ]),
    (8, &[
        (0x8230, "RG32F"), (0x823B, "RG32I"), (0x823C, "RG32UI"), (0x805B, "RGBA16"),
        (0x8F9B, "RGBA16_SNORM"), (0x881A, "RGBA16F"), (0x8D88, "RGBA16I"), (0x8D76, "RGBA16UI"),
        (0x8819, "LUMINANCE_ALPHA32F"),
    ]),
    (12, &[
        (0x8815, "RGB32F"), (0x8D83, "RGB32I"), (0x8D71, "RGB32UI"),
    ]),
    (16, &[
        (0x8814, "RGBA32F"), (0x8D82, "RGBA32I"), (0x8D70, "RGBA32UI"),
    ]),
];

/// By the bytes of a block of 4 × 4 texels.
#[rustfmt::skip]
pub const COMPRESSED: Table = &[
    (8, &[
        (0x83F0, "RGB_S3TC_DXT1"), (0x83F1, "RGBA_S3TC_DXT1"), (0x8C4C, "SRGB_S3TC_DXT1"),
        (0x8C4D, "SRGB_ALPHA_S3TC_DXT1"), (0x8DBB, "RED_RGTC1"), (0x8DBC, "SIGNED_RED_RGTC1"),
        (0x8D64, "ETC1_RGB8"), (0x9274, "RGB8_ETC2"), (0x9275, "SRGB8_ETC2"),
        (0x9276, "RGB8_PUNCHTHROUGH_ALPHA1_ETC2"), (0x9277, "SRGB8_PUNCHTHROUGH_ALPHA1_ETC2"),
        (0x9270, "R11_EAC"), (0x9271, "SIGNED_R11_EAC"),
    ]),
    (16, &[
        (0x83F2, "RGBA_S3TC_DXT3"), (0x83F3, "RGBA_S3TC_DXT5"), (0x8C4E, "SRGB_ALPHA_S3TC_DXT3"),
        (0x8C4F, "SRGB_ALPHA_S3TC_DXT5"), (0x8DBD, "RG_RGTC2"), (0x8DBE, "SIGNED_RG_RGTC2"),
        (0x8E8C, "RGBA_BPTC_UNORM"), (0x8E8D, "SRGB_ALPHA_BPTC_UNORM"),
        (0x8E8E, "RGB_BPTC_SIGNED_FLOAT"), (0x8E8F, "RGB_BPTC_UNSIGNED_FLOAT"),
        (0x9278, "RGBA8_ETC2_EAC"), (0x9279, "SRGB8_ALPHA8_ETC2_EAC"), (0x9272, "RG11_EAC"),
        (0x9273, "SIGNED_RG11_EAC"),
    ]),
];

/// By the number of components. OpenGL 1.0 gives that number in place of a format.
#[rustfmt::skip]
pub const BASE: Table = &[
    (1, &[
        (0x1903, "RED"), (0x1906, "ALPHA"), (0x1909, "LUMINANCE"), (0x8049, "INTENSITY"),
        (0x8C46, "SLUMINANCE"), (0x1901, "STENCIL_INDEX"),
    ]),
    (2, &[
        (0x8227, "RG"), (0x190A, "LUMINANCE_ALPHA"), (0x8C44, "SLUMINANCE_ALPHA"),
    ]),
    (3, &[
        (0x1907, "RGB"), (0x8C40, "SRGB"),
    ]),
    (4, &[
        (0x1908, "RGBA"), (0x80E1, "BGRA"), (0x8C42, "SRGB_ALPHA"),
    ]),
    (1, &[(1, "LUMINANCE")]), (2, &[(2, "LUMINANCE_ALPHA")]), (3, &[(3, "RGB")]), (4, &[(4, "RGBA")]),
];

/// The block of each ASTC format, in the order of their numbers. Each takes 16 bytes.
#[rustfmt::skip]
pub const ASTC_BLOCKS: [[u8; 2]; 14] = [
    [4, 4], [5, 4], [5, 5], [6, 5], [6, 6], [8, 5], [8, 6], [8, 8],
    [10, 5], [10, 6], [10, 8], [10, 10], [12, 10], [12, 12],
];

/// The table's size for a format, and the format's name.
pub fn find(table: Table, format: u32) -> Option<(u8, &'static str)> {
    table.iter().find_map(|(size, formats)| {
        formats.iter().find(|(number, _)| *number == format).map(|(_, name)| (*size, *name))
    })
}
