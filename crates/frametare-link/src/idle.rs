//! Since when each thread of an app that draws on demand has had nothing to draw.
//!
//! A thread's idle time is that of the streams that it presents: an input thread waits also while those are stuck.

use std::{
    cell::Cell,
    sync::atomic::{
        AtomicBool, AtomicI64, AtomicU32,
        Ordering::{Acquire, Relaxed, Release},
    },
};

use crate::wire::{AppTime, Message};

const MAX_IDLE_THREADS: usize = 64;

const FREE: AppTime = AppTime::MIN;
/// Its thread is being written.
const CLAIMED: AppTime = FREE + 1;
/// It began with no recorder, and so counts from when one attaches.
const BEFORE_RECORDING: AppTime = FREE + 2;

/// An idle time that goes on. The sender's thread reads it, and any thread may end it.
struct Slot {
    since: AtomicI64,
    thread: AtomicU32,
}

static SLOTS: [Slot; MAX_IDLE_THREADS] =
    [const { Slot { since: AtomicI64::new(FREE), thread: AtomicU32::new(0) } }; _];
static HAS_ANY_PRESENTED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static NUMBER: Cell<Option<u32>> = const { Cell::new(None) };
    static HAS_PRESENTED: Cell<bool> = const { Cell::new(false) };
    /// Whether this thread has called `begin`, and has not ended that itself.
    static HAS_BEGUN: Cell<bool> = const { Cell::new(false) };
}

/// This thread's number in its frames and its idle times.
#[inline]
pub(crate) fn this_thread() -> u32 {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let number = NUMBER.get().unwrap_or_else(|| COUNT.fetch_add(1, Relaxed));
    NUMBER.set(Some(number));
    number
}

impl Slot {
    fn is_open(&self) -> bool {
        self.since.load(Acquire) > CLAIMED
    }

    fn end(&self, now: Option<AppTime>) -> Option<Message> {
        let thread = self.thread.load(Relaxed);
        let free = |since| (since > CLAIMED).then_some(FREE);
        message(thread, self.since.fetch_update(Relaxed, Relaxed, free).ok()?, now?)
    }
}

fn own_slot() -> Option<&'static Slot> {
    let thread = this_thread();
    SLOTS.iter().find(|slot| slot.is_open() && slot.thread.load(Relaxed) == thread)
}

/// `now` is `None` with no recorder.
pub(crate) fn begin(now: Option<AppTime>) {
    // Until the first frame is recorded, any thread may turn out to present.
    let may_present = HAS_PRESENTED.get() || !HAS_ANY_PRESENTED.load(Relaxed);
    let is_idle = HAS_BEGUN.replace(true) && own_slot().is_some();
    let claim = |slot: &&Slot| slot.since.compare_exchange(FREE, CLAIMED, Relaxed, Relaxed).is_ok();
    if may_present
        && !is_idle
        && let Some(slot) = SLOTS.iter().find(claim)
    {
        slot.thread.store(this_thread(), Relaxed);
        slot.since.store(now.unwrap_or(BEFORE_RECORDING), Release);
    }
}

/// Ends this thread's idle time. A thread that neither presents nor waits is waking the others, and ends theirs.
pub(crate) fn end(now: Option<AppTime>, send: impl FnMut(Message)) {
    if HAS_BEGUN.replace(false) || HAS_PRESENTED.get() {
        own_slot().and_then(|slot| slot.end(now)).into_iter().for_each(send);
    } else {
        SLOTS.iter().filter(|slot| slot.is_open()).filter_map(|slot| slot.end(now)).for_each(send);
    }
}

/// Notes a frame of this thread, which began at `at`. Returns the idle time that it ends.
#[inline]
pub(crate) fn end_by_frame(at: AppTime) -> Option<Message> {
    if !HAS_PRESENTED.replace(true) {
        HAS_ANY_PRESENTED.store(true, Relaxed);
    }
    HAS_BEGUN.replace(false).then(own_slot)??.end(Some(at))
}

/// The idle times so far, since the recording may end before they do.
pub(crate) fn so_far(now: AppTime) -> impl Iterator<Item = Message> {
    SLOTS.iter().filter(|slot| slot.is_open()).filter_map(move |slot| {
        let since = slot.since.compare_exchange(BEFORE_RECORDING, now, Acquire, Acquire).err()?;
        let thread = slot.thread.load(Acquire);
        // Meanwhile the slot may have gone to another thread.
        message(thread, since, now).filter(|_| slot.since.load(Relaxed) == since)
    })
}

fn message(thread: u32, from: AppTime, to: AppTime) -> Option<Message> {
    (from > BEFORE_RECORDING && from < to).then_some(Message::Idle { thread, from, to })
}
