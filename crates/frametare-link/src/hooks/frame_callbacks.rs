//! Whether the app is waiting for a Wayland compositor to let it draw again.

use std::{
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::Instant,
};

use super::writer::Writer;
use crate::wire::{AppTime, Message};

/// An answer that comes sooner makes no wait long enough to be idle time.
const MIN_LATE_NS: AppTime = 20_000_000;

// Each has a bit for each callback.
static OPEN: AtomicU32 = AtomicU32::new(0);
/// Those that no present has followed. The compositor learns of them only with the next one.
static UNSENT: AtomicU32 = AtomicU32::new(0);
/// Those that were sent with the last present. An older one is a hidden window's.
static AWAITED: AtomicU32 = AtomicU32::new(0);

fn bit_of(number: i32) -> u32 {
    1_u32.wrapping_shl(number as u32)
}

pub(super) fn open(number: i32) {
    OPEN.fetch_or(bit_of(number), Relaxed);
    UNSENT.fetch_or(bit_of(number), Relaxed);
}

pub(super) fn close(number: i32, writer: Option<Writer>) {
    let others = !bit_of(number);
    OPEN.fetch_and(others, Relaxed);
    UNSENT.fetch_and(others, Relaxed);
    let was_last = AWAITED.fetch_and(others, Relaxed) == !others;
    if let Some(writer) = writer.filter(|_| was_last) {
        let at = writer.time_of(Instant::now());
        let since = writer.ring.awaiting_display_since.load(Relaxed);
        if since != 0 && at.saturating_sub(since) > MIN_LATE_NS {
            writer.push(&Message::DisplayReady { at });
        }
        writer.ring.awaiting_display_since.store(0, Relaxed);
    }
}

#[inline]
pub(super) fn note_present(writer: Writer, at: AppTime) {
    if OPEN.load(Relaxed) != 0 {
        let sent = UNSENT.swap(0, Relaxed);
        AWAITED.store(sent, Relaxed);
        writer.ring.awaiting_display_since.store(if sent == 0 { 0 } else { at.max(1) }, Relaxed);
    }
}
