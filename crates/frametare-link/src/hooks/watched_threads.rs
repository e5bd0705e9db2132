//! The threads whose waits for events are sent.
//!
//! `frametare-preload` calls in from every poll of every thread, signal handlers included. So any other
//! thread must not even touch thread-local storage, which may allocate.

use std::{
    cell::Cell,
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use crate::{os, ring::PresentingThread, wire::AppTime};

/// Whether `frametare-preload` stands in front of this process's polls.
pub(super) static ARE_WAITS_SEEN: AtomicBool = AtomicBool::new(false);
/// A bit for each thread that may be watched, by a hash of its handle.
static BITS: [AtomicU64; 16] = [const { AtomicU64::new(0) }; _];

/// The wait for events that a thread is in.
#[derive(Clone, Copy)]
pub(super) struct OpenWait {
    pub place: &'static PresentingThread,
    pub since: AppTime,
    pub timeout_ms: Option<u32>,
}

thread_local! {
    pub(super) static OPEN_WAIT: Cell<Option<OpenWait>> = const { Cell::new(None) };
    static ID: Cell<Option<u32>> = const { Cell::new(None) };
}

fn own_bit() -> (&'static AtomicU64, u64) {
    let hash = (os::thread_handle() as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 54;
    (&BITS[hash as usize / 64], 1 << (hash % 64))
}

/// Has the waits of this thread, which has this id, sent from now on.
pub(super) fn watch_thread(id: u32) {
    let (word, bit) = own_bit();
    word.fetch_or(bit, Relaxed);
    ID.set(Some(id));
}

/// `None` unless this thread is watched.
pub(super) fn own_id() -> Option<u32> {
    let (word, bit) = own_bit();
    (word.load(Relaxed) & bit != 0).then(|| ID.get())?
}

/// A thread that presents is in no wait. It has left the last one by `siglongjmp`, if that is still open.
#[inline]
pub(super) fn abandon_wait() {
    OPEN_WAIT.take().inspect(|wait| wait.place.waiting_since.store(0, Relaxed));
}

/// In the child of a `fork`.
pub(super) fn forget_thread() {
    ID.set(None);
}
