//! Since when an app that draws on demand has had nothing to draw.
//!
//! Only the thread that presents can say so: an input thread waits also while that one is stuck.

use std::{
    cell::Cell,
    ptr,
    sync::atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed},
};

use crate::wire::{AppTime, Message};

const BUSY: AppTime = AppTime::MIN;
/// It began with no recorder, and so counts from when one attaches.
const BEFORE_RECORDING: AppTime = BUSY + 1;
static IDLE_SINCE: AtomicI64 = AtomicI64::new(BUSY);

const NO_THREAD: usize = 0;
const SEVERAL_THREADS: usize = 1;
/// The thread of the last frame that was recorded.
static PRESENTER: AtomicUsize = AtomicUsize::new(NO_THREAD);
/// The thread that was idle before any frame was recorded. The first frame shows whether it is the right one.
static EARLY_THREAD: AtomicUsize = AtomicUsize::new(NO_THREAD);

thread_local! {
    /// Whether this thread's `begin` did not count, so that its `end` must not either.
    static WAS_IGNORED: Cell<bool> = const { Cell::new(false) };
}

#[inline]
fn this_thread() -> usize {
    WAS_IGNORED.with(|own| ptr::from_ref(own).addr())
}

#[inline]
fn is_another(thread: usize) -> bool {
    thread != NO_THREAD && thread != this_thread()
}

/// `now` is `None` with no recorder.
pub(crate) fn begin(now: Option<AppTime>) {
    let presenter = PRESENTER.load(Relaxed);
    if presenter == NO_THREAD && is_another(EARLY_THREAD.swap(this_thread(), Relaxed)) {
        EARLY_THREAD.store(SEVERAL_THREADS, Relaxed);
    }
    WAS_IGNORED.set(is_another(presenter));
    if !WAS_IGNORED.get() {
        _ = IDLE_SINCE.compare_exchange(BUSY, now.unwrap_or(BEFORE_RECORDING), Relaxed, Relaxed);
    }
}

/// Ends the idle time, and returns it.
pub(crate) fn end(now: Option<AppTime>) -> Option<Message> {
    if WAS_IGNORED.replace(false) {
        return None;
    }
    message(IDLE_SINCE.swap(BUSY, Relaxed), now?)
}

/// Notes a frame of this thread, which began at `at`. Returns what the recorder must know before that frame.
#[inline]
pub(crate) fn end_by_frame(at: AppTime) -> Option<Message> {
    let thread = this_thread();
    let is_first =
        PRESENTER.load(Relaxed) != thread && PRESENTER.swap(thread, Relaxed) == NO_THREAD;
    let idle =
        (IDLE_SINCE.load(Relaxed) != BUSY).then(|| message(IDLE_SINCE.swap(BUSY, Relaxed), at));
    match is_first && is_another(EARLY_THREAD.load(Relaxed)) {
        true => Some(Message::WasNotIdle),
        false => idle?,
    }
}

/// The idle time so far, since the recording may end before it does.
pub(crate) fn so_far(now: AppTime) -> Option<Message> {
    message(IDLE_SINCE.compare_exchange(BEFORE_RECORDING, now, Relaxed, Relaxed).err()?, now)
}

fn message(from: AppTime, to: AppTime) -> Option<Message> {
    (from > BEFORE_RECORDING && from < to).then_some(Message::Idle { from, to })
}
