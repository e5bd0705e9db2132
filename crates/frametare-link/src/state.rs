//! What the app's threads and the link's thread share, besides the outbox.

use std::{
    sync::{
        Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicU8, AtomicUsize, Ordering::Acquire},
    },
    thread::Thread,
};

pub(crate) const OFF: u8 = 0;
pub(crate) const ON: u8 = 1;
pub(crate) const NOT_STARTED: u8 = 2;
/// This copy of the link is in frametare's hooks, and writes to a ring.
pub(crate) const RING: u8 = 3;

pub(crate) static STATE: AtomicU8 = AtomicU8::new(NOT_STARTED);
pub(crate) static SENDER: OnceLock<Thread> = OnceLock::new();
/// The queue's capacity in messages. The default takes about 1 MiB, allocated only once there is a
/// recorder.
pub(crate) static QUEUE_LENGTH: AtomicUsize = AtomicUsize::new(4096);
pub(crate) static MEMORY_HOOKS: OnceLock<Hooks> = OnceLock::new();

/// Callbacks that run while a recorder is connected. None may block.
#[derive(Clone, Copy, Debug)]
pub struct Hooks {
    /// Called on the thread that sets a marker, just before the marker is sent.
    pub before_marker: fn(),
    /// Called on the link's thread, several times a second.
    pub before_send: fn(),
    /// Called on the thread that exits the process.
    pub before_exit: fn(),
}

pub(crate) fn is_on() -> bool {
    STATE.load(Acquire) == ON
}

#[inline]
pub(crate) fn is_off() -> bool {
    STATE.load(Acquire) == OFF
}

pub(crate) fn wake_sender() {
    if let Some(sender) = SENDER.get() {
        sender.unpark();
    }
}

/// A panic on another thread must not spread to the app through the link.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
