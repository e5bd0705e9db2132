//! Sends the time of a key press or a click. Nothing else of it leaves the app.

use std::{
    sync::atomic::{AtomicI64, Ordering::Relaxed},
    time::Instant,
};

use super::{
    wanted::wants_latency,
    writer::{Attachment, Writer},
};
use crate::wire::{AppTime, Message};

/// An event that seems older than this has its time from another clock.
#[cfg(unix)]
const MAX_AGE_MS: i32 = 60_000;

/// Looks for events are sent no more often than this.
const POLL_REPORT_NS: AppTime = 20_000_000;
/// Between two looks that are further apart, the app has done something.
const MAX_POLL_GAP_NS: AppTime = 130_000_000;

/// Since when looks for events have not been sent. 0 unless an input has come since the last present.
static UNREPORTED_SINCE: AtomicI64 = AtomicI64::new(0);

pub(super) fn note_present() {
    UNREPORTED_SINCE.store(0, Relaxed);
}

/// A presenting thread has looked for events without waiting. An app that sleeps between such looks is as good as idle.
pub(super) fn note_poll(writer: Writer) {
    let from = UNREPORTED_SINCE.load(Relaxed);
    let to = if from == 0 { 0 } else { writer.time_of(Instant::now()) };
    if to - from >= POLL_REPORT_NS {
        UNREPORTED_SINCE.store(to, Relaxed);
        if to - from <= MAX_POLL_GAP_NS {
            writer.push(&Message::Polled { from, to });
        }
    }
}

/// `time_ms` is the event's own, which includes its wait in the queue. `thread` has taken the event.
pub(super) fn send(time_ms: u32, thread: Option<u32>) {
    let writer = Attachment::get().and_then(Attachment::writer);
    let Some(writer) = writer.filter(|_| wants_latency()) else { return };
    let read = writer.time_of(Instant::now());
    UNREPORTED_SINCE.store(read, Relaxed);
    writer.push(&Message::Input { at: read - age_ns(time_ms).unwrap_or(0), read, thread });
}

/// Neither X11 nor Wayland says which clock it uses. `None` if it is none of this machine's.
#[cfg(unix)]
fn age_ns(time_ms: u32) -> Option<AppTime> {
    const MS: AppTime = 1_000_000;
    [libc::CLOCK_MONOTONIC, libc::CLOCK_REALTIME].into_iter().find_map(|clock| {
        let now = crate::os::read_clock(clock)?;
        let age_ms = (now.as_millis() as u32).wrapping_sub(time_ms) as i32;
        // The event's time was rounded down.
        let age_ns = AppTime::from(age_ms) * MS + AppTime::from(now.subsec_nanos()) % MS - MS / 2;
        (0..MAX_AGE_MS).contains(&age_ms).then_some(age_ns.max(0))
    })
}

#[cfg(not(unix))]
fn age_ns(_: u32) -> Option<AppTime> {
    None
}
