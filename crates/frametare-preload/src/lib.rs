//! The library that `frametare record` preloads into a command and all its children, on Linux.
//!
//! Most of those processes never draw, so this library has no dependencies, no constructor and no
//! standard library. It only catches calls to OpenGL, however the app finds the functions, and
//! hands them to `frametare-opengl`. That library is loaded at the first such call.
//!
//! | The app finds a function by | Caught in |
//! | --- | --- |
//! | Linking | `exports` |
//! | `dlsym` | `lookup` |
//! | `glXGetProcAddress` or `eglGetProcAddress` | `thunks` |
#![no_std]
#![cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
// All of it is a boundary with the dynamic loader.
#![allow(unsafe_code)]
#![cfg_attr(not(feature = "export"), allow(dead_code))]

mod exports;
mod functions;
mod loader;
mod lookup;
mod thunks;

pub use functions::Function;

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

/// AddressSanitizer would otherwise refuse to run after a library that was loaded before its own.
#[cfg_attr(feature = "export", unsafe(export_name = "__asan_default_options"))]
extern "C" fn asan_options() -> *const core::ffi::c_char {
    c"verify_asan_link_order=0".as_ptr()
}

/// Nothing here can panic, but a library without `std` must have this.
#[cfg(all(feature = "export", panic = "abort"))]
#[panic_handler]
fn on_panic(_: &core::panic::PanicInfo) -> ! {
    loader::abort()
}
