//! The overlay's objects in one context, and the choice between a blit and a quad.

use frametare_link::hooks::{ColorSpace, Obstacle, Picture, PixelFormat, PixelLayout};

use super::{
    blit::Blit,
    gl::{DRAW_FRAMEBUFFER, DRAW_FRAMEBUFFER_BINDING, FRAMEBUFFER, Gl, VIEWPORT},
    quad::Quad,
    texture::Texture,
};
use crate::driver::{Api, Queries};

const SAMPLE_BUFFERS: u32 = 0x80A8;
const LIST_INDEX: u32 = 0x0B33;
const BACK: u32 = 0x0405;
const ATTACHMENT_TYPE: u32 = 0x8CD0;
const ATTACHMENT_ENCODING: u32 = 0x8210;
const SRGB: u32 = 0x8C40;
const EGL_DRAW: u32 = 0x3059;
/// The attributes of a width and a height, in GLX and in EGL.
const SIZE_ATTRIBUTES: [[u32; 2]; 2] = [[0x801D, 0x801E], [0x3057, 0x3056]];

pub struct Painter {
    gl: Gl,
    api: Api,
    /// GLX's takes no argument.
    current_surface: extern "C" fn(u32) -> usize,
    query_surface: unsafe extern "C" fn(usize, usize, u32, *mut u32),
    has_unpack_layouts: bool,
    texture: Texture,
    blit: Blit,
    quad: Option<Quad>,
    pub obstacle: Option<Obstacle>,
}

impl Painter {
    /// For the current context.
    pub fn new(api: Api, queries: &Queries) -> Option<Box<Self>> {
        let gl = Gl::new(queries)?;
        let can_draw = match gl.version {
            version if gl.is_es => version >= (2, 0),
            (3.., _) => true,
            version => version >= (2, 1) && queries.has_extension(c"GL_ARB_framebuffer_object"),
        };
        let names = match api {
            Api::Glx => [c"glXGetCurrentDrawable", c"glXQueryDrawable"],
            Api::Egl => [c"eglGetCurrentSurface", c"eglQuerySurface"],
        };
        Some(Box::new(Self {
            api,
            // SAFETY: both functions have these types, but for an argument or a result that is ignored.
            current_surface: unsafe { queries.function(names[0]) }?,
            // SAFETY: see above.
            query_surface: unsafe { queries.function(names[1]) }?,
            has_unpack_layouts: !gl.is_es_2() || queries.has_extension(c"GL_EXT_unpack_subimage"),
            gl,
            texture: Texture::default(),
            blit: Blit::default(),
            quad: None,
            obstacle: (!can_draw).then_some(Obstacle::OldOpenGl),
        }))
    }

    /// Windows on a desktop are BGRA, and a driver blits between like formats with no shader.
    pub fn format(&self) -> PixelFormat {
        let layout = if self.gl.is_es { PixelLayout::Rgba8 } else { PixelLayout::Bgra8 };
        PixelFormat { layout, color_space: ColorSpace::Srgb }
    }

    pub fn current_surface(&self) -> usize {
        (self.current_surface)(EGL_DRAW)
    }

    pub fn viewport(&self) -> [i32; 4] {
        self.gl.get_four(VIEWPORT)
    }

    /// The surface must be the current one.
    pub fn surface_size(&self, display: usize, surface: usize) -> [u32; 2] {
        SIZE_ATTRIBUTES[self.api as usize].map(|attribute| {
            let mut pixels = 0;
            // SAFETY: the app is about to swap this surface, and each attribute is one integer.
            unsafe { (self.query_surface)(display, surface, attribute, &mut pixels) };
            pixels
        })
    }

    /// `area` is from the bottom left. Returns whether it drew.
    pub fn paint(&mut self, picture: &Picture, area: [i32; 4]) -> bool {
        let gl = &self.gl;
        // Some of our calls would go into a display list that is being made.
        let has_open_list = || !gl.is_es && !gl.is_core && gl.get(LIST_INDEX) != 0;
        if self.obstacle.is_some() || has_open_list() {
            return false;
        }
        let target = if gl.is_es_2() { FRAMEBUFFER } else { DRAW_FRAMEBUFFER };
        let (bind, app_framebuffer) = (gl.bind_framebuffer, gl.get(DRAW_FRAMEBUFFER_BINDING));
        let bind = |framebuffer| {
            if app_framebuffer != 0 {
                // SAFETY: it takes no pointer.
                unsafe { bind(target, framebuffer) }
            }
        };
        bind(0);
        let painted = self.paint_on_bound_window(picture, area);
        bind(app_framebuffer);
        self.obstacle = painted.err();
        painted == Ok(true)
    }

    fn paint_on_bound_window(
        &mut self,
        picture: &Picture,
        area: [i32; 4],
    ) -> Result<bool, Obstacle> {
        let gl = &self.gl;
        if !self.texture.update(gl, self.has_unpack_layouts, picture, always_encodes_srgb(gl)) {
            return Ok(false);
        }
        let needs_quad = gl.is_es_2() || (gl.is_es && gl.get(SAMPLE_BUFFERS) != 0);
        if !needs_quad {
            self.blit.draw(gl, self.texture.name, area);
            return Ok(true);
        }
        let quad = match &self.quad {
            Some(quad) => quad,
            None => self.quad.insert(Quad::new(gl)?),
        };
        quad.draw(gl, self.texture.name, area)
    }
}

/// OpenGL ES cannot write to an sRGB window without encoding, so the texture must decode.
fn always_encodes_srgb(gl: &Gl) -> bool {
    let state_of_window = |name| {
        let mut value = 0;
        // SAFETY: each is one integer.
        unsafe { (gl.get_attachment)(DRAW_FRAMEBUFFER, BACK, name, &mut value) };
        value
    };
    gl.is_es
        && !gl.is_es_2()
        && state_of_window(ATTACHMENT_TYPE) != 0
        && state_of_window(ATTACHMENT_ENCODING) == SRGB
}
