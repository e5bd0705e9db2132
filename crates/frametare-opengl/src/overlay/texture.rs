//! The texture that holds the overlay's picture.

use frametare_link::hooks::Picture;

use super::gl::{Gl, NEAREST, TEXTURE_2D, TEXTURE_BINDING_2D};

const RGBA: u32 = 0x1908;
const BGRA: u32 = 0x80E1;
const SRGB8_ALPHA8: u32 = 0x8C43;
const UNSIGNED_BYTE: u32 = 0x1401;
const UNPACK_BUFFER: u32 = 0x88EC;
const UNPACK_BUFFER_BINDING: u32 = 0x88EF;
const UNPACK_ALIGNMENT: u32 = 0x0CF5;
/// The length of a row, and the rows and the pixels to skip.
const UNPACK_LAYOUT: [u32; 3] = [0x0CF2, 0x0CF3, 0x0CF4];
const CLAMP_TO_EDGE: u32 = 0x812F;
/// Both filters, and both ways of wrapping.
const PARAMETERS: [(u32, u32); 4] =
    [(0x2800, NEAREST), (0x2801, NEAREST), (0x2802, CLAMP_TO_EDGE), (0x2803, CLAMP_TO_EDGE)];
/// Outside a core context an app may bind names that it never asked for, and old games count from 1 or 1,024.
const FIRST_UNLIKELY_NAME: u32 = 0xF7A3;

#[derive(Default)]
pub struct Texture {
    pub name: u32,
    /// The size, and whether it is of an sRGB format.
    shape: ([u32; 2], bool),
    serial: Option<u32>,
}

impl Texture {
    /// Takes the picture, if it is new. Returns whether the texture has one of that size.
    pub fn update(&mut self, gl: &Gl, has_layouts: bool, picture: &Picture, is_srgb: bool) -> bool {
        let shape = ([picture.placement.width, picture.placement.height], is_srgb);
        if self.serial != Some(picture.serial) || self.shape != shape {
            // SAFETY: a picture has as many pixels as its size says, of four bytes each.
            unsafe { self.upload(gl, has_layouts, picture, shape) };
        }
        self.shape == shape
    }

    unsafe fn upload(
        &mut self,
        gl: &Gl,
        has_layouts: bool,
        picture: &Picture,
        shape: ([u32; 2], bool),
    ) {
        let app_texture = gl.get(TEXTURE_BINDING_2D);
        let app_buffer = if gl.is_es_2() { 0 } else { gl.get(UNPACK_BUFFER_BINDING) };
        let layout = UNPACK_LAYOUT.map(|name| (name, if has_layouts { gl.get(name) } else { 0 }));
        let app_alignment = gl.get(UNPACK_ALIGNMENT);
        let ([width, height], pixels) = (shape.0, picture.pixels.as_ptr().cast());
        let order = if gl.is_es { RGBA } else { BGRA };
        // SAFETY: with no buffer bound and plain rows, the driver reads just the picture.
        unsafe {
            // What another context has deleted could not be bound again.
            if (app_texture != 0 && (gl.is_texture)(app_texture) == 0)
                || (app_buffer != 0 && (gl.is_buffer)(app_buffer) == 0)
            {
                return;
            }
            let set_unpacking = |buffer, alignment, is_apps: bool| {
                if app_buffer != 0 {
                    (gl.bind_buffer)(UNPACK_BUFFER, buffer);
                }
                (gl.pixel_store)(UNPACK_ALIGNMENT, alignment);
                for (name, value) in layout.into_iter().filter(|(_, value)| *value != 0) {
                    (gl.pixel_store)(name, if is_apps { value } else { 0 });
                }
            };
            set_unpacking(0, 4, false);
            // Some apps delete every name between levels.
            let is_new = (gl.is_texture)(self.name) == 0;
            if is_new && gl.is_core {
                (gl.gen_textures)(1, &mut self.name);
            } else if is_new {
                let mut free = (FIRST_UNLIKELY_NAME..).filter(|name| (gl.is_texture)(*name) == 0);
                self.name = free.next().unwrap_or_default();
            }
            (gl.bind_texture)(TEXTURE_2D, self.name);
            if is_new || self.shape != shape {
                let format = if shape.1 { SRGB8_ALPHA8 } else { RGBA };
                (gl.tex_image)(
                    TEXTURE_2D,
                    0,
                    format,
                    width,
                    height,
                    0,
                    order,
                    UNSIGNED_BYTE,
                    pixels,
                );
                for (name, value) in PARAMETERS {
                    (gl.tex_parameter)(TEXTURE_2D, name, value);
                }
            } else {
                (gl.tex_sub_image)(
                    TEXTURE_2D,
                    0,
                    0,
                    0,
                    width,
                    height,
                    order,
                    UNSIGNED_BYTE,
                    pixels,
                );
            }
            (gl.bind_texture)(TEXTURE_2D, app_texture);
            set_unpacking(app_buffer, app_alignment, true);
        }
        (self.shape, self.serial) = (shape, Some(picture.serial));
    }
}
