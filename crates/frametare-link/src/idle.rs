//! The times in which an app that draws on demand has nothing to draw.

use std::{
    sync::atomic::{AtomicI64, Ordering::Relaxed},
    time::Instant,
};

use crate::{
    sender::{self, Channel},
    wire::Message,
};

const BUSY: i64 = i64::MIN;
static IDLE_SINCE: AtomicI64 = AtomicI64::new(BUSY);

/// Says that the app has nothing to draw in any window, and is about to wait for input.
///
/// The time until [`idle_end`] or the next frame is then no freeze, and no part of a frame.
pub fn idle_begin() {
    if let Some(channel) = sender::channel() {
        _ = IDLE_SINCE.compare_exchange(BUSY, channel.time_of(Instant::now()), Relaxed, Relaxed);
    }
}

/// Says that the wait is over. Any thread may call it.
pub fn idle_end() {
    let Some(channel) = sender::channel() else { return cancel() };
    send_until_now(channel, || IDLE_SINCE.swap(BUSY, Relaxed));
}

/// At a frame. Nobody knows since when the app has worked on it, so all since the last report is the frame's.
#[inline]
pub(crate) fn cancel() {
    if IDLE_SINCE.load(Relaxed) != BUSY {
        IDLE_SINCE.store(BUSY, Relaxed);
    }
}

/// Sends the idle time so far, since the recording may end before it does.
pub(crate) fn report() {
    if let Some(channel) = sender::channel() {
        send_until_now(channel, || IDLE_SINCE.load(Relaxed));
    }
}

fn send_until_now(channel: Channel, read_since: impl FnOnce() -> i64) {
    // In this order, so that the app was still idle at `to`.
    let (to, from) = (channel.time_of(Instant::now()), read_since());
    if from != BUSY && from < to {
        channel.push(Message::Idle { from, to });
    }
}
