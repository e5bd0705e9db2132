//! Splits a presenting thread's time: running, waiting for the GPU or the display, and the rest.
//!
//! Each thread keeps running totals, and each frame carries them. The recorder takes the difference
//! between two frames of one stream, so one thread can present several windows.

use std::{
    cell::{Cell, RefCell},
    env, ptr,
    sync::{LazyLock, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use frametare_core::RecordKinds;

use super::{
    frame_callbacks,
    thread_clock::ThreadClock,
    watched_threads::{self, ARE_WAITS_SEEN},
    writer::{IS_LOCKED_DOWN, Writer, writer_of_frames},
};
use crate::{
    os,
    pace::{MIN_MARGIN, Pace},
    ring::{PresentingThread, Ring},
    wire::{self, AppTime, Message, STACKS_VARIABLE, ThreadTimes, ns},
};

struct Settings {
    splits: bool,
    has_stacks: bool,
}

static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings {
    splits: cfg!(unix) && env::var_os("FRAMETARE_SPLIT").is_none_or(|value| value != "off"),
    has_stacks: env::var_os(STACKS_VARIABLE).is_some(),
});

#[derive(Clone, Copy)]
struct Clocks {
    times: ThreadTimes,
    cpu: ThreadClock,
}

/// A thread that has presented.
struct Presenter {
    /// After a `fork` the thread is another, with another ring.
    ring: &'static Ring,
    id: u32,
    pace: Pace,
}

// None has a destructor, which would change how the app's threads end.
thread_local! {
    /// `None` until the thread presents. Other threads' calls are not timed.
    static CLOCKS: Cell<Option<Clocks>> = const { Cell::new(None) };
    /// One timed call may make another.
    static IS_IN_CALL: Cell<bool> = const { Cell::new(false) };
    static PRESENTER: RefCell<Option<Presenter>> = const { RefCell::new(None) };
    /// The thread's place in the ring, under `--stacks` or once it has waited for events.
    static SHARED: Cell<Option<&'static PresentingThread>> = const { Cell::new(None) };
}

/// The thread's clocks, unless it has none or is in a timed call already.
fn enter() -> Option<Clocks> {
    let clocks = CLOCKS.get().filter(|_| !IS_IN_CALL.get())?;
    if !may_read_cpu_time() {
        CLOCKS.set(None);
        return None;
    }
    set_is_in_call(true);
    Some(clocks)
}

fn leave(clocks: Clocks) {
    CLOCKS.set(Some(clocks));
    set_is_in_call(false);
}

fn set_is_in_call(is_in_call: bool) {
    IS_IN_CALL.set(is_in_call);
    SHARED.get().inspect(|shared| shared.is_in_call.store(is_in_call.into(), Relaxed));
}

pub(super) fn is_in_call() -> bool {
    IS_IN_CALL.get()
}

/// Notes the end of a wait for events, which was at `at`. Returns the thread's totals.
pub(super) fn woke(now: Instant, at: AppTime, waited_ns: AppTime) -> Option<ThreadTimes> {
    // A shorter wait is likely to be part of a frame.
    const MIN_REST_NS: AppTime = 20_000_000;
    if waited_ns > MIN_REST_NS {
        PRESENTER.with(|presenter| {
            if let Ok(Some(presenter)) = presenter.try_borrow_mut().as_deref_mut() {
                presenter.woke(at);
            }
        });
    }
    let mut clocks = CLOCKS.get().filter(|_| may_read_cpu_time())?;
    clocks.times.running_ns += ns(clocks.cpu.advance(now, cpu_time));
    CLOCKS.set(Some(clocks));
    Some(clocks.times)
}

/// In the child of a `fork`, whose one thread has another id and another CPU clock.
pub(super) fn forget_thread() {
    CLOCKS.set(None);
    SHARED.set(None);
}

/// Makes a call that may wait for the GPU or the display. All its time counts as waiting, since some drivers spin.
pub fn wait<T>(call: impl FnOnce() -> T) -> T {
    let Some(mut clocks) = enter() else { return call() };
    let start = Instant::now();
    clocks.times.running_ns += ns(clocks.cpu.advance(start, cpu_time));
    let result = call();
    let end = Instant::now();
    clocks.times.gpu_wait_ns += ns(end.saturating_duration_since(start));
    clocks.cpu.advance(end, cpu_time);
    leave(clocks);
    result
}

fn cpu_time() -> Duration {
    may_read_cpu_time().then(os::thread_cpu_time).flatten().unwrap_or_default()
}

/// Unlike the other clocks, it takes a system call.
fn may_read_cpu_time() -> bool {
    !IS_LOCKED_DOWN.load(Relaxed)
}

/// Makes a call that compiles shaders or creates pipelines.
pub fn compile<T>(call: impl FnOnce() -> T) -> T {
    let Some(mut clocks) = enter() else { return call() };
    let start = Instant::now();
    let result = call();
    clocks.times.compilation_ns += ns(start.elapsed());
    leave(clocks);
    result
}

/// The end of a present, which went through [`wait`].
pub struct Present {
    /// When it ended.
    pub at: Instant,
}

impl Present {
    /// The present that this thread has just made.
    pub fn now() -> Self {
        Self { at: Instant::now() }
    }

    /// Sends it as a frame of `stream`.
    pub fn send(&self, stream: &str) {
        let Some(writer) = writer_of_frames() else { return };
        let at = writer.time_of(self.at);
        watched_threads::abandon_wait();
        frame_callbacks::note_present(writer, at);
        let is_urgent =
            PRESENTER.with(|presenter| match presenter.try_borrow_mut().as_deref_mut() {
                Ok(Some(known)) if ptr::eq(known.ring, writer.ring) => known.presented(at),
                Ok(unknown) => {
                    *unknown = Some(Presenter::new(writer, at));
                    true
                }
                Err(_) => false,
            });
        let room = &mut [0; _];
        let bytes = wire::encode_frame(stream, at, CLOCKS.get().map(|clocks| clocks.times), room);
        let bytes = bytes.expect("the hooks' streams have short names");
        if writer.ring.push_encoded(bytes, RecordKinds::FRAMES) || is_urgent {
            writer.wake_recorder();
        }
    }
}

impl Presenter {
    #[cold]
    fn new(writer: Writer, at: AppTime) -> Self {
        let presenter = Self { ring: writer.ring, id: os::thread_id(), pace: Pace::new(at) };
        if SETTINGS.splits && may_read_cpu_time() {
            let times = ThreadTimes { thread: presenter.id, ..ThreadTimes::default() };
            CLOCKS.set(Some(Clocks { times, cpu: ThreadClock::new(Instant::now(), cpu_time()) }));
        }
        if SETTINGS.has_stacks {
            place_in_ring(writer.ring, presenter.id);
        }
        if ARE_WAITS_SEEN.load(Relaxed) {
            watched_threads::watch_thread(presenter.id);
            writer.push(&Message::WaitsSeen);
        }
        presenter
    }

    /// Returns whether the frame was slow. The recorder then reads at once how long the thread waited for a core.
    #[inline]
    fn presented(&mut self, at: AppTime) -> bool {
        let time = self.pace.add(at);
        if SETTINGS.has_stacks
            && let Some(allowed) = self.pace.new_allowed_time()
        {
            self.set_deadline(allowed);
        }
        time > MIN_MARGIN && time > self.pace.allowed_time()
    }

    /// The next frame's time starts now.
    fn woke(&mut self, at: AppTime) {
        self.pace.restart(at);
        if SETTINGS.has_stacks {
            self.set_deadline(self.pace.allowed_time());
        }
    }

    fn set_deadline(&self, allowed: Duration) {
        place_in_ring(self.ring, self.id).due_ns.store(ns(os::since_boot() + allowed), Relaxed);
    }
}

/// A thread that has none takes the place of the one that presented least recently.
pub(super) fn place_in_ring(ring: &'static Ring, id: u32) -> &'static PresentingThread {
    let own = SHARED.get().filter(|shared| shared.id.load(Relaxed) == id);
    own.unwrap_or_else(|| {
        loop {
            let age =
                |(place, id): &(&PresentingThread, u32)| (*id != 0, place.due_ns.load(Relaxed));
            let places = ring.threads.iter().map(|place| (place, place.id.load(Relaxed)));
            let (place, before) = places.min_by_key(age).expect("a ring has places");
            if place.id.compare_exchange(before, id, Relaxed, Relaxed).is_ok() {
                place.due_ns.store(u64::MAX, Relaxed);
                place.waiting_since.store(0, Relaxed);
                SHARED.set(Some(place));
                break place;
            }
        }
    })
}
