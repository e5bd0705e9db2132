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

use frametare_core::{FrameField, frame_field, stats::millis};
use serde::{Deserialize, Serialize};

use crate::{
    Frame, os, sender,
    thread_clock::ThreadClock,
    wire::{self, Message, ns},
};

static IS_ON: LazyLock<bool> = LazyLock::new(|| {
    os::thread_cpu_time().is_some() && env::var_os("FRAMETARE_SPLIT").is_none_or(|it| it != "off")
});

/// A thread's totals since its first present.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ThreadTimes {
    /// Tells the process's threads apart.
    pub thread: u32,
    pub running_ns: u64,
    pub gpu_wait_ns: u64,
    pub compilation_ns: u64,
    pub core_wait_ns: Option<u64>,
}

impl ThreadTimes {
    /// The values of a frame that took `time`, and began when the totals were `before`.
    pub fn values_since(&self, before: &Self, time: Duration) -> Vec<(FrameField, f64)> {
        if self.thread != before.thread {
            return Vec::new();
        }
        let grown = |now: u64, before| Duration::from_nanos(now.saturating_sub(before)).min(time);
        let gpu_wait = grown(self.gpu_wait_ns, before.gpu_wait_ns);
        let running = grown(self.running_ns, before.running_ns).min(time - gpu_wait);
        let compilation = grown(self.compilation_ns, before.compilation_ns);
        let core_wait = self.core_wait_ns.zip(before.core_wait_ns);
        let values = [
            (frame_field::CPU_TIME, Some(running)),
            (frame_field::GPU_WAIT, Some(gpu_wait)),
            (frame_field::BLOCKED, Some(time - gpu_wait - running)),
            (frame_field::CORE_WAIT, core_wait.map(|(now, before)| grown(now, before))),
            (frame_field::COMPILATION, Some(compilation).filter(|it| !it.is_zero())),
        ];
        values.into_iter().filter_map(|(field, time)| Some((field, millis(time?)))).collect()
    }
}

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
    let clocks = CLOCKS.get().filter(|_| !IS_IN_CALL.with(|it| it.load(Relaxed)))?;
    IS_IN_CALL.with(|it| it.store(true, Relaxed));
    Some(clocks)
}

fn leave(clocks: Clocks) {
    CLOCKS.set(Some(clocks));
    IS_IN_CALL.with(|it| it.store(false, Relaxed));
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
        Self { at, times: (*IS_ON && crate::is_recording()).then(thread_times) }
    }

    /// Sends it as a frame of `stream`.
    pub fn send(&self, stream: &str) {
        let Some((times, outbox)) = self.times.zip(sender::outbox()) else {
            return crate::frame_of(stream, Frame::presented_at(self.at));
        };
        #[cfg(target_os = "linux")]
        crate::overdue::presented(self.at, || IS_IN_CALL.with(|it| it.as_ptr() as u64));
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
