//! The link's interface for frametare's own libraries, which are loaded into apps that do not know of them.

use std::panic::{self, AssertUnwindSafe};

use crate::{
    app,
    state::PURPOSE,
    wire::{self, Message},
};
pub use crate::{
    os::pin_this_library,
    sender::report_if_forked,
    split::{Present, compile, wait},
    state::lock,
    wire::Purpose,
};

/// Tells the Vulkan layer why it is there. Its value is one of the two below.
pub const VULKAN_VARIABLE: &str = "FRAMETARE_VULKAN";
/// Tells the OpenGL hooks why they are there. Its value is one of the two below.
pub const OPENGL_VARIABLE: &str = "FRAMETARE_OPENGL";
/// The hooks were set up by default, and see only frames.
pub const FRAMES: &str = "frames";
/// The user asked for the hooks, and they see GPU memory too.
pub const MEMORY: &str = "memory";

/// A present is one record, where a frame of the HUD is up to six, so half the usual queue will do.
pub const QUEUE_LENGTH: usize = 2048;

/// Makes this library's copy of the link one for hooks. It starts nothing, and must come before any other call.
///
/// Such a link serves only the recorder that launched the process, and its frames give way to the app's own.
pub fn declare(purpose: Purpose) {
    app::set_queue_length(QUEUE_LENGTH);
    _ = PURPOSE.set(purpose);
}

/// Says what draws the streams whose first frames follow.
pub fn renderer(name: &str, is_software: bool) {
    app::send(|_| Message::Renderer { name: wire::name(name), is_software });
}

/// Runs our own part of a hook. A panic is caught, so that it cannot reach the app, and counted as
/// a dropped record.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).inspect_err(|_| app::dropped(1)).ok()
}
