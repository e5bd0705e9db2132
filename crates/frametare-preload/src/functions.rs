//! The functions that are hooked.

/// The arguments of any hooked function.
///
/// None has over ten, and all are integers or pointers. Those that a function lacks hold garbage, and
/// so do the upper bits of a short one.
pub type Arguments = [usize; 10];

/// Any hooked function, as [`Arguments`] explains.
pub type AnyFunction = unsafe extern "C" fn(
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
) -> usize;

/// What `frametare-opengl` exports as `frametare_opengl_call`. It calls the driver's function, whose
/// address it is given, and returns the result.
pub type Handler = unsafe extern "C" fn(Function, usize, &Arguments) -> usize;

/// The groups of functions, as bits. The first is always hooked.
pub const FOR_FRAMES: u8 = 1;
pub const FOR_MEMORY: u8 = 2;
pub const FOR_INPUT: u8 = 4;
pub const FOR_OVERLAY: u8 = 8;

macro_rules! functions {
    ($($group:ident => { $($(#[$doc:meta])* $function:ident = $($name:literal)|+;)* })*) => {
        /// Functions that do the same thing with the same arguments.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub enum Function {
            $($($(#[$doc])* $function,)*)*
        }

        impl Function {
            pub(crate) const ALL: &[Self] = &[$($(Self::$function,)*)*];

            /// `None` unless the function is hooked.
            pub(crate) fn named(name: &[u8], groups: u8) -> Option<Self> {
                $($(if groups & $group != 0 && ($(name == $name.as_bytes())||+) {
                    return Some(Self::$function);
                })*)*
                None
            }
        }
    };
}

impl Function {
    /// Whether it swaps a window's buffers.
    pub fn is_swap(self) -> bool {
        matches!(self, Self::GlxSwap | Self::EglSwap | Self::EglSwapWithDamage)
    }

    /// Whether it is a window system's or a toolkit's, and shows when the app waits for events or takes one.
    pub(crate) fn is_about_events(self) -> bool {
        matches!(
            self,
            Self::DisplayDescriptor
                | Self::Disconnect
                | Self::WaitForEvent
                | Self::RunEventLoop
                | Self::DispatchWayland
                | Self::WaitForWork
                | Self::LibraryPresent
                | Self::AddListener
                | Self::DestroyProxy
        ) || (Self::ReadWayland as u8..=Self::GetEventData as u8).contains(&(self as u8))
    }

    /// Whether it makes a window or a surface, which may come before any context.
    pub fn creates_surface(self) -> bool {
        matches!(self, Self::CreateEglWindow | Self::CreateSurface | Self::CreatePlatformSurface)
    }

    /// Whether it makes or destroys one.
    pub fn bears_on_surfaces(self) -> bool {
        self.creates_surface()
            || matches!(self, Self::DestroySurface | Self::DestroyEglWindow | Self::DestroyXWindow)
    }

    /// Whether it creates a context.
    pub fn creates_context(self) -> bool {
        matches!(self, Self::GlxCreateContext | Self::GlxCreateNewContext | Self::EglCreateContext)
    }
}

functions! {
    FOR_FRAMES => {
        /// Finds another function.
        GetProcAddress = "glXGetProcAddress" | "glXGetProcAddressARB" | "eglGetProcAddress";
        /// `(display, visual or config, share, …)`
        GlxCreateContext = "glXCreateContext" | "glXCreateContextAttribsARB";
        /// `(display, config, render type, share, …)`
        GlxCreateNewContext = "glXCreateNewContext" | "glXCreateContextWithConfigSGIX";
        /// `(display, config, share, …)`
        EglCreateContext = "eglCreateContext";
        /// `(display, drawable, …)`
        GlxSwap = "glXSwapBuffers" | "glXSwapBuffersMscOML";
        /// `(display, surface, …)`
        EglSwap = "eglSwapBuffers";
        /// `(display, surface, rectangles, count)`
        EglSwapWithDamage = "eglSwapBuffersWithDamageKHR" | "eglSwapBuffersWithDamageEXT";
        /// `(display, surface)`
        DestroySurface = "glXDestroyWindow" | "eglDestroySurface";
        /// `(display)`
        EglTerminate = "eglTerminate";
        /// `(display, window)`. Only the window's lower half is set.
        DestroyXWindow = "XDestroyWindow" | "xcb_destroy_window" | "xcb_destroy_window_checked";
        /// `(connection)`, and returns its descriptor.
        DisplayDescriptor = "xcb_get_file_descriptor" | "wl_display_get_fd";
        /// `(connection)`
        Disconnect = "xcb_disconnect" | "wl_display_disconnect";
        /// Waits for the display's next event.
        WaitForEvent = "xcb_wait_for_event";
        /// Polls for events, and then handles them.
        RunEventLoop = "_ZN20QEventDispatcherGlib13processEventsE6QFlagsIN10QEventLoop17ProcessEventsFlagEE"
            | "_ZN20QEventDispatcherUNIX13processEventsE6QFlagsIN10QEventLoop17ProcessEventsFlagEE";
        /// `(display)`. As [`Self::RunEventLoop`].
        DispatchWayland = "wl_display_dispatch";
        /// Where Qt's render thread waits for the main thread.
        WaitForWork = "_ZN14QWaitCondition4waitEP6QMutex14QDeadlineTimer" | "_ZN14QWaitCondition4waitEP6QMutexm";
        /// SDL polls for the compositor's next frame in these, before it swaps.
        LibraryPresent = "SDL_GL_SwapWindow" | "SDL_RenderPresent";
        /// `(proxy, …)`
        AddListener = "wl_proxy_add_listener";
        /// `(proxy)`
        DestroyProxy = "wl_proxy_destroy";
        /// `(target, framebuffer)`
        BindFramebuffer = "glBindFramebuffer" | "glBindFramebufferEXT";
        /// The first of a frame may wait for the display.
        Clear = "glClear" | "glClearBufferfv";
        /// As [`Self::Clear`], but it may compile shaders too.
        Draw = "glDrawArrays" | "glDrawElements" | "glDrawRangeElements" | "glDrawArraysInstanced"
            | "glDrawElementsInstanced" | "glDrawElementsBaseVertex" | "glBlitFramebuffer";
        /// May wait for the GPU.
        Wait = "glFinish" | "glClientWaitSync" | "glReadPixels" | "glReadnPixels" | "glGetTexImage"
            | "glXWaitGL" | "eglWaitClient" | "eglWaitGL" | "eglClientWaitSync" | "eglClientWaitSyncKHR";
        /// Compiles or links shaders, or waits for a driver that does so in the background.
        Compile = "glCompileShader" | "glCompileShaderARB" | "glLinkProgram" | "glLinkProgramARB" | "glProgramBinary"
            | "glCreateShaderProgramv" | "glSpecializeShader" | "glGetShaderiv" | "glGetProgramiv";
    }
    FOR_INPUT => {
        /// `(surface, …)`, and returns a window for EGL.
        CreateEglWindow = "wl_egl_window_create";
        /// `(window)`
        DestroyEglWindow = "wl_egl_window_destroy";
        /// `(display, config, window, …)`
        CreateSurface = "eglCreateWindowSurface" | "glXCreateWindow";
        /// As [`Self::CreateSurface`], but an X11 window is given by its address.
        CreatePlatformSurface = "eglCreatePlatformWindowSurface" | "eglCreatePlatformWindowSurfaceEXT";
        /// `(display)`
        ReadWayland = "wl_display_read_events";
        /// Looks for events, and gives none to its caller.
        LookForEvents = "XPending" | "XEventsQueued" | "wl_display_dispatch_pending";
        /// Returns an event, or null.
        PollForEvent = "xcb_poll_for_event" | "xcb_poll_for_queued_event";
        /// `(display, event, …)`
        NextEvent = "XNextEvent" | "XIfEvent";
        /// `(display, mask, event)`
        MaskEvent = "XMaskEvent";
        /// `(display, window, mask, event)`
        WindowEvent = "XWindowEvent";
        /// As [`Self::NextEvent`], and returns whether there was one.
        CheckIfEvent = "XCheckIfEvent";
        /// As [`Self::MaskEvent`], and returns that too.
        CheckMaskEvent = "XCheckMaskEvent" | "XCheckTypedEvent";
        /// As [`Self::WindowEvent`], and returns that too.
        CheckWindowEvent = "XCheckWindowEvent" | "XCheckTypedWindowEvent";
        /// `(display, cookie)`, and returns whether it has data.
        GetEventData = "XGetEventData";
    }
    FOR_OVERLAY => {
        /// `(display, surface, attribute, value)`
        QuerySurface = "eglQuerySurface" | "glXQueryDrawable";
        /// As [`Self::EglSwapWithDamage`].
        SetDamageRegion = "eglSetDamageRegionKHR";
    }
    FOR_MEMORY => {
        /// `(display, context)`
        DestroyContext = "glXDestroyContext" | "eglDestroyContext";
        /// `(display, drawable, context)`
        GlxMakeCurrent = "glXMakeCurrent";
        /// `(display, draw, read, context)`
        GlxMakeContextCurrent = "glXMakeContextCurrent" | "glXMakeCurrentReadSGI";
        /// `(display, draw, read, context)`
        EglMakeCurrent = "eglMakeCurrent";
        /// No arguments.
        EglReleaseThread = "eglReleaseThread";
        /// `(target, texture)`
        BindTexture = "glBindTexture" | "glBindTextureEXT";
        /// `(target, count, textures)`
        CreateTextures = "glCreateTextures";
        /// `(count, textures)`
        DeleteTextures = "glDeleteTextures" | "glDeleteTexturesEXT";
        /// `(target, name, value)`
        TexParameter = "glTexParameteri";
        /// `(texture, name, value)`
        TextureParameter = "glTextureParameteri";
        /// `(target)`
        GenerateMipmap = "glGenerateMipmap" | "glGenerateMipmapEXT" | "glGenerateMipmapOES";
        /// `(texture, …)`
        GenerateTextureMipmap = "glGenerateTextureMipmap" | "glGenerateTextureMipmapEXT";
        /// `(target, level, internal format, width, border, format, type, …)`
        TexImage1D = "glTexImage1D";
        /// A texture, and then as [`Self::TexImage1D`].
        TextureImage1D = "glTextureImage1DEXT";
        /// `(target, level, internal format, width, border, bytes, …)`
        CompressedTexImage1D = "glCompressedTexImage1D" | "glCompressedTexImage1DARB";
        /// A texture, and then as [`Self::CompressedTexImage1D`].
        CompressedTextureImage1D = "glCompressedTextureImage1DEXT";
        /// `(target, level, internal format, x, y, width, border)`
        CopyTexImage1D = "glCopyTexImage1D" | "glCopyTexImage1DEXT";
        /// `(target, levels, internal format, width)`
        TexStorage1D = "glTexStorage1D" | "glTexStorage1DEXT";
        /// As [`Self::TexStorage1D`], with a texture for the target.
        TextureStorage1D = "glTextureStorage1D";
        /// A texture, and then as [`Self::TexStorage1D`].
        TextureStorage1DExt = "glTextureStorage1DEXT";
        /// `(target, level, internal format, width, height, border, format, type, …)`
        TexImage2D = "glTexImage2D";
        /// A texture, and then as [`Self::TexImage2D`].
        TextureImage2D = "glTextureImage2DEXT";
        /// `(target, level, internal format, width, height, border, bytes, …)`
        CompressedTexImage2D = "glCompressedTexImage2D" | "glCompressedTexImage2DARB";
        /// A texture, and then as [`Self::CompressedTexImage2D`].
        CompressedTextureImage2D = "glCompressedTextureImage2DEXT";
        /// `(target, level, internal format, x, y, width, height, border)`
        CopyTexImage2D = "glCopyTexImage2D" | "glCopyTexImage2DEXT";
        /// `(target, levels, internal format, width, height)`
        TexStorage2D = "glTexStorage2D" | "glTexStorage2DEXT";
        /// As [`Self::TexStorage2D`], with a texture for the target.
        TextureStorage2D = "glTextureStorage2D";
        /// A texture, and then as [`Self::TexStorage2D`].
        TextureStorage2DExt = "glTextureStorage2DEXT";
        /// `(target, samples, internal format, width, height, …)`
        TexMultisample2D = "glTexImage2DMultisample" | "glTexStorage2DMultisample";
        /// As [`Self::TexMultisample2D`], with a texture for the target.
        TextureMultisample2D = "glTextureStorage2DMultisample";
        /// A texture, and then as [`Self::TexMultisample2D`].
        TextureMultisample2DExt = "glTextureStorage2DMultisampleEXT";
        /// `(target, level, internal format, width, height, depth, border, format, type, …)`
        TexImage3D = "glTexImage3D" | "glTexImage3DEXT" | "glTexImage3DOES";
        /// A texture, and then as [`Self::TexImage3D`].
        TextureImage3D = "glTextureImage3DEXT";
        /// `(target, level, internal format, width, height, depth, border, bytes, …)`
        CompressedTexImage3D = "glCompressedTexImage3D" | "glCompressedTexImage3DARB" | "glCompressedTexImage3DOES";
        /// A texture, and then as [`Self::CompressedTexImage3D`].
        CompressedTextureImage3D = "glCompressedTextureImage3DEXT";
        /// `(target, levels, internal format, width, height, depth)`
        TexStorage3D = "glTexStorage3D" | "glTexStorage3DEXT";
        /// As [`Self::TexStorage3D`], with a texture for the target.
        TextureStorage3D = "glTextureStorage3D";
        /// A texture, and then as [`Self::TexStorage3D`].
        TextureStorage3DExt = "glTextureStorage3DEXT";
        /// `(target, samples, internal format, width, height, depth, …)`
        TexMultisample3D = "glTexImage3DMultisample" | "glTexStorage3DMultisample" | "glTexStorage3DMultisampleOES";
        /// As [`Self::TexMultisample3D`], with a texture for the target.
        TextureMultisample3D = "glTextureStorage3DMultisample";
        /// A texture, and then as [`Self::TexMultisample3D`].
        TextureMultisample3DExt = "glTextureStorage3DMultisampleEXT";
        /// `(target, internal format, width, height)`
        RenderbufferStorage = "glRenderbufferStorage" | "glRenderbufferStorageEXT" | "glRenderbufferStorageOES";
        /// `(target, samples, internal format, width, height)`
        RenderbufferMultisample = "glRenderbufferStorageMultisample" | "glRenderbufferStorageMultisampleEXT" | "glRenderbufferStorageMultisampleIMG" | "glRenderbufferStorageMultisampleNV";
        /// As [`Self::RenderbufferStorage`], with a renderbuffer for the target.
        NamedRenderbufferStorage = "glNamedRenderbufferStorage" | "glNamedRenderbufferStorageEXT";
        /// As [`Self::RenderbufferMultisample`], with a renderbuffer for the target.
        NamedRenderbufferMultisample = "glNamedRenderbufferStorageMultisample" | "glNamedRenderbufferStorageMultisampleEXT";
        /// `(count, renderbuffers)`
        DeleteRenderbuffers = "glDeleteRenderbuffers" | "glDeleteRenderbuffersEXT" | "glDeleteRenderbuffersOES";
        /// `(target, bytes, …)`
        BufferData = "glBufferData" | "glBufferDataARB";
        /// `(target, bytes, …)`
        BufferStorage = "glBufferStorage" | "glBufferStorageEXT";
        /// `(buffer, bytes, …)`
        NamedBufferData = "glNamedBufferData" | "glNamedBufferDataEXT";
        /// `(buffer, bytes, …)`
        NamedBufferStorage = "glNamedBufferStorage" | "glNamedBufferStorageEXT";
        /// `(count, buffers)`
        DeleteBuffers = "glDeleteBuffers" | "glDeleteBuffersARB";
        /// `(kind, object, length, text)`. A negative length means that the text ends in a zero.
        ObjectLabel = "glObjectLabel" | "glObjectLabelKHR";
        /// As [`Self::ObjectLabel`], but a length of 0 means that.
        LabelObject = "glLabelObjectEXT";
    }
}
