//! The layout of an arena, and how a record is written.

use std::{
    sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64, Ordering::*},
    time::Duration,
};

use frametare_core::RecordKinds;

use super::{doorbell, panel::Panel};
use crate::{
    encoding::{self, MAX_ENCODED_BYTES},
    wire::Message,
};

/// Tells the hooks where the arena is: `TOKEN:SEGMENT:PATH`. Either of the last two may be empty.
pub const RINGS_VARIABLE: &str = "FRAMETARE_RINGS";
/// How many libraries of hooks can record at once.
pub const RING_COUNT: usize = 128;
/// 256 KiB, or about 5,000 frames.
pub(super) const RING_WORDS: usize = 1 << 15;
pub(super) const WORD_BYTES: usize = 8;
/// In a record's header. The lower bits have its length in bytes, and the upper half the count of drops before it.
pub(super) const IS_WRITTEN: u64 = 1 << 31;

/// In the place of an exit status: the process is about to run another program.
pub const ENDING_EXEC: i32 = -1;
/// In the place of an exit status: the process goes on after all.
pub const ENDING_CANCELLED: i32 = -2;

/// In the place of an exit status, with a signal's number added: the process exits with 0 from that signal's handler.
pub const ENDING_SIGNAL: i32 = 256;

/// The values of [`Arena::states`].
pub mod ring_state {
    /// It has no memory yet, and must not be touched.
    pub const UNPREPARED: u32 = 0;
    pub const FREE: u32 = 1;
    /// A process is filling in who it is.
    pub const CLAIMED: u32 = 2;
    pub const IN_USE: u32 = 3;
}

#[repr(C)]
pub struct Arena {
    /// A random number, which only the recorder's children know. It is 0 once the recording has ended.
    pub token: AtomicU64,
    /// Grows whenever the recorder should look before its usual time.
    pub doorbell: AtomicU32,
    /// How many processes found no free ring.
    pub refused_count: AtomicU32,
    pub states: [AtomicU32; RING_COUNT],
    pub rings: [Ring; RING_COUNT],
    pub panel: Panel,
}

#[repr(C, align(4096))]
pub struct Ring {
    /// The process's id as it sees it, and the inode of its pid namespace, or 0.
    pub pid: AtomicU32,
    pub pid_namespace: AtomicU64,
    /// When the process said how it ends, in nanoseconds since boot, or 0.
    pub ended_at_ns: AtomicU64,
    /// Its exit status, or [`ENDING_EXEC`].
    pub ending: AtomicI32,
    /// The time of the last present, on the app's clock, while a compositor has not answered it with a frame callback. Otherwise 0.
    pub awaiting_display_since: AtomicI64,
    pub(super) dropped_kinds: AtomicU32,
    pub(super) dropped_count: AtomicU64,
    /// The words that have ever been reserved, and those that have been read.
    pub(super) head: CacheLine,
    pub(super) tail: CacheLine,
    pub threads: [PresentingThread; 64],
    pub levels: [Level; 64],
    /// The reader clears each word that it has read.
    words: [AtomicU64; RING_WORDS],
}

#[repr(C, align(64))]
pub(super) struct CacheLine(pub AtomicU64);

/// What a thread that presents is doing now.
#[repr(C)]
pub struct PresentingThread {
    /// Its id as the process sees it, or 0.
    pub id: AtomicU32,
    /// Not 0 while it is in a graphics call.
    pub is_in_call: AtomicU32,
    /// When its next frame is overdue, in nanoseconds since boot. The greatest value before its second frame.
    pub due_ns: AtomicU64,
    /// When it began to wait for events, on the app's clock, or 0.
    pub waiting_since: AtomicI64,
}

/// A gauge that always has its current value, for the recorder to sample while the app is idle.
#[repr(C)]
pub struct Level {
    /// The bits of an `f64`. NaN while it is not known.
    pub value: AtomicU64,
    /// A [`Message::Gauge`] with its name and unit. The first word is written last.
    gauge: [AtomicU64; 11],
}

impl Arena {
    /// Wakes the recorder. It never waits.
    pub fn ring_doorbell(&self) {
        self.doorbell.fetch_add(1, Release);
        doorbell::wake(&self.doorbell);
    }

    /// Waits until the doorbell no longer has this value, or for `timeout`. It may return early.
    pub fn wait_for_doorbell(&self, seen: u32, timeout: Duration) {
        doorbell::wait_while(&self.doorbell, seen, timeout);
    }

    /// `None` if no ring is free.
    pub(crate) fn claim(&self, pid: u32, pid_namespace: u64) -> Option<usize> {
        use ring_state::{CLAIMED, FREE, IN_USE};
        let take =
            |state: &AtomicU32| state.compare_exchange(FREE, CLAIMED, Acquire, Relaxed).is_ok();
        let index = self.states.iter().position(take);
        match index {
            Some(index) => {
                self.rings[index].pid.store(pid, Relaxed);
                self.rings[index].pid_namespace.store(pid_namespace, Relaxed);
                self.states[index].store(IN_USE, Release);
            }
            None => _ = self.refused_count.fetch_add(1, Relaxed),
        }
        self.ring_doorbell();
        index
    }
}

impl Ring {
    /// Writes a message, or drops and counts it. Returns whether the ring has just become a quarter full.
    pub fn push(&self, message: &Message) -> bool {
        self.push_encoded(encoding::encode(message, &mut [0; MAX_ENCODED_BYTES]), message.kinds())
    }

    #[inline]
    pub(crate) fn push_encoded(&self, bytes: &[u8], kinds: RecordKinds) -> bool {
        let length = 1 + bytes.len().div_ceil(WORD_BYTES) as u64;
        let dropped_before = self.dropped_count.load(Acquire);
        let tail = self.tail.0.load(Acquire);
        let reserved = self.head.0.fetch_update(Relaxed, Relaxed, |head| {
            let end = head.wrapping_add(length);
            (end.wrapping_sub(tail) <= RING_WORDS as u64).then_some(end)
        });
        let Ok(start) = reserved else {
            self.count_dropped(1, kinds);
            return false;
        };
        // The length comes first, so that the reader can pass a record whose thread died within it.
        let header = dropped_before << 32 | bytes.len() as u64;
        self.word(start).store(header, Relaxed);
        for (offset, word) in (1..).zip(words_of(bytes)) {
            self.word(start.wrapping_add(offset)).store(word, Release);
        }
        self.word(start).store(header | IS_WRITTEN, Release);
        let used = start.wrapping_sub(tail);
        (used..used.saturating_add(length)).contains(&(RING_WORDS as u64 / 4))
    }

    pub(crate) fn used_percent(&self) -> u64 {
        let used = self.head.0.load(Relaxed).wrapping_sub(self.tail.0.load(Relaxed));
        used.saturating_mul(100) / RING_WORDS as u64
    }

    pub(crate) fn count_dropped(&self, count: u64, kinds: RecordKinds) {
        // In this order, so that whoever sees the count sees the kinds.
        self.dropped_kinds.fetch_or(kinds.bits(), Relaxed);
        self.dropped_count.fetch_add(count, Release);
    }

    #[inline]
    pub(super) fn word(&self, position: u64) -> &AtomicU64 {
        &self.words[position as usize % RING_WORDS]
    }
}

impl Level {
    /// Names a level that has its first value. A name that does not fit leaves it unnamed.
    pub(crate) fn declare(&self, gauge: &Message) {
        let buffer = &mut [0; MAX_ENCODED_BYTES];
        let bytes = encoding::encode(gauge, buffer);
        if bytes.len() <= size_of_val(&self.gauge) {
            for (place, word) in self.gauge.iter().zip(words_of(bytes)).rev() {
                place.store(word, Release);
            }
        }
    }

    /// Its gauge, if it has been declared. The message's value is not the current one.
    pub fn gauge(&self) -> Option<Message> {
        let words = self.gauge.each_ref().map(|word| word.load(Acquire).to_le_bytes());
        encoding::read_message(&mut words.as_flattened()).ok()?
    }
}

#[inline]
fn words_of(bytes: &[u8]) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator {
    bytes.chunks(WORD_BYTES).map(|chunk| match chunk.first_chunk() {
        Some(whole) => u64::from_le_bytes(*whole),
        None => chunk.iter().rfold(0, |word, byte| word << 8 | u64::from(*byte)),
    })
}
