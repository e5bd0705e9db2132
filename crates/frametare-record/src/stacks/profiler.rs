//! `--profile`: samples each thread of one process about 200 times for each second that it runs.

mod kernel;
mod stopping;

use std::{
    collections::HashMap,
    os::fd::BorrowedFd,
    sync::{Arc, mpsc::Sender},
    time::Duration,
};

use frametare_core::{AppThread, ThreadSample};

use self::{
    kernel::{KernelProfiler, SHORT_LIVED},
    stopping::StoppingProfiler,
};
use super::{
    code::{Code, RawStack},
    names::Job,
    sampler::Obstacle,
    thread::Thread,
};
use crate::link::Clock;

/// Not quite 200 Hz, so that it does not keep step with frames.
const PERIOD: Duration = Duration::from_micros(5179);
/// Samples are handed over together, and threads' names are read again, this often.
const BATCH_TIME: Duration = Duration::from_millis(200);
/// An app in which so many threads end within a batch makes them for single jobs.
const MANY_EXITS: u64 = 3;
/// A profile that has lost more of its samples gets a warning.
const MAX_LOST_SHARE: f64 = 0.01;

pub struct Profiler {
    /// Any of the process's.
    thread: Thread,
    clock: Clock,
    method: Method,
    threads: HashMap<u32, Arc<AppThread>>,
    /// Those of the batch before, for a thread that has ended since.
    earlier_threads: HashMap<u32, Arc<AppThread>>,
    batch: Vec<(ThreadSample, RawStack)>,
    batch_due: Duration,
    sample_count: u64,
    has_many_exits: bool,
    has_new_buffers: bool,
}

enum Method {
    Kernel(KernelProfiler),
    Stopping(StoppingProfiler),
}

impl Profiler {
    pub fn start(thread: &Thread, code: &Code, clock: Clock) -> Self {
        let method = match KernelProfiler::start(thread, PERIOD, code.is_interpreted()) {
            Ok(kernel) => Method::Kernel(kernel),
            Err(_) => Method::Stopping(StoppingProfiler::new(PERIOD, clock.now())),
        };
        Self {
            thread: thread.clone(),
            clock,
            method,
            threads: HashMap::new(),
            earlier_threads: HashMap::new(),
            batch: Vec::new(),
            batch_due: clock.now() + BATCH_TIME,
            sample_count: 0,
            has_many_exits: false,
            has_new_buffers: true,
        }
    }

    /// Those that no call has returned yet. Each becomes readable when it has samples to take.
    pub fn new_buffers(&mut self) -> Vec<BorrowedFd<'_>> {
        let are_new = std::mem::take(&mut self.has_new_buffers);
        match &self.method {
            Method::Kernel(kernel) if are_new => kernel.buffers(),
            _ => Vec::new(),
        }
    }

    pub fn next_wake(&self) -> Duration {
        match &self.method {
            Method::Kernel(_) => self.batch_due,
            Method::Stopping(stopping) => stopping.next_look,
        }
    }

    /// Takes the samples that are ready or due.
    pub fn take(&mut self, code: &mut Code, jobs: &Sender<Job>) -> Result<(), Obstacle> {
        let Self { thread, clock, method, threads, earlier_threads, batch, .. } = self;
        let keep = |id: u32, at, weight, stack| {
            let sampled = threads.entry(id).or_insert_with(|| {
                let (pid, earlier) = (thread.pid(), earlier_threads.get(&id));
                let name = match id {
                    SHORT_LIVED => Some("short-lived threads".into()),
                    _ => thread.sibling(id).name().or_else(|| Some(earlier?.name.clone())),
                };
                let name = name.unwrap_or_else(|| frametare_core::thread_name(pid, id, None));
                AppThread { pid, id, name }.into()
            });
            batch.push((
                ThreadSample { thread: sampled.clone(), at, weight, stack: Vec::new() },
                stack,
            ));
        };
        let taken = match method {
            Method::Kernel(kernel) => {
                kernel.take(thread, *clock, code, keep);
                Ok(())
            }
            Method::Stopping(stopping) => stopping.look(thread, clock.now(), code, keep),
        };
        if self.clock.now() >= self.batch_due {
            self.hand_over(jobs);
            self.follow_short_lived_threads(code);
        }
        taken
    }

    fn follow_short_lived_threads(&mut self, code: &Code) {
        let Method::Kernel(kernel) = &mut self.method else { return };
        kernel.list_lasting_threads(&self.thread);
        let has_many_exits = std::mem::take(&mut kernel.exit_count) >= MANY_EXITS;
        // A pool that is shut down does that once.
        let had_many_exits = std::mem::replace(&mut self.has_many_exits, has_many_exits);
        if had_many_exits && has_many_exits && !kernel.is_dense() {
            let lost_count = kernel.lost_count;
            // The old buffers go first, since few may be locked at once.
            self.method = Method::Stopping(StoppingProfiler::new(PERIOD, self.clock.now()));
            if let Ok(mut dense) =
                KernelProfiler::start_densely(&self.thread, PERIOD, code.is_interpreted())
            {
                dense.lost_count = lost_count;
                self.method = Method::Kernel(dense);
                self.has_new_buffers = true;
            }
        }
    }

    fn hand_over(&mut self, jobs: &Sender<Job>) {
        self.batch_due = self.clock.now() + BATCH_TIME;
        if !self.batch.is_empty() {
            self.earlier_threads = std::mem::take(&mut self.threads);
            self.sample_count += self.batch.len() as u64;
            self.batch.sort_by_key(|(sample, _)| sample.at);
            _ = jobs.send(Job::Profile(std::mem::take(&mut self.batch)));
        }
    }

    /// Hands the last samples over, and returns a warning if many were lost.
    pub fn finish(mut self, code: &mut Code, jobs: &Sender<Job>) -> Option<String> {
        _ = self.take(code, jobs);
        self.hand_over(jobs);
        let (lost_count, reason) = match &self.method {
            Method::Kernel(kernel) => {
                (kernel.lost_count, "the recorder did not keep up. Record on a less busy machine")
            }
            Method::Stopping(stopping) => (
                stopping.missed_count,
                "a stop could have cut a thread's call short. Set kernel.perf_event_paranoid to 2",
            ),
        };
        let share = lost_count as f64 / (lost_count + self.sample_count) as f64;
        (share > MAX_LOST_SHARE && lost_count >= 10).then(|| {
            format!(
                "the profile of process {} lacks {:.0}% of its samples, so its functions' times may be wrong: {reason}",
                self.thread.pid(),
                100.0 * share
            )
        })
    }
}
