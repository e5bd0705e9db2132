//! The functions of OpenGL that the overlay calls, and what a context can do.
//!
//! An error of ours would reach the app, and to ask for errors would take the app's. So each call is
//! made only if the context's version has it. The context must be current, here and in the files beside this.

use std::ffi::{c_char, c_void};

use crate::driver::Queries;

pub const TEXTURE_2D: u32 = 0x0DE1;
pub const TEXTURE_BINDING_2D: u32 = 0x8069;
pub const VIEWPORT: u32 = 0x0BA2;
pub const SCISSOR_TEST: u32 = 0x0C11;
pub const RASTERIZER_DISCARD: u32 = 0x8C89;
pub const FRAMEBUFFER: u32 = 0x8D40;
pub const DRAW_FRAMEBUFFER: u32 = 0x8CA9;
pub const DRAW_FRAMEBUFFER_BINDING: u32 = 0x8CA6;
pub const NEAREST: u32 = 0x2600;
const PROFILE_MASK: u32 = 0x9126;
const CONTEXT_FLAGS: u32 = 0x821E;

/// An old program may use low names for its own objects, without asking for them.
const SKIPPED_NAMES: usize = 256;

macro_rules! functions {
    ($($field:ident = $name:literal ($($argument:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Gl {
            pub is_es: bool,
            pub version: (u32, u32),
            /// Whether it is desktop OpenGL without the old features.
            pub is_core: bool,
            $(pub $field: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl Gl {
            fn load(queries: &Queries) -> Option<Self> {
                let (is_es, version) = (queries.is_es(), queries.version()?);
                // SAFETY: the list gives each name its type.
                unsafe { Some(Self { is_es, version, is_core: false, $($field: queries.function($name)?,)* }) }
            }
        }
    };
}

functions! {
    get_integers = c"glGetIntegerv"(u32, *mut i32);
    get_indexed_integers = c"glGetIntegeri_v"(u32, u32, *mut i32);
    is_enabled = c"glIsEnabled"(u32) -> u8;
    enable = c"glEnable"(u32);
    disable = c"glDisable"(u32);
    enable_indexed = c"glEnablei"(u32, u32);
    disable_indexed = c"glDisablei"(u32, u32);
    gen_textures = c"glGenTextures"(i32, *mut u32);
    is_texture = c"glIsTexture"(u32) -> u8;
    bind_texture = c"glBindTexture"(u32, u32);
    active_texture = c"glActiveTexture"(u32);
    tex_parameter = c"glTexParameteri"(u32, u32, u32);
    tex_image = c"glTexImage2D"(u32, i32, u32, u32, u32, i32, u32, u32, *const c_void);
    tex_sub_image = c"glTexSubImage2D"(u32, i32, i32, i32, u32, u32, u32, u32, *const c_void);
    pixel_store = c"glPixelStorei"(u32, u32);
    gen_buffers = c"glGenBuffers"(i32, *mut u32);
    delete_buffers = c"glDeleteBuffers"(i32, *const u32);
    is_buffer = c"glIsBuffer"(u32) -> u8;
    bind_buffer = c"glBindBuffer"(u32, u32);
    buffer_data = c"glBufferData"(u32, usize, *const c_void, u32);
    gen_framebuffers = c"glGenFramebuffers"(i32, *mut u32);
    delete_framebuffers = c"glDeleteFramebuffers"(i32, *const u32);
    is_framebuffer = c"glIsFramebuffer"(u32) -> u8;
    bind_framebuffer = c"glBindFramebuffer"(u32, u32);
    framebuffer_texture = c"glFramebufferTexture2D"(u32, u32, u32, u32, i32);
    get_attachment = c"glGetFramebufferAttachmentParameteriv"(u32, u32, u32, *mut u32);
    blit = c"glBlitFramebuffer"(i32, i32, i32, i32, i32, i32, i32, i32, u32, u32);
    create_shader = c"glCreateShader"(u32) -> u32;
    shader_source = c"glShaderSource"(u32, i32, *const *const c_char, *const i32);
    compile_shader = c"glCompileShader"(u32);
    delete_shader = c"glDeleteShader"(u32);
    create_program = c"glCreateProgram"() -> u32;
    attach_shader = c"glAttachShader"(u32, u32);
    bind_attribute = c"glBindAttribLocation"(u32, u32, *const c_char);
    link_program = c"glLinkProgram"(u32);
    get_program = c"glGetProgramiv"(u32, u32, *mut u32);
    use_program = c"glUseProgram"(u32);
    gen_vertex_arrays = c"glGenVertexArrays"(i32, *mut u32);
    bind_vertex_array = c"glBindVertexArray"(u32);
    get_attribute = c"glGetVertexAttribiv"(u32, u32, *mut u32);
    get_attribute_pointer = c"glGetVertexAttribPointerv"(u32, u32, *mut usize);
    attribute_pointer = c"glVertexAttribPointer"(u32, u32, u32, u8, u32, usize);
    enable_attribute = c"glEnableVertexAttribArray"(u32);
    disable_attribute = c"glDisableVertexAttribArray"(u32);
    bind_sampler = c"glBindSampler"(u32, u32);
    get_query = c"glGetQueryiv"(u32, u32, *mut u32);
    color_mask = c"glColorMask"(u8, u8, u8, u8);
    color_mask_indexed = c"glColorMaski"(u32, u8, u8, u8, u8);
    viewport = c"glViewport"(i32, i32, i32, i32);
    draw_arrays = c"glDrawArrays"(u32, i32, i32);
}

impl Gl {
    pub fn new(queries: &Queries) -> Option<Self> {
        let gl = Self::load(queries)?;
        let is_core = match gl.version {
            _ if gl.is_es => false,
            (..3, _) => false,
            _ if gl.get(CONTEXT_FLAGS) & 1 != 0 => true,
            (3, 0) => false,
            (3, 1) => !queries.has_extension(c"GL_ARB_compatibility"),
            _ => gl.get(PROFILE_MASK) & 1 != 0,
        };
        Some(Self { is_core, ..gl })
    }

    pub fn is_es_2(&self) -> bool {
        self.is_es && self.version < (3, 0)
    }

    /// A state that is one integer.
    pub fn get(&self, name: u32) -> u32 {
        self.get_four(name)[0] as u32
    }

    /// A state of at most four integers.
    pub fn get_four(&self, name: u32) -> [i32; 4] {
        let mut values = [0; 4];
        // SAFETY: there is room for them.
        unsafe { (self.get_integers)(name, values.as_mut_ptr()) };
        values
    }

    /// Runs `work` with these features off, and turns those back on that were. Each comes with whether
    /// it has an index, in which case only the first is touched.
    pub fn with_disabled(&self, features: impl Iterator<Item = (u32, bool)>, work: impl FnOnce()) {
        // SAFETY: no call takes a pointer.
        unsafe {
            let were_on = features.filter(|(feature, _)| (self.is_enabled)(*feature) != 0);
            let were_on = arrayvec::ArrayVec::<_, 12>::from_iter(were_on);
            for &(feature, has_index) in &were_on {
                if has_index { (self.disable_indexed)(feature, 0) } else { (self.disable)(feature) }
            }
            work();
            for &(feature, has_index) in &were_on {
                if has_index { (self.enable_indexed)(feature, 0) } else { (self.enable)(feature) }
            }
        }
    }
}

/// A name for an object, which the app is unlikely to use unasked.
pub fn new_name(
    generate: unsafe extern "C" fn(i32, *mut u32),
    delete: unsafe extern "C" fn(i32, *const u32),
) -> u32 {
    let mut names = [0; SKIPPED_NAMES + 1];
    // SAFETY: there is room for as many.
    unsafe {
        generate(names.len() as i32, names.as_mut_ptr());
        delete(SKIPPED_NAMES as i32, names.as_ptr());
    }
    names[SKIPPED_NAMES]
}
