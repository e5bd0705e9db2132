//! The link's interface for frametare's own libraries, which are loaded into apps that do not know of them.
//!
//! Their copy of the link has no thread and no socket. It writes to a ring in shared memory.

mod frame_callbacks;
mod gpu_clock;
mod guard;
mod input;
mod other_threads;
mod overlay;
mod present_call;
mod split;
mod thread_clock;
mod waits;
mod wanted;
mod watched_threads;
#[cfg_attr(not(all(feature = "wayland", target_os = "linux")), path = "hooks/no_wayland.rs")]
mod wayland;
pub(crate) mod writer;

use std::{
    panic,
    sync::{Once, atomic::Ordering::*},
    time::Instant,
};

use frametare_core::Unit;

use self::writer::{Attachment, IS_LOCKED_DOWN, RENDERER, writer_of_frames};
pub use self::{
    gpu_clock::GpuClock,
    guard::{catch_panic, guarded},
    overlay::OverlayWindow,
    present_call::{NativeWindow, PresentCall, WaylandSurface},
    split::{Present, Running, compile, draw_overlay, may_wait, wait},
    waits::{note_wait, wait_step},
    wanted::{
        GPU_TIME_VARIABLE, LATENCY_VARIABLE, OVERLAY_VARIABLE, wants_gpu_time, wants_input,
        wants_latency, wants_overlay,
    },
};
use crate::{
    os,
    state::{MEMORY_HOOKS, OFF, RING, STATE},
    wire::{self, Message},
};
pub use crate::{
    os::pin_this_library,
    ring::{ENDING_CANCELLED, ENDING_EXEC, ENDING_SIGNAL, Picture, Placement},
    state::lock,
    wire::{ColorSpace, Obstacle, PixelFormat, PixelLayout, Purpose},
};

/// Tells the Vulkan layer why it is there. Its value is one of the two below.
pub const VULKAN_VARIABLE: &str = "FRAMETARE_VULKAN";
/// Tells the OpenGL hooks why they are there. Its value is one of the two below.
pub const OPENGL_VARIABLE: &str = "FRAMETARE_OPENGL";
/// The hooks were set up by default, and see only frames.
pub const FRAMES: &str = "frames";
/// The user asked for the hooks, and they see GPU memory too.
pub const MEMORY: &str = "memory";
/// For [`announce`]: the process may be about to forbid itself system calls.
pub const LOCKING_DOWN: i32 = -3;

/// Makes this library's copy of the link one for hooks, and connects it to the recorder that launched
/// the process. It must come before any other call, and before the app can lock itself in a sandbox.
pub fn attach(purpose: Purpose) {
    static ATTACHED: Once = Once::new();
    ATTACHED.call_once(|| {
        // This library has its own `std`, so the app's panics are not affected.
        panic::set_hook(Box::new(|_| {}));
        STATE.store(OFF, Release);
        if let Some(attachment) = Attachment::open(purpose) {
            os::in_forked_child(note_fork);
            os::at_exit(exiting);
            attachment.claim();
            STATE.store(RING, Release);
        }
    });
}

/// The child records only frames. Its ledgers are copies of its parent's, which has counted those bytes.
extern "C" fn note_fork() {
    STATE.store(OFF, Release);
    guard::note_fork();
    Attachment::get().inspect(|attachment| attachment.forget_ring());
    split::forget_thread();
    waits::forget_thread();
}

/// In a forked child, tells the recorder that its GPU memory is not recorded.
pub fn report_if_forked() {
    writer_of_frames();
}

/// Says what draws the streams whose first frames follow.
pub fn renderer(name: &str, is_software: bool) {
    other_threads::IS_SOFTWARE.store(is_software, Relaxed);
    let message = Message::Renderer { name: wire::name(name), is_software };
    writer_of_frames().inspect(|writer| writer.push(&message));
    *lock(&RENDERER) = Some(message);
}

/// Says that the window with this stream has been destroyed.
pub fn closed(stream: &str) {
    if let Some(writer) = Attachment::get().and_then(Attachment::writer) {
        writer.push(&Message::Closed {
            stream: wire::name(stream),
            at: writer.time_of(Instant::now()),
        });
    }
}

/// Sets a gauge that the recorder samples by itself, since no thread of ours can repeat it. NaN is unknown.
pub fn set_level(name: &str, unit: Unit, value: f64) {
    if STATE.load(Acquire) == RING {
        writer_of_frames().inspect(|writer| writer.set_level(name, unit, value));
    }
}

/// How full the ring is, for deciding on records that the recorder can do without.
pub fn used_percent() -> u64 {
    Attachment::get().and_then(Attachment::writer).map_or(100, |writer| writer.ring.used_percent())
}

/// Takes word of what the process is about to do: exit with this status, [`ENDING_EXEC`], or [`LOCKING_DOWN`].
pub fn announce(event: i32) {
    if event == LOCKING_DOWN {
        return IS_LOCKED_DOWN.store(true, SeqCst);
    }
    // A filter that allows `exec` allows the call that tells a `vfork`'s child from its parent.
    let is_trusted = IS_LOCKED_DOWN.load(Relaxed) && event >= 0;
    let writer = Attachment::get().and_then(Attachment::writer);
    writer.filter(|writer| is_trusted || writer.is_own()).inspect(|writer| {
        // A hung app's handler may exit with 0, which says nothing of the app's health.
        let may_be_stopped = event == 0 && !IS_LOCKED_DOWN.load(Relaxed);
        let signal = may_be_stopped.then(os::handled_stop_signal).flatten();
        writer.note_ending(signal.map_or(event, |signal| ENDING_SIGNAL + signal));
    });
}

fn exiting(status: i32) {
    if STATE.load(Acquire) == RING && !guard::may_be_locked_at_exit() {
        guarded(|| MEMORY_HOOKS.get().inspect(|hooks| (hooks.before_exit)()));
    }
    // A destructor may yet crash.
    os::after_destructors(status, |status| announce(status & 0xFF));
}
