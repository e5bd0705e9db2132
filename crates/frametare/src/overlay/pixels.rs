//! Turns the panel's colours into a window's own pixels, so that the hooks have only to copy them.

use frametare_link::protocol::{ColorSpace, PixelFormat, PixelLayout};
use half::f16;

/// BT.2408's white for graphics, as a share of ST 2084's 10,000 cd/m².
const HDR_WHITE: f32 = 0.0203;
const BT709_TO_BT2020: [[f32; 3]; 3] =
    [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]];

/// `colors` are `0xRRGGBB` in sRGB. The pixels are opaque.
pub fn encode(colors: &[u32], format: PixelFormat) -> Vec<u32> {
    let word_count = format.layout.bytes() / 4;
    let mut words = Vec::with_capacity(colors.len() * word_count);
    // Most of the panel is runs of its ground.
    for run in colors.chunk_by(u32::eq) {
        let pixel = pack(in_color_space(run[0], format.color_space), format.layout);
        run.iter().for_each(|_| words.extend_from_slice(&pixel[..word_count]));
    }
    words
}

fn in_color_space(color: u32, color_space: ColorSpace) -> [f32; 3] {
    let encoded = [16, 8, 0].map(|shift| f32::from((color >> shift) as u8) / 255.0);
    let to_linear = |value: f32| {
        if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
    };
    match color_space {
        ColorSpace::Srgb => encoded,
        ColorSpace::Linear => encoded.map(to_linear),
        ColorSpace::Hdr10 => BT709_TO_BT2020.map(|weights| {
            let light: f32 =
                weights.iter().zip(encoded).map(|(weight, value)| weight * to_linear(value)).sum();
            let power = (light * HDR_WHITE).powf(2610.0 / 16384.0);
            ((3424.0 + 77216.0 * power) / (4096.0 + 76544.0 * power)).powf(2523.0 / 32.0)
        }),
    }
}

fn pack([red, green, blue]: [f32; 3], layout: PixelLayout) -> [u32; 2] {
    let integers = |bits: u32, channels: [f32; 3]| {
        let [low, middle, high] =
            channels.map(|value| (value * ((1 << bits) - 1) as f32).round() as u32);
        [low | middle << bits | high << (2 * bits) | u32::MAX << (3 * bits), 0]
    };
    let pair = |values: [f32; 2]| {
        let [low, high] = values.map(|value| u32::from(f16::from_f32(value).to_bits()));
        low | high << 16
    };
    match layout {
        PixelLayout::Rgba8 => integers(8, [red, green, blue]),
        PixelLayout::Bgra8 => integers(8, [blue, green, red]),
        PixelLayout::Rgb10A2 => integers(10, [red, green, blue]),
        PixelLayout::Bgr10A2 => integers(10, [blue, green, red]),
        PixelLayout::Rgba16Float => [pair([red, green]), pair([blue, 1.0])],
    }
}

#[cfg(test)]
mod tests {
    use super::{ColorSpace::*, PixelLayout::*, *};

    #[test]
    fn formats_that_no_software_driver_offers_have_their_standards_values() {
        let pixel =
            |color, layout, color_space| encode(&[color], PixelFormat { layout, color_space });
        assert_eq!(pixel(0xff0080, Rgb10A2, Srgb), [0xE020_03FF]);
        assert_eq!(pixel(0xff0080, Bgr10A2, Srgb), [0xFFF0_0202]);
        // 188 of 255 is about half of the light.
        assert_eq!(pixel(0xffbc00, Rgba16Float, Linear), [0x3806_3C00, 0x3C00_0000]);
        // 203 cd/m² is 58% of the signal.
        assert_eq!(pixel(0xffffff, Rgb10A2, Hdr10), [3 << 30 | 594 << 20 | 594 << 10 | 594]);
    }
}
