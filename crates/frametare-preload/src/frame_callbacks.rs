//! Tells the hooks when an app has asked a Wayland compositor for its next frame, and when the answer has come.
//!
//! A toolkit waits for that answer in the same poll as for input. Only callbacks on the default queue count: a driver's
//! or SDL's lie on a queue of their own until the next swap, long after they have come.

use core::{
    ffi::c_char,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use crate::{environment::bytes_of, loader, wait_step::WaitStep};

/// The callbacks that are open, or 0. The hooks know each by its place.
static OPEN: [AtomicUsize; 16] = [const { AtomicUsize::new(0) }; _];

/// How a `wl_proxy` has begun since libwayland 1.0. A `wl_display` begins with one too.
#[repr(C)]
struct Proxy {
    /// A `wl_interface`, which begins with its name.
    interface: *const *const c_char,
    _implementation: usize,
    _id: u32,
    display: *const Proxy,
    queue: usize,
}

/// The app is about to give this proxy a listener. `is_connection` keeps another layout from being followed.
pub fn note_listener(address: usize, is_connection: impl Fn(usize) -> bool) {
    // SAFETY: libwayland is about to write to this proxy. Its display is read only if that is a known connection.
    let is_callback = unsafe {
        let proxy = &*(address as *const Proxy);
        is_connection(proxy.display as usize)
            && proxy.queue == (*proxy.display).queue
            && bytes_of(*proxy.interface) == b"wl_callback"
    };
    if is_callback {
        replace(0, address, WaitStep::OpenCallback);
    }
}

/// The app is about to destroy this proxy.
pub fn note_destruction(address: usize) {
    replace(address, 0, WaitStep::CloseCallback);
}

fn replace(old: usize, new: usize, step: WaitStep) {
    let take = |place: &AtomicUsize| {
        place.load(Relaxed) == old && place.compare_exchange(old, new, Relaxed, Relaxed).is_ok()
    };
    if let Some(place) = OPEN.iter().position(take) {
        loader::tell_all(step, place as _);
    }
}
