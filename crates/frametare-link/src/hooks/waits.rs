//! Sends a presenting thread's waits for events. The recorder decides which of them are idle time.

use std::{
    cell::Cell,
    process,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Instant,
};

use super::{
    frame_callbacks,
    guard::guarded,
    input, overlay, split,
    wanted::wants_input,
    watched_threads::{self, ARE_WAITS_SEEN, OPEN_WAIT, OpenWait},
    wayland,
    writer::{Attachment, IS_LOCKED_DOWN, Writer},
};
use crate::{
    os,
    ring::Key,
    wire::{AppTime, Message, Wake},
};

/// A shorter wait found its event there already.
const MIN_WAIT_NS: AppTime = 200_000;

/// The numbers of `frametare_preload::WaitStep`.
pub mod wait_step {
    #![allow(missing_docs, reason = "that type explains them")]
    pub const AVAILABLE: i32 = 0;
    pub const ASK: i32 = 1;
    pub const BEGIN: i32 = 2;
    pub const TIMED_OUT: i32 = 3;
    pub const WOKEN_BY_DISPLAY: i32 = 4;
    pub const WOKEN: i32 = 5;
    pub const ENTER_LOOP: i32 = 6;
    pub const LEAVE_LOOP: i32 = 7;
    pub const PARK: i32 = 8;
    pub const UNPARK: i32 = 9;
    pub const OPEN_CALLBACK: i32 = 10;
    pub const CLOSE_CALLBACK: i32 = 11;
    pub const SLEEP: i32 = 12;
    pub const SLEPT: i32 = 13;
    pub const ENTER_PRESENT: i32 = 14;
    pub const LEAVE_PRESENT: i32 = 15;
    pub const INPUT: i32 = 16;
    pub const EVENTS_READ: i32 = 17;
    pub const DISCONNECT: i32 = 18;
    pub const POLLED: i32 = 19;
    pub const KEY: i32 = 20;
    /// An answer to `ASK`.
    pub const IN_EVENT_LOOP: i32 = 2;
}

/// Whether a presenting thread has waited for work, so that the main thread's waits matter too.
static HAS_PARKED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static HAS_LOOKED_UP_ID: Cell<bool> = const { Cell::new(false) };
    static IS_ENTERING_LOOP: Cell<bool> = const { Cell::new(false) };
    static HAS_RUN_LOOP: Cell<bool> = const { Cell::new(false) };
    static ASLEEP_SINCE: Cell<Option<Instant>> = const { Cell::new(None) };
    /// In a library's function that presents, a poll is a wait for the display.
    static IS_PRESENTING: Cell<bool> = const { Cell::new(false) };
    static AWAITING_DISPLAY_SINCE: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// In the child of a `fork`.
pub(super) fn forget_thread() {
    watched_threads::forget_thread();
    OPEN_WAIT.set(None);
}

/// Takes one of [`wait_step`] for the calling thread, and returns the answer.
/// `number` is a callback's, an event's time, a key, a display's address, or a timeout in milliseconds, which is none if it is negative.
pub fn note_wait(step: i32, number: isize) -> i32 {
    let writer = Attachment::get().and_then(Attachment::writer);
    match step {
        wait_step::AVAILABLE => ARE_WAITS_SEEN.store(true, Relaxed),
        wait_step::ENTER_LOOP if HAS_PARKED.load(Relaxed) => watch_if_main_thread(),
        wait_step::OPEN_CALLBACK => frame_callbacks::open(number as i32),
        wait_step::CLOSE_CALLBACK => frame_callbacks::close(number as i32, writer),
        wait_step::INPUT => input::send(number as u32, Some(os::thread_id())),
        wait_step::KEY => {
            let [.., code, modifiers, is_down, _] = (number as u64).to_le_bytes();
            overlay::note_key(Key { code, modifiers }, is_down != 0, number as u32);
        }
        wait_step::EVENTS_READ if wants_input() => {
            _ = guarded(|| wayland::take_events(number as usize))
        }
        wait_step::DISCONNECT if wants_input() => _ = guarded(|| wayland::detach(number as usize)),
        _ => {}
    }
    let Some((thread, writer)) = watched_threads::own_id().zip(writer) else { return 0 };
    let is_free = || OPEN_WAIT.get().is_none() && !split::is_in_call();
    match step {
        wait_step::ASK if !is_free() => return 0,
        wait_step::ASK if IS_ENTERING_LOOP.take() => return wait_step::IN_EVENT_LOOP,
        wait_step::BEGIN if !is_free() => return 0,
        wait_step::BEGIN if IS_PRESENTING.get() => AWAITING_DISPLAY_SINCE.set(split::begin_wait()),
        wait_step::ENTER_PRESENT | wait_step::LEAVE_PRESENT => {
            IS_PRESENTING.set(step == wait_step::ENTER_PRESENT)
        }
        wait_step::POLLED => input::note_poll(writer),
        wait_step::SLEEP if !is_free() => return 0,
        wait_step::SLEEP => ASLEEP_SINCE.set(Some(Instant::now())),
        wait_step::SLEPT => _ = ASLEEP_SINCE.take().map(|since| split::add_sleep(since.elapsed())),
        wait_step::BEGIN => begin(writer, thread, number.try_into().ok()),
        wait_step::TIMED_OUT => end(writer, thread, Wake::Timeout),
        wait_step::WOKEN_BY_DISPLAY => end(writer, thread, Wake::Display),
        wait_step::WOKEN => end(writer, thread, Wake::Other),
        wait_step::ENTER_LOOP | wait_step::LEAVE_LOOP => {
            HAS_RUN_LOOP.set(true);
            IS_ENTERING_LOOP.set(step == wait_step::ENTER_LOOP);
        }
        // A thread that has an event loop of its own is blocked when it waits for another.
        wait_step::PARK if HAS_RUN_LOOP.get() || thread == writer.ring.pid.load(Relaxed) => {
            return 0;
        }
        wait_step::PARK | wait_step::UNPARK => {
            HAS_PARKED.store(true, Relaxed);
            let (at, is_parked) = (writer.time_of(Instant::now()), step == wait_step::PARK);
            writer.push(&Message::Parked { thread, at, is_parked });
        }
        _ => {}
    }
    1
}

fn watch_if_main_thread() {
    let is_unknown = watched_threads::own_id().is_none() && !HAS_LOOKED_UP_ID.replace(true);
    if is_unknown && !IS_LOCKED_DOWN.load(Relaxed) && os::thread_id() == process::id() {
        watched_threads::watch_thread(process::id());
    }
}

fn begin(writer: Writer, thread: u32, timeout_ms: Option<u32>) {
    let (place, since) =
        (split::place_in_ring(writer.ring, thread), writer.time_of(Instant::now()));
    place.waiting_since.store(since.max(1), Relaxed);
    OPEN_WAIT.set(Some(OpenWait { place, since, timeout_ms }));
}

fn end(writer: Writer, thread: u32, wake: Wake) {
    if let Some(start) = AWAITING_DISPLAY_SINCE.take() {
        return split::end_wait(start);
    }
    let Some(OpenWait { place, since, timeout_ms }) = OPEN_WAIT.get() else { return };
    let now = Instant::now();
    let to = writer.time_of(now);
    if to - since >= MIN_WAIT_NS {
        let times = split::woke(now, to, to - since);
        writer.push(&Message::EventWait { thread, from: since, to, timeout_ms, wake, times });
    }
    place.waiting_since.store(0, Relaxed);
    OPEN_WAIT.set(None);
}
