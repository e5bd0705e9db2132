//! What each call does to contexts and to GPU memory.
//!
//! Asking whether a call failed would take its error from the app. So a call counts as it was asked
//! for, unless its arguments show that it is wrong.

use frametare_preload::Function::*;

use crate::{
    contexts::{self, Context},
    driver::{Api, Call},
    formats::{Format, Image, PixelType},
    lock,
    share_group::Key,
    texture::{Place, Target, Texture},
};

const RENDERBUFFER_BINDING: u32 = 0x8CA7;

/// Each target of buffers, its `GL_…_BINDING`, and what a buffer that is filled there is called.
const BUFFER_TARGETS: [(u32, u32, &str); 15] = [
    (0x8892, 0x8894, "vertex buffer"),
    (0x8893, 0x8895, "index buffer"),
    (0x8A11, 0x8A28, "uniform buffer"),
    (0x90D2, 0x90D3, "shader storage buffer"),
    (0x88EB, 0x88ED, "pixel pack buffer"),
    (0x88EC, 0x88EF, "pixel unpack buffer"),
    (0x8C8E, 0x8C8F, "transform feedback buffer"),
    (0x8F3F, 0x8F43, "indirect buffer"),
    (0x90EE, 0x90EF, "indirect buffer"),
    (0x80EE, 0x80EF, "indirect buffer"),
    (0x92C0, 0x92C1, "atomic counter buffer"),
    (0x9192, 0x9193, "query buffer"),
    (0x8C2A, 0x8C2A, "texture buffer"),
    (0x8F36, 0x8F36, "buffer"),
    (0x8F37, 0x8F37, "buffer"),
];

/// Releases objects before the driver does, since another thread may be given the same names at once.
pub fn before(call: &Call) {
    let key = match call.function {
        DestroyContext => return contexts::destroyed(call.word(1)),
        EglTerminate => return contexts::terminated(call.word(0)),
        DeleteTextures => Key::Texture,
        DeleteRenderbuffers => Key::Renderbuffer,
        DeleteBuffers => Key::Buffer,
        _ => return,
    };
    if let Some(context) = contexts::current() {
        let mut group = lock(&context.group);
        call.names().iter().for_each(|name| group.delete(key(*name)));
    }
}

pub fn after(call: &Call, result: usize) {
    let has_succeeded = result as u32 != 0;
    match call.function {
        GlxSwap | EglSwap | EglSwapWithDamage => contexts::frame_completed(),
        GlxCreateContext => contexts::created(Api::Glx, call.word(0), result, call.word(2)),
        GlxCreateNewContext => contexts::created(Api::Glx, call.word(0), result, call.word(3)),
        EglCreateContext => contexts::created(Api::Egl, call.word(0), result, call.word(2)),
        GlxMakeCurrent if has_succeeded => contexts::made_current(Api::Glx, call.word(2)),
        GlxMakeContextCurrent if has_succeeded => contexts::made_current(Api::Glx, call.word(3)),
        EglMakeCurrent if has_succeeded => contexts::made_current(Api::Egl, call.word(3)),
        EglReleaseThread => contexts::made_current(Api::Egl, 0),
        _ => _ = contexts::current().map(|context| apply(call, &context)),
    }
}

/// `None` if the call changes no memory.
fn apply(call: &Call, context: &Context) -> Option<()> {
    let bound = || TextureCall::on_bound(call, context);
    let named = || TextureCall::on_named(call, context);
    let named_and_targeted = || TextureCall::on_named_and_targeted(call, context);
    match call.function {
        BindTexture => declare_textures(context, call.uint(0), &[call.uint(1)]),
        CreateTextures => declare_textures(context, call.uint(0), call.names()),
        TexParameter if Texture::is_parameter(call.uint(1)) => bound()?.parameter(),
        TextureParameter if Texture::is_parameter(call.uint(1)) => named()?.parameter(),
        GenerateMipmap => bound()?.change(Texture::generate_mipmaps),
        GenerateTextureMipmap => named()?.change(Texture::generate_mipmaps),

        TexImage1D => bound()?.image(1),
        TexImage2D => bound()?.image(2),
        TexImage3D => bound()?.image(3),
        TextureImage1D => named_and_targeted()?.image(1),
        TextureImage2D => named_and_targeted()?.image(2),
        TextureImage3D => named_and_targeted()?.image(3),
        CompressedTexImage1D => bound()?.compressed_image(1),
        CompressedTexImage2D => bound()?.compressed_image(2),
        CompressedTexImage3D => bound()?.compressed_image(3),
        CompressedTextureImage1D => named_and_targeted()?.compressed_image(1),
        CompressedTextureImage2D => named_and_targeted()?.compressed_image(2),
        CompressedTextureImage3D => named_and_targeted()?.compressed_image(3),
        CopyTexImage1D => bound()?.copied_image(1),
        CopyTexImage2D => bound()?.copied_image(2),
        TexStorage1D => bound()?.storage(1),
        TexStorage2D => bound()?.storage(2),
        TexStorage3D => bound()?.storage(3),
        TextureStorage1D => named()?.storage(1),
        TextureStorage2D => named()?.storage(2),
        TextureStorage3D => named()?.storage(3),
        TextureStorage1DExt => named_and_targeted()?.storage(1),
        TextureStorage2DExt => named_and_targeted()?.storage(2),
        TextureStorage3DExt => named_and_targeted()?.storage(3),
        TexMultisample2D => bound()?.multisample(2),
        TexMultisample3D => bound()?.multisample(3),
        TextureMultisample2D => named()?.multisample(2),
        TextureMultisample3D => named()?.multisample(3),
        TextureMultisample2DExt => named_and_targeted()?.multisample(2),
        TextureMultisample3DExt => named_and_targeted()?.multisample(3),

        RenderbufferStorage | RenderbufferMultisample => {
            renderbuffer(call, context, query(context, RENDERBUFFER_BINDING)?)
        }
        NamedRenderbufferStorage | NamedRenderbufferMultisample => {
            renderbuffer(call, context, call.uint(0))
        }
        BufferData | BufferStorage => {
            let (_, binding, purpose) =
                BUFFER_TARGETS.iter().find(|(target, ..)| *target == call.uint(0))?;
            buffer(call, context, query(context, *binding)?, purpose)
        }
        NamedBufferData | NamedBufferStorage => buffer(call, context, call.uint(0), "buffer"),
        ObjectLabel | LabelObject => label(call, context),
        _ => None,
    }
}

fn query(context: &Context, binding: u32) -> Option<u32> {
    if context.queries.is_none() {
        frametare_link::dropped(1);
    }
    Some(context.queries?.bound(binding))
}

fn texture_key(name: u32, target: Target) -> Key {
    if name == 0 { Key::DefaultTexture(target) } else { Key::Texture(name) }
}

fn declare_textures(context: &Context, target: u32, names: &[u32]) -> Option<()> {
    let (target, _) = Target::from_gl(target)?;
    let mut group = lock(&context.group);
    names.iter().for_each(|name| group.declare_texture(texture_key(*name, target), target));
    Some(())
}

/// The width, height and depth, of which the call has `dimensions` from the argument `first` on.
fn extent(call: &Call, first: usize, dimensions: usize) -> Option<[u32; 3]> {
    let length = |axis| if axis < dimensions { call.size(first + axis) } else { Some(1) };
    Some([length(0)?, length(1)?, length(2)?])
}

/// A call on one texture. Its argument 0 has found the texture, and the others are as in `glTex…`.
struct TextureCall<'a> {
    call: Call<'a>,
    context: &'a Context,
    key: Key,
    face: u32,
}

impl<'a> TextureCall<'a> {
    fn on_bound(call: &Call<'a>, context: &'a Context) -> Option<Self> {
        let (target, _) = Target::from_gl(call.uint(0))?;
        Self::with_target(*call, context, query(context, target.binding())?)
    }

    /// With OpenGL 4.5's direct state access.
    fn on_named(call: &Call<'a>, context: &'a Context) -> Option<Self> {
        let name = Some(call.uint(0)).filter(|name| *name != 0)?;
        Some(Self { call: *call, context, key: Key::Texture(name), face: 0 })
    }

    /// With `EXT_direct_state_access`.
    fn on_named_and_targeted(call: &Call<'a>, context: &'a Context) -> Option<Self> {
        Self::with_target(call.without_first(), context, call.uint(0))
    }

    fn with_target(call: Call<'a>, context: &'a Context, name: u32) -> Option<Self> {
        let (target, face) = Target::from_gl(call.uint(0))?;
        let key = texture_key(name, target);
        lock(&context.group).declare_texture(key, target);
        Some(Self { call, context, key, face })
    }

    fn change(&self, change: impl FnOnce(&mut Texture)) -> Option<()> {
        lock(&self.context.group).change_texture(self.key, change);
        Some(())
    }

    fn parameter(&self) -> Option<()> {
        let value = self.call.size(2)?;
        self.change(|texture| texture.set_parameter(self.call.uint(1), value))
    }

    fn plain_image(&self, extent_at: usize, dimensions: usize, samples: u32) -> Option<Image> {
        let format = Format::new(self.call.uint(2), None);
        Some(Image::new(format, extent(&self.call, extent_at, dimensions)?, samples))
    }

    fn set_image(&self, level: u32, image: Image) -> Option<()> {
        self.change(|texture| texture.set_image(Place { level, face: self.face }, image))
    }

    fn image(&self, dimensions: usize) -> Option<()> {
        let pixels =
            PixelType { number: self.call.uint(dimensions + 5), is_es: self.context.is_es() };
        let format = Format::new(self.call.uint(2), Some(pixels));
        self.set_image(
            self.call.size(1)?,
            Image::new(format, extent(&self.call, 3, dimensions)?, 1),
        )
    }

    /// The app gives the size, so any format will do.
    fn compressed_image(&self, dimensions: usize) -> Option<()> {
        let bytes = Some(self.call.size(dimensions + 4)?.into());
        self.set_image(self.call.size(1)?, Image { bytes, ..self.plain_image(3, dimensions, 1)? })
    }

    fn copied_image(&self, dimensions: usize) -> Option<()> {
        self.set_image(self.call.size(1)?, self.plain_image(5, dimensions, 1)?)
    }

    fn storage(&self, dimensions: usize) -> Option<()> {
        let (levels, image) = (self.call.size(1)?, self.plain_image(3, dimensions, 1)?);
        self.change(|texture| texture.set_storage(levels, image))
    }

    fn multisample(&self, dimensions: usize) -> Option<()> {
        self.set_image(0, self.plain_image(3, dimensions, self.call.size(1)?)?)
    }
}

fn renderbuffer(call: &Call, context: &Context, name: u32) -> Option<()> {
    let (samples, call) = match call.function {
        RenderbufferMultisample | NamedRenderbufferMultisample => {
            (call.size(1)?, call.without_first())
        }
        _ => (1, *call),
    };
    let image = Image::new(Format::new(call.uint(1), None), extent(&call, 2, 2)?, samples);
    (name != 0).then(|| lock(&context.group).set_renderbuffer(name, image))
}

fn buffer(call: &Call, context: &Context, name: u32, purpose: &'static str) -> Option<()> {
    let bytes = u64::try_from(call.word(1) as isize).ok()?;
    let is_immutable = matches!(call.function, BufferStorage | NamedBufferStorage);
    (name != 0).then(|| lock(&context.group).set_buffer(name, bytes, purpose, is_immutable))
}

fn label(call: &Call, context: &Context) -> Option<()> {
    let key = match call.uint(0) {
        0x1702 => Key::Texture,
        0x8D41 => Key::Renderbuffer,
        // `GL_BUFFER`, and `GL_BUFFER_OBJECT_EXT`.
        0x82E0 | 0x9151 => Key::Buffer,
        _ => return None,
    };
    lock(&context.group).set_label(key(call.uint(1)), call.label());
    Some(())
}
