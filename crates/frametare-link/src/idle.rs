//! Since when an app that draws on demand has had nothing to draw.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use crate::wire::{AppTime, Message};

const BUSY: AppTime = AppTime::MIN;
static IDLE_SINCE: AtomicI64 = AtomicI64::new(BUSY);

pub(crate) fn begin(now: AppTime) {
    _ = IDLE_SINCE.compare_exchange(BUSY, now, Relaxed, Relaxed);
}

/// Ends the idle time, and returns it.
pub(crate) fn end(now: AppTime) -> Option<Message> {
    message(IDLE_SINCE.swap(BUSY, Relaxed), now)
}

/// The idle time so far, since the recording may end before it does.
pub(crate) fn so_far(now: AppTime) -> Option<Message> {
    message(IDLE_SINCE.load(Relaxed), now)
}

/// Ends the idle time without a message, where its end is not known.
#[inline]
pub(crate) fn cancel() {
    if IDLE_SINCE.load(Relaxed) != BUSY {
        IDLE_SINCE.store(BUSY, Relaxed);
    }
}

fn message(from: AppTime, to: AppTime) -> Option<Message> {
    (from != BUSY && from < to).then_some(Message::Idle { from, to })
}
