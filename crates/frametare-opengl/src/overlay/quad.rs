//! Draws the picture as a quad. OpenGL ES has no blit in version 2, nor to a multisampled window.

use std::ffi::CStr;

use frametare_link::hooks::Obstacle;

use super::gl::{
    self, Gl, RASTERIZER_DISCARD, SCISSOR_TEST, TEXTURE_2D, TEXTURE_BINDING_2D, VIEWPORT,
};

const SHADERS: [(u32, &CStr); 2] = [
    (
        0x8B31,
        c"attribute vec2 corner; varying highp vec2 place;
        void main() { place = vec2(corner.x, -corner.y) * 0.5 + 0.5; gl_Position = vec4(corner, 0.0, 1.0); }",
    ),
    (
        0x8B30,
        c"#ifdef GL_FRAGMENT_PRECISION_HIGH\nprecision highp float;\n#else\nprecision mediump float;\n#endif
        uniform mediump sampler2D picture; varying vec2 place;
        void main() { gl_FragColor = texture2D(picture, place); }",
    ),
];
const CORNERS: [f32; 8] = [-1.0, -1.0, 1.0, -1.0, -1.0, 1.0, 1.0, 1.0];

const TRIANGLE_STRIP: u32 = 5;
const FLOAT: u32 = 0x1406;
const STATIC_DRAW: u32 = 0x88E4;
const ARRAY_BUFFER: u32 = 0x8892;
const ARRAY_BUFFER_BINDING: u32 = 0x8894;
const VERTEX_ARRAY_BINDING: u32 = 0x85B5;
const CURRENT_PROGRAM: u32 = 0x8B8D;
const DELETE_STATUS: u32 = 0x8B80;
const LINK_STATUS: u32 = 0x8B82;
const ACTIVE_TEXTURE: u32 = 0x84E0;
const FIRST_TEXTURE_UNIT: u32 = 0x84C0;
const SAMPLER_BINDING: u32 = 0x8919;
const COLOR_MASK: u32 = 0x0C23;
const BLEND: u32 = 0x0BE2;
const SAMPLE_MASK: u32 = 0x8E51;
/// Culling, the tests of depth and of the stencil, dithering, and both kinds of coverage.
const PLAIN_FEATURES: [u32; 6] = [0x0B44, 0x0B71, 0x0B90, 0x0BD0, 0x809E, 0x80A0];
const FEEDBACK_ACTIVE: u32 = 0x8E24;
const FEEDBACK_PAUSED: u32 = 0x8E23;
/// Both kinds of query that count samples.
const SAMPLE_QUERIES: [u32; 2] = [0x8C2F, 0x8D6A];
const CURRENT_QUERY: u32 = 0x8865;
/// Whether an attribute is enabled, its size, its type, whether it is normalised, its stride and its buffer.
const ATTRIBUTE_STATE: [u32; 6] = [0x8622, 0x8623, 0x8625, 0x886A, 0x8624, 0x889F];
const ATTRIBUTE_POINTER: u32 = 0x8645;

pub struct Quad {
    program: u32,
    corners: u32,
    /// 0 in version 2, which has none.
    vertex_array: u32,
}

impl Quad {
    pub fn new(gl: &Gl) -> Result<Self, Obstacle> {
        // SAFETY: each pointer is to a C string, or to as many values as the call reads or writes.
        unsafe {
            let mut quad = Self { program: (gl.create_program)(), corners: 0, vertex_array: 0 };
            for (kind, source) in SHADERS {
                let shader = (gl.create_shader)(kind);
                (gl.shader_source)(shader, 1, &source.as_ptr(), std::ptr::null());
                (gl.compile_shader)(shader);
                (gl.attach_shader)(quad.program, shader);
                (gl.delete_shader)(shader);
            }
            (gl.bind_attribute)(quad.program, 0, c"corner".as_ptr());
            (gl.link_program)(quad.program);
            if program_state(gl, quad.program, LINK_STATUS) == 0 {
                return Err(Obstacle::DriverError);
            }
            let app_buffer = gl.get(ARRAY_BUFFER_BINDING);
            quad.corners = gl::new_name(gl.gen_buffers, gl.delete_buffers);
            (gl.bind_buffer)(ARRAY_BUFFER, quad.corners);
            (gl.buffer_data)(
                ARRAY_BUFFER,
                size_of_val(&CORNERS),
                CORNERS.as_ptr().cast(),
                STATIC_DRAW,
            );
            if !gl.is_es_2() {
                let app_array = gl.get(VERTEX_ARRAY_BINDING);
                (gl.gen_vertex_arrays)(1, &mut quad.vertex_array);
                (gl.bind_vertex_array)(quad.vertex_array);
                (gl.attribute_pointer)(0, 2, FLOAT, 0, 0, 0);
                (gl.enable_attribute)(0);
                (gl.bind_vertex_array)(app_array);
            }
            (gl.bind_buffer)(ARRAY_BUFFER, app_buffer);
            Ok(quad)
        }
    }

    /// The window must be bound. Returns whether it drew.
    pub fn draw(&self, gl: &Gl, texture: u32, area: [i32; 4]) -> Result<bool, Obstacle> {
        let app_program = gl.get(CURRENT_PROGRAM);
        // A program that was deleted lives only while it is in use.
        if app_program != 0
            && [DELETE_STATUS, LINK_STATUS].map(|name| program_state(gl, app_program, name))
                != [0, 1]
        {
            return Err(Obstacle::ProgramNotRestorable);
        }
        if !gl.is_es_2() && is_counting(gl) {
            return Ok(false);
        }
        let has_indices = gl.version >= (3, 2);
        let further = [
            Some((SCISSOR_TEST, false)),
            Some((BLEND, has_indices)),
            (!gl.is_es_2()).then_some((RASTERIZER_DISCARD, false)),
            (gl.version >= (3, 1)).then_some((SAMPLE_MASK, false)),
        ];
        let features = PLAIN_FEATURES
            .map(|name| (name, false))
            .into_iter()
            .chain(further.into_iter().flatten());
        let (app_viewport, app_unit) = (gl.get_four(VIEWPORT), gl.get(ACTIVE_TEXTURE));
        // SAFETY: the only pointer has room for a mask.
        unsafe {
            let mut app_mask = gl.get_four(COLOR_MASK);
            if has_indices {
                (gl.get_indexed_integers)(COLOR_MASK, 0, app_mask.as_mut_ptr());
            }
            (gl.active_texture)(FIRST_TEXTURE_UNIT);
            let app_texture = gl.get(TEXTURE_BINDING_2D);
            let app_sampler = if gl.is_es_2() { 0 } else { gl.get(SAMPLER_BINDING) };
            let set_state =
                |program, texture, sampler, mask: [i32; 4], [x, y, width, height]: [i32; 4]| {
                    (gl.use_program)(program);
                    (gl.bind_texture)(TEXTURE_2D, texture);
                    (gl.viewport)(x, y, width, height);
                    if app_sampler != 0 {
                        (gl.bind_sampler)(0, sampler);
                    }
                    let [red, green, blue, alpha] = mask.map(|is_on| is_on as u8);
                    match has_indices {
                        true => (gl.color_mask_indexed)(0, red, green, blue, alpha),
                        false => (gl.color_mask)(red, green, blue, alpha),
                    }
                };
            set_state(self.program, texture, 0, [1; 4], area);
            gl.with_disabled(features, || self.draw_corners(gl));
            set_state(app_program, app_texture, app_sampler, app_mask, app_viewport);
            (gl.active_texture)(app_unit);
        }
        Ok(true)
    }

    fn draw_corners(&self, gl: &Gl) {
        // SAFETY: each query gives one value. The app's pointer is only put back.
        unsafe {
            if self.vertex_array != 0 {
                let app_array = gl.get(VERTEX_ARRAY_BINDING);
                (gl.bind_vertex_array)(self.vertex_array);
                (gl.draw_arrays)(TRIANGLE_STRIP, 0, 4);
                return (gl.bind_vertex_array)(app_array);
            }
            let (app_buffer, mut pointer) = (gl.get(ARRAY_BUFFER_BINDING), 0);
            let [is_enabled, size, kind, is_normalized, stride, buffer] =
                ATTRIBUTE_STATE.map(|name| {
                    let mut value = 0;
                    (gl.get_attribute)(0, name, &mut value);
                    value
                });
            (gl.get_attribute_pointer)(0, ATTRIBUTE_POINTER, &mut pointer);
            (gl.bind_buffer)(ARRAY_BUFFER, self.corners);
            (gl.attribute_pointer)(0, 2, FLOAT, 0, 0, 0);
            (gl.enable_attribute)(0);
            (gl.draw_arrays)(TRIANGLE_STRIP, 0, 4);
            (gl.bind_buffer)(ARRAY_BUFFER, buffer);
            (gl.attribute_pointer)(0, size, kind, is_normalized as u8, stride, pointer);
            if is_enabled == 0 {
                (gl.disable_attribute)(0);
            }
            (gl.bind_buffer)(ARRAY_BUFFER, app_buffer);
        }
    }
}

fn program_state(gl: &Gl, program: u32, name: u32) -> u32 {
    let mut value = 0;
    // SAFETY: each of these states is one integer.
    unsafe { (gl.get_program)(program, name, &mut value) };
    value
}

/// Whether a draw would go into a query or a transform feedback of the app's.
fn is_counting(gl: &Gl) -> bool {
    let is_active = |target| {
        let mut query = 0;
        // SAFETY: a name is one integer.
        unsafe { (gl.get_query)(target, CURRENT_QUERY, &mut query) };
        query != 0
    };
    (gl.get(FEEDBACK_ACTIVE) != 0 && gl.get(FEEDBACK_PAUSED) == 0)
        || SAMPLE_QUERIES.into_iter().any(is_active)
}
