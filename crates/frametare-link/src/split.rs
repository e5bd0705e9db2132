//! Splits a presenting thread's time: running, waiting for the GPU or the display, and the rest.
//!
//! Each thread keeps running totals, and each frame carries them. The recorder takes the difference
//! between two frames of one stream, so one thread can present several windows.

use std::{
    cell::{Cell, RefCell},
    env,
    fs::File,
    sync::{
        LazyLock,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use crate::{
    app::{self, Frame},
    os, sender,
    thread_clock::ThreadClock,
    wire::{self, Message, ThreadTimes, ns},
};

static IS_ON: LazyLock<bool> = LazyLock::new(|| {
    os::thread_cpu_time().is_some()
        && env::var_os("FRAMETARE_SPLIT").is_none_or(|value| value != "off")
});

#[derive(Clone, Copy)]
struct Clocks {
    times: ThreadTimes,
    cpu: ThreadClock,
}

thread_local! {
    /// `None` until the thread presents. Other threads' calls are not timed.
    static CLOCKS: Cell<Option<Clocks>> = const { Cell::new(None) };
    /// One timed call may make another. With `--stacks` the recorder reads this too.
    static IS_IN_CALL: AtomicBool = const { AtomicBool::new(false) };
    static SCHEDSTAT: RefCell<Option<File>> = const { RefCell::new(None) };
}

/// The thread's clocks, unless it has none or is in a timed call already.
fn enter() -> Option<Clocks> {
    let clocks = CLOCKS.get().filter(|_| !IS_IN_CALL.with(|flag| flag.load(Relaxed)))?;
    IS_IN_CALL.with(|flag| flag.store(true, Relaxed));
    Some(clocks)
}

fn leave(clocks: Clocks) {
    CLOCKS.set(Some(clocks));
    IS_IN_CALL.with(|flag| flag.store(false, Relaxed));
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
    os::thread_cpu_time().unwrap_or_default()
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
    times: Option<ThreadTimes>,
}

impl Present {
    /// The present that this thread has just made.
    pub fn now() -> Self {
        let at = Instant::now();
        Self { at, times: (*IS_ON && app::is_recording()).then(thread_times) }
    }

    /// Sends it as a frame of `stream`.
    pub fn send(&self, stream: &str) {
        let Some((times, outbox)) = self.times.zip(sender::outbox()) else {
            return app::frame_of(stream, Frame::presented_at(self.at));
        };
        #[cfg(target_os = "linux")]
        crate::overdue::presented(self.at, || IS_IN_CALL.with(|flag| flag.as_ptr() as u64));
        outbox.push(Message::SplitFrame {
            stream: wire::name(stream),
            at: outbox.time_of(self.at),
            times,
        });
    }
}

fn thread_times() -> ThreadTimes {
    let mut clocks = CLOCKS.get().unwrap_or_else(start_clocks);
    // A thread that kept its core has not waited for one.
    if clocks.cpu.take_has_left_core() {
        let core_wait_ns =
            SCHEDSTAT.try_with(|file| os::core_wait_ns(file.try_borrow().ok()?.as_ref()?));
        clocks.times.core_wait_ns = core_wait_ns.ok().flatten();
    }
    CLOCKS.set(Some(clocks));
    clocks.times
}

#[cold]
fn start_clocks() -> Clocks {
    static THREADS: AtomicU32 = AtomicU32::new(0);
    if cfg!(target_os = "linux") {
        _ = SCHEDSTAT.try_with(|file| file.replace(File::open("/proc/thread-self/schedstat").ok()));
    }
    let times = ThreadTimes { thread: THREADS.fetch_add(1, Relaxed), ..ThreadTimes::default() };
    Clocks { times, cpu: ThreadClock::new(Instant::now(), cpu_time()) }
}
