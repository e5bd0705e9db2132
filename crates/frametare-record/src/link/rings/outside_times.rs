//! The parts of each frame that are read from outside the app: its wait for a core, and the work of the driver's threads.
//!
//! Linux gives each thread's totals, which are read with the ring.

use std::collections::HashMap;

use frametare_link::protocol::{AppTime, Message, ThreadTimes};

use super::{
    driver_threads::{DriverThreads, DriverTimes},
    shares::{FrameTimes, Shares},
};
use crate::link::{process, schedstat::Schedstat};

/// Each holds a file open. Past this many, the one that presented least recently gives way.
const MAX_THREADS: usize = 8;
/// A frame in which the thread waited this much longer than in the one before may have waited for a new thread of the driver.
const MIN_SUSPICIOUS_WAIT_NS: f64 = 6e6;

pub(super) struct OutsideTimes {
    pid: Option<u32>,
    /// By their ids in the app.
    threads: HashMap<u32, Thread>,
    driver: DriverThreads,
}

struct Thread {
    schedstat: Option<Schedstat>,
    last_frame: (AppTime, ThreadTimes),
    last_gpu_wait_ns: u64,
    core_wait: SharedTotal,
    driver_busy: SharedTotal,
    drawing: SharedTotal,
}

#[derive(Default)]
struct SharedTotal {
    read_ns: Option<u64>,
    /// The sum of what frames have been given.
    given_ns: f64,
    shares: Shares,
}

impl OutsideTimes {
    pub fn new(pid: Option<u32>) -> Self {
        Self { pid, threads: HashMap::new(), driver: DriverThreads::new(pid) }
    }

    /// Sets the `core_wait_ns`, `driver_busy_ns` and `drawing_ns` of each frame. `now` is on the app's clock.
    pub fn fill_in(&mut self, messages: &mut [Message], now: AppTime) {
        let mut frames = HashMap::<u32, Vec<(AppTime, &mut ThreadTimes)>>::new();
        for message in messages {
            if let Message::SplitFrame { at, times, .. } = message {
                (times.core_wait_ns, times.driver_busy_ns, times.drawing_ns) = (None, None, None);
                frames.entry(times.thread).or_default().push((*at, times));
            }
        }
        let has_long_wait = frames.iter().any(|(id, frames)| {
            self.threads.get(id).is_none_or(|thread| thread.has_long_wait(frames))
        });
        let driver = self.driver.read(has_long_wait);
        for (id, thread) in &mut self.threads {
            thread.fill_in(&mut frames.remove(id).unwrap_or_default(), driver, now);
        }
        for (id, mut frames) in frames.into_iter().take(MAX_THREADS) {
            let Some((at, times)) = frames.pop() else { continue };
            times.core_wait_ns = self.add(id, (at, *times), driver).then_some(0);
            (times.driver_busy_ns, times.drawing_ns) = driver.map(|_| (0, 0)).unzip();
        }
    }

    /// Returns whether the thread can be read.
    fn add(
        &mut self,
        id: u32,
        last_frame: (AppTime, ThreadTimes),
        driver: Option<DriverTimes>,
    ) -> bool {
        let oldest = self.threads.iter().min_by_key(|(_, thread)| thread.last_frame.0);
        if let Some((&oldest, _)) = oldest.filter(|_| self.threads.len() >= MAX_THREADS) {
            self.threads.remove(&oldest);
        }
        let schedstat =
            self.pid.and_then(|pid| Schedstat::open(pid, process::own_thread_of(pid, id)?));
        let waited_ns = schedstat.as_ref().and_then(Schedstat::read).map(|read| read.core_wait_ns);
        let (busy_ns, drawing_ns) = driver.map(|times| (times.busy_ns, times.drawing_ns)).unzip();
        let [core_wait, driver_busy, drawing] = [waited_ns, busy_ns, drawing_ns]
            .map(|read_ns| SharedTotal { read_ns, ..SharedTotal::default() });
        self.threads.insert(
            id,
            Thread { schedstat, last_frame, last_gpu_wait_ns: 0, core_wait, driver_busy, drawing },
        );
        waited_ns.is_some()
    }
}

impl Thread {
    fn has_long_wait(&self, frames: &[(AppTime, &mut ThreadTimes)]) -> bool {
        let (mut total_ns, mut last_ns) = (self.last_frame.1.gpu_wait_ns, self.last_gpu_wait_ns);
        frames.iter().any(|(_, times)| {
            let wait_ns = times
                .gpu_wait_ns
                .saturating_sub(std::mem::replace(&mut total_ns, times.gpu_wait_ns));
            wait_ns.saturating_sub(std::mem::replace(&mut last_ns, wait_ns)) as f64
                > MIN_SUSPICIOUS_WAIT_NS
        })
    }

    fn fill_in(
        &mut self,
        frames: &mut [(AppTime, &mut ThreadTimes)],
        driver: Option<DriverTimes>,
        now: AppTime,
    ) {
        let measured = Vec::from_iter(frames.iter().map(|(at, times)| {
            let (then, before) = std::mem::replace(&mut self.last_frame, (*at, **times));
            self.last_gpu_wait_ns = times.gpu_wait_ns.saturating_sub(before.gpu_wait_ns);
            let time_ns = at.saturating_sub(then).max(0) as f64;
            let running_ns = times.running_ns.saturating_sub(before.running_ns) as f64;
            FrameTimes { time_ns, off_core_ns: (time_ns - running_ns).max(0.0) }
        }));
        let unfinished_ns = now.saturating_sub(self.last_frame.0) as f64;
        let waited_ns =
            self.schedstat.as_ref().and_then(Schedstat::read).map(|read| read.core_wait_ns);
        let totals = self.core_wait.totals(waited_ns, &measured, unfinished_ns);
        frames.iter_mut().zip(totals).for_each(|((_, times), ns)| times.core_wait_ns = Some(ns));
        let totals =
            self.driver_busy.totals(driver.map(|times| times.busy_ns), &measured, unfinished_ns);
        frames.iter_mut().zip(totals).for_each(|((_, times), ns)| times.driver_busy_ns = Some(ns));
        let totals =
            self.drawing.totals(driver.map(|times| times.drawing_ns), &measured, unfinished_ns);
        frames.iter_mut().zip(totals).for_each(|((_, times), ns)| times.drawing_ns = Some(ns));
    }
}

impl SharedTotal {
    /// The total at the end of each frame. There are none unless this reading and the last have a value.
    fn totals(
        &mut self,
        read_ns: Option<u64>,
        frames: &[FrameTimes],
        unfinished_ns: f64,
    ) -> Vec<u64> {
        let before_ns = std::mem::replace(&mut self.read_ns, read_ns);
        let Some((read_ns, before_ns)) = read_ns.zip(before_ns) else { return Vec::new() };
        let shares =
            self.shares.share(read_ns.saturating_sub(before_ns) as f64, frames, unfinished_ns);
        let totals = shares.into_iter().map(|share_ns| {
            self.given_ns += share_ns;
            self.given_ns as u64
        });
        totals.collect()
    }
}
