//! The link's interface for frametare's own libraries, which are loaded into apps that do not know of them.

use std::sync::OnceLock;

pub use crate::{
    os::pin_this_library,
    split::{Present, compile, wait},
    wire::Purpose,
};
use crate::{
    sender,
    wire::{self, Message},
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

static PURPOSE: OnceLock<Purpose> = OnceLock::new();

/// Makes this library's copy of the link one for hooks. It starts nothing, and must come before any other call.
///
/// Such a link serves only the recorder that launched the process, and its frames give way to the app's own.
pub fn declare(purpose: Purpose) {
    crate::set_queue_length(QUEUE_LENGTH);
    _ = PURPOSE.set(purpose);
}

pub(crate) fn purpose() -> Option<Purpose> {
    PURPOSE.get().copied()
}

/// Says what draws the streams whose first frames follow.
pub fn renderer(name: &str, is_software: bool) {
    sender::outbox()
        .inspect(|outbox| outbox.push(Message::Renderer { name: wire::name(name), is_software }));
}
