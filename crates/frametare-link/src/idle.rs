//! Since when an app that draws on demand has had nothing to draw.

use std::{
    cell::Cell,
    sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed},
};

use crate::wire::{AppTime, Message};

const BUSY: AppTime = AppTime::MIN;
/// It began with no recorder, and so counts from when one attaches.
const BEFORE_RECORDING: AppTime = BUSY + 1;
static IDLE_SINCE: AtomicI64 = AtomicI64::new(BUSY);
static HAS_ANY_PRESENTED: AtomicBool = AtomicBool::new(false);

thread_local!(static HAS_PRESENTED: Cell<bool> = const { Cell::new(false) });

/// `now` is `None` with no recorder.
pub(crate) fn begin(now: Option<AppTime>) {
    // An input thread waits also while the thread that draws is stuck.
    if HAS_PRESENTED.get() || !HAS_ANY_PRESENTED.load(Relaxed) {
        _ = IDLE_SINCE.compare_exchange(BUSY, now.unwrap_or(BEFORE_RECORDING), Relaxed, Relaxed);
    }
}

/// Ends the idle time, and returns it.
pub(crate) fn end(now: Option<AppTime>) -> Option<Message> {
    message(IDLE_SINCE.swap(BUSY, Relaxed), now?)
}

/// Notes a frame of this thread, which began at `at`. Returns the idle time that it ends.
#[inline]
pub(crate) fn end_by_frame(at: AppTime) -> Option<Message> {
    if !HAS_PRESENTED.replace(true) {
        HAS_ANY_PRESENTED.store(true, Relaxed);
    }
    (IDLE_SINCE.load(Relaxed) != BUSY).then(|| end(Some(at)))?
}

/// The idle time so far, since the recording may end before it does.
pub(crate) fn so_far(now: AppTime) -> Option<Message> {
    message(IDLE_SINCE.compare_exchange(BEFORE_RECORDING, now, Relaxed, Relaxed).err()?, now)
}

fn message(from: AppTime, to: AppTime) -> Option<Message> {
    (from > BEFORE_RECORDING && from < to).then_some(Message::Idle { from, to })
}
