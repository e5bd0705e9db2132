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
    /// Of the time in which it was lately ready to run, the share in which it had a core.
    core_share: f64,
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
            let weight = elapsed.mul_f64(watched.core_share);
            match watched.sampler.look(weight, Instant::now(), code) {
                Ok(Some(look)) if look.blocked.is_none() => {
                    keep(*id, now, look.weight, look.stack);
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
            let Some(now) = watched.schedstat.read() else { return false };
            let before = std::mem::replace(&mut watched.at_listing, now);
            let running_ns = now.running_ns.saturating_sub(before.running_ns) as f64;
            let waited_ns = now.core_wait_ns.saturating_sub(before.core_wait_ns) as f64;
            if running_ns > 0.0 {
                watched.core_share = running_ns / (running_ns + waited_ns);
            }
            watched.sampler.forget_waits();
            true
        });
        for id in thread.all_ids() {
            if !self.threads.contains_key(&id)
                && let Some(schedstat) = Schedstat::open(thread.pid(), id)
            {
                let (sampler, at_listing) = (
                    ThreadSampler::stopping(thread.sibling(id)),
                    schedstat.read().unwrap_or_default(),
                );
                self.threads
                    .insert(id, Watched { sampler, schedstat, at_listing, core_share: 1.0 });
            }
        }
    }
}
