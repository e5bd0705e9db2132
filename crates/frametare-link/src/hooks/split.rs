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
    other_threads::{self, COMPILATION_NS, OthersClock},
    thread_clock::ThreadClock,
    watched_threads::{self, ARE_WAITS_SEEN},
    writer::{IS_LOCKED_DOWN, Writer, writer_of_frames},
};
use crate::{
    encoding, os,
    pace::{MIN_MARGIN, Pace},
    ring::{PresentingThread, Ring},
    wire::{AppTime, Message, STACKS_VARIABLE, ThreadTimes, ns},
};

/// A call that seldom waits has not done so if it took less than this.
const MIN_WAIT: Duration = Duration::from_micros(200);
/// After one has taken longer, so many are timed exactly.
const EXACT_CALLS: u8 = 64;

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
    others: OthersClock,
    /// How many more of the calls that seldom wait are timed exactly.
    exact_calls: u8,
}

impl Clocks {
    fn new(thread: u32) -> Self {
        let (now, cpu_time) = (Instant::now(), cpu_time());
        Self {
            times: ThreadTimes { thread, ..ThreadTimes::default() },
            cpu: ThreadClock::new(now, cpu_time),
            others: OthersClock::new(now, cpu_time),
            exact_calls: 0,
        }
    }

    fn begin_wait(&mut self) -> Instant {
        let start = Instant::now();
        self.times.running_ns += ns(self.cpu.advance(start, cpu_time));
        if other_threads::is_software() {
            self.times.others_running_ns += self.others.advance_now(start, self.cpu.total());
        }
        start
    }

    fn end_wait(&mut self, start: Instant) {
        let end = Instant::now();
        self.times.gpu_wait_ns += ns(end.saturating_duration_since(start));
        self.cpu.advance(end, cpu_time);
        // Those threads were the GPU.
        if other_threads::is_software() && may_read_cpu_time() {
            self.others.advance_now(end, self.cpu.total());
        }
    }

    /// The totals, with those of the other threads. The thread's own clock has just been read.
    fn totals(mut self, now: Instant) -> ThreadTimes {
        if may_read_cpu_time() {
            self.times.others_running_ns += self.others.advance(now, self.cpu.total());
        }
        self.times.others_compilation_ns =
            COMPILATION_NS.load(Relaxed).saturating_sub(self.times.compilation_ns);
        CLOCKS.set(Some(self));
        self.times
    }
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
    Some(clocks.totals(now))
}

/// In the child of a `fork`, whose one thread has another id and another CPU clock.
pub(super) fn forget_thread() {
    CLOCKS.set(None);
    SHARED.set(None);
}

/// Makes a call that may wait for the GPU or the display. All its time counts as waiting, since some drivers spin.
pub fn wait<T>(call: impl FnOnce() -> T) -> T {
    let Some(mut clocks) = enter() else { return call() };
    let start = clocks.begin_wait();
    let result = call();
    clocks.end_wait(start);
    leave(clocks);
    result
}

/// Draws the overlay. The time for which the thread runs is the overlay's, and the rest is a wait for the app's own drawing.
pub fn draw_overlay<T>(draw: impl FnOnce() -> T) -> T {
    let Some(mut clocks) = enter() else { return draw() };
    let start = clocks.begin_wait();
    let cpu_before = clocks.cpu.total();
    let result = draw();
    clocks.end_wait(start);
    let ran_ns = ns(clocks.cpu.total().saturating_sub(cpu_before).min(start.elapsed()));
    clocks.times.overlay_ns += ran_ns;
    clocks.times.gpu_wait_ns = clocks.times.gpu_wait_ns.saturating_sub(ran_ns);
    leave(clocks);
    result
}

/// The first half of [`wait`], for a call that is not made here. Returns what [`end_wait`] needs.
pub(super) fn begin_wait() -> Option<Instant> {
    let mut clocks = enter()?;
    let start = clocks.begin_wait();
    CLOCKS.set(Some(clocks));
    Some(start)
}

pub(super) fn end_wait(start: Instant) {
    if let Some(mut clocks) = CLOCKS.get() {
        clocks.end_wait(start);
        leave(clocks);
    }
}

pub(super) fn add_sleep(time: Duration) {
    if let Some(mut clocks) = CLOCKS.get() {
        clocks.times.slept_ns += ns(time);
        CLOCKS.set(Some(clocks));
    }
}

/// What the time of a call counts as while the thread runs in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Running {
    /// The call has little to do, so a driver that runs in it for long is spinning.
    IsWaiting,
    /// The call may have much to do.
    IsWork,
}

/// Makes a call in which some drivers wait for the display. As long as it does not, no system call is made.
pub fn may_wait<T>(running: Running, call: impl FnOnce() -> T) -> T {
    let Some(mut clocks) = enter() else { return call() };
    let start = Instant::now();
    if clocks.exact_calls > 0 {
        clocks.exact_calls -= 1;
        clocks.times.running_ns += ns(clocks.cpu.advance(start, cpu_time));
    }
    // Work in it must not pass for a wait while it goes on.
    SHARED
        .get()
        .inspect(|shared| shared.is_in_call.store((running == Running::IsWaiting).into(), Relaxed));
    let result = call();
    let end = Instant::now();
    let in_call = end.saturating_duration_since(start);
    if in_call >= MIN_WAIT {
        let (before_call, elapsed) = (clocks.cpu.age(start), clocks.cpu.age(end));
        let ran = clocks.cpu.advance(end, cpu_time);
        let (ran, waited) = match running {
            Running::IsWaiting => (ran.min(before_call), in_call),
            Running::IsWork => (ran, elapsed.saturating_sub(ran).min(in_call)),
        };
        clocks.times.running_ns += ns(ran);
        clocks.times.gpu_wait_ns += ns(waited);
        clocks.exact_calls = EXACT_CALLS;
    }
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

/// Makes a call that compiles shaders or creates pipelines, on any thread.
pub fn compile<T>(call: impl FnOnce() -> T) -> T {
    if IS_IN_CALL.get() {
        return call();
    }
    let (clocks, start) = (enter(), Instant::now());
    let result = call();
    let time_ns = ns(start.elapsed());
    COMPILATION_NS.fetch_add(time_ns, Relaxed);
    if let Some(mut clocks) = clocks {
        clocks.times.compilation_ns += time_ns;
        leave(clocks);
    }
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
        let bytes = encoding::encode_frame(
            stream,
            at,
            CLOCKS.get().map(|clocks| clocks.totals(self.at)),
            room,
        );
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
            CLOCKS.set(Some(Clocks::new(presenter.id)));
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
