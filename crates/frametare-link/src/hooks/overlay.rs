//! What the overlay needs in both graphics APIs: its picture, word of each window, and its keys.

use std::{
    sync::atomic::{AtomicBool, AtomicU8, AtomicU32, Ordering::Relaxed},
    time::{Duration, Instant},
};

use super::{
    wanted::wants_overlay,
    writer::{Attachment, writer_of_frames},
};
use crate::{
    ring::{Key, Picture, WindowId},
    wire::{self, Message, Obstacle, PixelFormat, PixelLayout},
};

const REPORT_INTERVAL: Duration = Duration::from_secs(1);

/// One window's part in the overlay. The recorder chooses the window that gets the panel.
#[derive(Clone, Copy)]
pub struct OverlayWindow {
    number: u32,
    reported: Option<(Instant, [u32; 2], Result<PixelFormat, Obstacle>)>,
}

impl OverlayWindow {
    /// No other window of this library may have that number.
    pub fn new(number: u32) -> Self {
        Self { number, reported: None }
    }

    /// Tells the recorder of the window, if that is due.
    pub fn report(&mut self, stream: &str, size: [u32; 2], format: Result<PixelFormat, Obstacle>) {
        let now = Instant::now();
        let age =
            self.reported.filter(|old| (old.1, old.2) == (size, format)).map(|old| now - old.0);
        if age.is_none_or(|age| age >= REPORT_INTERVAL)
            && let Some(writer) = writer_of_frames()
        {
            let (stream, number) = (wire::name(stream), self.number);
            writer.push(&Message::Surface { stream, number, size, format });
            if self.reported.replace((now, size, format)).is_none() {
                writer.wake_recorder();
            }
        }
    }

    /// What the window is to show now.
    pub fn picture(&self, layout: PixelLayout) -> Option<Picture<'static>> {
        let writer = writer_of_frames()?;
        let window = WindowId { ring: writer.ring_index(), number: self.number };
        writer.panel().picture_for(window, layout)
    }
}

/// Tells the recorder of a key, if it is one of the overlay's. No other key leaves the app.
pub(super) fn note_key(key: Key, is_down: bool, time_ms: u32) {
    let writer = wants_overlay().then(|| Attachment::get()?.writer()).flatten();
    let Some(writer) = writer else { return };
    let (key, is_down) = as_press_if_none_come(key, is_down, time_ms);
    // Other bits are locks and buttons.
    let modifiers = key.modifiers & (Key::SHIFT | Key::CONTROL | Key::ALT | Key::SUPER);
    for (index, own) in (0..).zip(writer.panel().keys()) {
        if own.code == key.code && (!is_down || own.modifiers == modifiers) {
            writer.push(&Message::OverlayKey { index, is_down, time_ms });
            writer.wake_recorder();
        }
    }
}

/// An app on X11 may ask only for releases, as vkcube does. Those then stand for the presses.
fn as_press_if_none_come(key: Key, is_down: bool, time_ms: u32) -> (Key, bool) {
    /// A modifier may be let go just before its key.
    const MODIFIER_LEAD_MS: u32 = 200;
    static GETS_PRESSES: AtomicBool = AtomicBool::new(false);
    static LAST_RELEASE_MS: AtomicU32 = AtomicU32::new(0);
    static LAST_MODIFIERS: AtomicU8 = AtomicU8::new(0);
    if GETS_PRESSES.fetch_or(is_down, Relaxed) || is_down {
        return (key, is_down);
    }
    let is_soon = time_ms.wrapping_sub(LAST_RELEASE_MS.swap(time_ms, Relaxed)) < MODIFIER_LEAD_MS;
    let before = LAST_MODIFIERS.swap(key.modifiers, Relaxed);
    (Key { modifiers: key.modifiers | if is_soon { before } else { 0 }, ..key }, true)
}
