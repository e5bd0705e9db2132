//! The overlay's part of an arena. The recorder paints a picture, and the hooks of one window copy it.

use std::{
    sync::atomic::{AtomicU32, AtomicU64, Ordering::*},
    time::Duration,
};

use crate::{
    os,
    wire::{PixelLayout, ns},
};

/// Room for the panel at four times its size, in 8 bytes a pixel.
pub const MAX_PICTURE_BYTES: usize = 5 << 20;
/// How many keys the overlay has.
pub const KEY_COUNT: usize = 3;
/// A recorder that has shown nothing for this long is stopped or dead.
const LIFETIME: Duration = Duration::from_secs(2);

/// A window of any process: its ring's index, and its number there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WindowId {
    pub ring: u32,
    pub number: u32,
}

/// Where a picture goes in its window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    pub width: u32,
    pub height: u32,
    /// From the two nearest edges.
    pub margin: u32,
    pub is_right: bool,
    pub is_bottom: bool,
}

/// A key, by X11's code for it and its modifiers. The default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Key {
    pub code: u8,
    pub modifiers: u8,
}

impl Key {
    pub const SHIFT: u8 = 1;
    pub const CONTROL: u8 = 4;
    pub const ALT: u8 = 8;
    pub const SUPER: u8 = 64;
}

/// It may be touched only in a recording with an overlay, since it has no memory otherwise.
#[repr(C, align(4096))]
pub struct Panel {
    /// In nanoseconds since boot.
    shown_until_ns: AtomicU64,
    /// Counts the pictures. Its lowest bit says which of the two is the latest.
    serial: AtomicU32,
    keys: [AtomicU32; KEY_COUNT],
    pictures: [SharedPicture; 2],
}

#[repr(C)]
struct SharedPicture {
    window: [AtomicU32; 2],
    /// The width, the height, the margin, the corner, and the length in words.
    numbers: [AtomicU32; 5],
    pixels: [AtomicU32; MAX_PICTURE_BYTES / 4],
}

/// A picture, as the hooks see it. The recorder leaves it alone until it has shown another.
#[derive(Clone, Copy)]
pub struct Picture<'a> {
    pub serial: u32,
    pub placement: Placement,
    pub pixels: &'a [AtomicU32],
}

impl Panel {
    pub fn set_keys(&self, keys: [Key; KEY_COUNT]) {
        for (place, key) in self.keys.iter().zip(keys) {
            place.store(u32::from_le_bytes([key.code, key.modifiers, 0, 0]), Relaxed);
        }
    }

    pub(crate) fn keys(&self) -> [Key; KEY_COUNT] {
        self.keys.each_ref().map(|place| {
            let [code, modifiers, ..] = place.load(Relaxed).to_le_bytes();
            Key { code, modifiers }
        })
    }

    /// Shows these pixels in a window, for two seconds at most. Only one thread may call it.
    pub fn show(&self, window: WindowId, placement: Placement, pixels: &[u32]) {
        let serial = self.serial.load(Relaxed).wrapping_add(1);
        let picture = &self.pictures[serial as usize % 2];
        let Placement { width, height, margin, is_right, is_bottom } = placement;
        let corner = u32::from(is_right) | u32::from(is_bottom) << 1;
        let store = |places: &[AtomicU32], words: &[u32]| {
            places.iter().zip(words).for_each(|(place, word)| place.store(*word, Relaxed));
        };
        store(&picture.window, &[window.ring, window.number]);
        store(&picture.numbers, &[width, height, margin, corner, pixels.len() as u32]);
        store(&picture.pixels, pixels);
        self.serial.store(serial, Release);
        self.shown_until_ns.store(ns(os::since_boot() + LIFETIME), Release);
    }

    pub fn hide(&self) {
        self.shown_until_ns.store(0, Release);
    }

    /// `None` unless this window has a picture, with pixels of that size.
    #[inline]
    pub(crate) fn picture_for(&self, window: WindowId, layout: PixelLayout) -> Option<Picture<'_>> {
        if ns(os::since_boot()) >= self.shown_until_ns.load(Acquire) {
            return None;
        }
        let serial = self.serial.load(Acquire);
        let picture = &self.pictures[serial as usize % 2];
        let [ring, number] = picture.window.each_ref().map(|word| word.load(Relaxed));
        let [width, height, margin, corner, length] =
            picture.numbers.each_ref().map(|word| word.load(Relaxed));
        let pixels = picture.pixels.get(..length as usize).filter(|pixels| {
            let pixel_count = (size_of_val(*pixels) / layout.bytes()) as u64;
            pixel_count > 0 && pixel_count == u64::from(width) * u64::from(height)
        })?;
        let placement = Placement {
            width,
            height,
            margin,
            is_right: corner & 1 != 0,
            is_bottom: corner & 2 != 0,
        };
        (WindowId { ring, number } == window).then_some(Picture { serial, placement, pixels })
    }
}

impl Placement {
    /// The picture's top left in a window of this size. `None` if it does not fit.
    pub fn origin_in(&self, [width, height]: [u32; 2]) -> Option<[u32; 2]> {
        let along = |room: u32, is_far: bool| {
            let margin = self.margin.min(room / 2);
            if is_far { room - margin } else { margin }
        };
        Some([
            along(width.checked_sub(self.width)?, self.is_right),
            along(height.checked_sub(self.height)?, self.is_bottom),
        ])
    }
}
