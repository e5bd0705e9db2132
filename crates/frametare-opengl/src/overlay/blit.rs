//! Copies the picture with a blit, which needs no shader and little of the app's state.

use super::gl::{self, Gl, NEAREST, RASTERIZER_DISCARD, SCISSOR_TEST, TEXTURE_2D};

const READ_FRAMEBUFFER: u32 = 0x8CA8;
const READ_FRAMEBUFFER_BINDING: u32 = 0x8CAA;
const COLOR_ATTACHMENT: u32 = 0x8CE0;
const COLOR_BUFFER: u32 = 0x4000;
const FRAMEBUFFER_SRGB: u32 = 0x8DB9;

#[derive(Default)]
pub struct Blit {
    framebuffer: u32,
    /// The texture in it.
    attached: u32,
}

impl Blit {
    /// The window must be bound for drawing.
    pub fn draw(&mut self, gl: &Gl, texture: u32, [left, bottom, width, height]: [i32; 4]) {
        let app_framebuffer = gl.get(READ_FRAMEBUFFER_BINDING);
        let features = [
            Some((SCISSOR_TEST, !gl.is_es && gl.version >= (4, 1))),
            (gl.version >= (3, 0)).then_some((RASTERIZER_DISCARD, false)),
            (!gl.is_es && gl.version >= (3, 0)).then_some((FRAMEBUFFER_SRGB, false)),
        ];
        // SAFETY: no call takes a pointer.
        unsafe {
            if (gl.is_framebuffer)(self.framebuffer) == 0 {
                let framebuffer = gl::new_name(gl.gen_framebuffers, gl.delete_framebuffers);
                *self = Self { framebuffer, attached: 0 };
            }
            (gl.bind_framebuffer)(READ_FRAMEBUFFER, self.framebuffer);
            if std::mem::replace(&mut self.attached, texture) != texture {
                (gl.framebuffer_texture)(
                    READ_FRAMEBUFFER,
                    COLOR_ATTACHMENT,
                    TEXTURE_2D,
                    texture,
                    0,
                );
            }
            // The picture's first row is its top.
            let (right, top) = (left + width, bottom + height);
            gl.with_disabled(features.into_iter().flatten(), || {
                (gl.blit)(0, 0, width, height, left, top, right, bottom, COLOR_BUFFER, NEAREST);
            });
            (gl.bind_framebuffer)(READ_FRAMEBUFFER, app_framebuffer);
        }
    }
}
