//! Samples the running threads of a process by stopping each for a moment, where the kernel may not sample them.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use crate::{
    link::{Schedstat, SchedulerTimes},
    stacks::{
        code::{Code, RawStack},
        sampler::{Obstacle, ThreadSampler},
        thread::Thread,
    },
};

/// The threads are listed again, and what is known of their waits is forgotten, after so many looks.
const LOOKS_PER_LISTING: u32 = 40;
/// A recorder that was held up for longer has not seen that time.
const MAX_PERIODS_PER_LOOK: u32 = 4;

/// A thread that had waited this long for a core before the look was only ready to run.
const MIN_CORE_WAIT: Duration = Duration::from_micros(100);
/// Both sums of a [`Watched`] get this time added, so that a few samples do not set their ratio.
const START_S: f64 = 0.03;
/// Each listing keeps this share of those sums.
const KEPT_SHARE: f64 = 0.95;

pub struct StoppingProfiler {
    period: Duration,
    last_look: Duration,
    pub next_look: Duration,
    looks: u32,
    threads: HashMap<u32, Watched>,
    /// The looks at a running thread that gave no sample.
    pub missed_count: u64,
}

struct Watched {
    sampler: ThreadSampler,
    schedstat: Schedstat,
    at_listing: SchedulerTimes,
    /// The time for which it has lately run, and that which its samples stood for. Stops and a busy host add to the second.
    ran_s: f64,
    sampled_s: f64,
    newly_sampled: Duration,
}

impl StoppingProfiler {
    pub fn new(period: Duration, now: Duration) -> Self {
        Self {
            period,
            last_look: now,
            next_look: now,
            looks: 0,
            threads: HashMap::new(),
            missed_count: 0,
        }
    }

    /// If a look is due, gives `keep` each running thread's id, the time, its weight and its stack.
    pub fn look(
        &mut self,
        thread: &Thread,
        now: Duration,
        code: &mut Code,
        mut keep: impl FnMut(u32, Duration, Duration, RawStack),
    ) -> Result<(), Obstacle> {
        if now < self.next_look {
            return Ok(());
        }
        let elapsed = now.saturating_sub(std::mem::replace(&mut self.last_look, now));
        let elapsed = elapsed.min(self.period * MAX_PERIODS_PER_LOOK);
        self.next_look = (self.next_look + self.period).max(now + self.period / 2);
        if self.looks.is_multiple_of(LOOKS_PER_LISTING) {
            self.list(thread);
        }
        self.looks = self.looks.wrapping_add(1);
        for (id, watched) in
            self.threads.iter_mut().filter(|(_, one)| one.sampler.thread.is_running())
        {
            let (start, before) = (Instant::now(), watched.schedstat.read().unwrap_or_default());
            match watched.sampler.look(elapsed, Instant::now(), code) {
                Ok(Some(look)) if look.blocked.is_none() => {
                    // It has needed a core to stop on, so its total has all of its last wait.
                    let waited_ns = watched
                        .schedstat
                        .read()
                        .unwrap_or(before)
                        .core_wait_ns
                        .saturating_sub(before.core_wait_ns);
                    if Duration::from_nanos(waited_ns) < start.elapsed() + MIN_CORE_WAIT {
                        keep(*id, now, watched.calibrated(look.weight), look.stack);
                    }
                }
                Ok(None) if watched.sampler.thread.is_running() => self.missed_count += 1,
                Ok(_) | Err(Obstacle::Gone) => {}
                Err(obstacle) => return Err(obstacle),
            }
        }
        Ok(())
    }

    fn list(&mut self, thread: &Thread) {
        self.threads.retain(|_, watched| {
            let Some(times) = watched.schedstat.read() else { return false };
            let ran_ns = times
                .running_ns
                .saturating_sub(std::mem::replace(&mut watched.at_listing, times).running_ns);
            watched.ran_s = KEPT_SHARE * (watched.ran_s + ran_ns as f64 / 1e9);
            watched.sampled_s = KEPT_SHARE
                * (watched.sampled_s + std::mem::take(&mut watched.newly_sampled).as_secs_f64());
            watched.sampler.forget_waits();
            true
        });
        for id in thread.all_ids() {
            if !self.threads.contains_key(&id)
                && let Some(schedstat) = Schedstat::open(thread.pid(), id)
            {
                let sampler = ThreadSampler::stopping(thread.sibling(id));
                let at_listing = schedstat.read().unwrap_or_default();
                let (ran_s, sampled_s, newly_sampled) = (0.0, 0.0, Duration::ZERO);
                self.threads.insert(
                    id,
                    Watched { sampler, schedstat, at_listing, ran_s, sampled_s, newly_sampled },
                );
            }
        }
    }
}

impl Watched {
    fn calibrated(&mut self, weight: Duration) -> Duration {
        self.newly_sampled += weight;
        weight.mul_f64((self.ran_s + START_S) / (self.sampled_s + START_S))
    }
}
