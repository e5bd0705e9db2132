//! The threads whose waits for events are sent.
//!
//! `frametare-preload` calls in from every poll of every thread, signal handlers included. So any other
//! thread must not even touch thread-local storage, which may allocate.

use std::{
    cell::Cell,
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use crate::os;

/// Whether `frametare-preload` stands in front of this process's polls.
pub(super) static ARE_WAITS_SEEN: AtomicBool = AtomicBool::new(false);
/// A bit for each thread that may be watched, by a hash of its handle.
static BITS: [AtomicU64; 16] = [const { AtomicU64::new(0) }; _];

thread_local! {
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

/// In the child of a `fork`.
pub(super) fn forget_thread() {
    ID.set(None);
}
