//! The library that `frametare record` preloads into a command and all its children, on Linux.
//!
//! Most of those processes never draw, so this library has no dependencies and no standard library,
//! and it exports no name of OpenGL's. When an OpenGL library is loaded, it points that library's
//! own symbols at thunks (`redirect`). So it catches a call however the app finds the function, and
//! an app finds no function that it would not find without us.
//!
//! The thunks hand each call to `frametare-opengl`, which is loaded when the app makes a context.
//! `exec` keeps this library in `LD_PRELOAD`, and `announce` tells the hooks how their process ends.
//! `waits` tells them when a thread waits for events, `sleeps` when it sleeps, and `input` when it takes a key or a click.
//!
//! `LD_AUDIT` is no alternative. It makes glibc fix the room for thread-local variables early, and
//! then `rustc` and builds with ThreadSanitizer do not start.
#![no_std]
#![cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
// All of it is a boundary with the dynamic loader.
#![allow(unsafe_code)]
#![cfg_attr(not(feature = "export"), allow(dead_code))]

mod announce;
mod elf;
mod environment;
mod exec;
mod first_draw;
mod frame_callbacks;
mod functions;
mod input;
mod loader;
mod redirect;
mod sleeps;
mod thunks;
mod wait_step;
mod waits;

pub use announce::{ENDING_CANCELLED, ENDING_EXEC, LOCKING_DOWN};
pub use functions::{AnyFunction, Arguments, Function, Handler};
pub use wait_step::{IN_EVENT_LOOP, WaitStep};

/// The `_init` of every library calls this, if anything defines it. That is after the library has
/// been relocated, before its constructors, and under the loader's lock.
#[cfg_attr(feature = "export", unsafe(export_name = "__gmon_start__"))]
extern "C" fn on_load() {
    loader::find_next_functions();
    redirect::hook_new_libraries();
}

/// A program that was built with `-pg` has a `__gmon_start__` of its own.
#[cfg_attr(feature = "export", used, unsafe(link_section = ".init_array"))]
static CONSTRUCTOR: extern "C" fn() = on_load;

/// The Vulkan loader enters the layer through here, so that it is loaded as the OpenGL hooks are.
#[cfg_attr(feature = "export", unsafe(export_name = "frametare_negotiate_layer"))]
unsafe extern "C" fn negotiate_layer(interface: usize) -> i32 {
    const ERROR_INITIALIZATION_FAILED: i32 = -3;
    let Some(negotiate) = announce::load_hooks(loader::Hooks::Vulkan) else {
        return ERROR_INITIALIZATION_FAILED;
    };
    // SAFETY: the layer's function has the type of this one, and gets the loader's argument.
    unsafe {
        core::mem::transmute::<usize, unsafe extern "C" fn(usize) -> i32>(negotiate)(interface)
    }
}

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
