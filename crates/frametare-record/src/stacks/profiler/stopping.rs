//! Samples the running threads of a process by stopping each for a moment, where the kernel may not sample them.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use crate::{
    link::Schedstat,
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
    /// How much of its wait for a core has been taken off samples.
    counted_wait_ns: u64,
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
            match watched.sampler.look(elapsed, Instant::now(), code) {
                Ok(Some(look)) if look.blocked.is_none() => {
                    let weight = watched.less_core_wait(look.weight);
                    if !weight.is_zero() {
                        keep(*id, now, weight, look.stack);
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
        let max_uncounted_ns = (self.period * MAX_PERIODS_PER_LOOK).as_nanos() as u64;
        self.threads.retain(|_, watched| {
            let Some(times) = watched.schedstat.read() else { return false };
            // An older wait was in work that gave no sample.
            watched.counted_wait_ns =
                watched.counted_wait_ns.max(times.core_wait_ns.saturating_sub(max_uncounted_ns));
            watched.sampler.forget_waits();
            true
        });
        for id in thread.all_ids() {
            if !self.threads.contains_key(&id)
                && let Some(schedstat) = Schedstat::open(thread.pid(), id)
            {
                let sampler = ThreadSampler::stopping(thread.sibling(id));
                let counted_wait_ns = schedstat.read().unwrap_or_default().core_wait_ns;
                self.threads.insert(id, Watched { sampler, schedstat, counted_wait_ns });
            }
        }
    }
}

impl Watched {
    /// A thread that is ready looks like one that runs. It has just had a core to stop on, so its total is up to date.
    fn less_core_wait(&mut self, weight: Duration) -> Duration {
        let total_ns = self.schedstat.read().unwrap_or_default().core_wait_ns;
        let waited =
            Duration::from_nanos(total_ns.saturating_sub(self.counted_wait_ns)).min(weight);
        self.counted_wait_ns += waited.as_nanos() as u64;
        weight - waited
    }
}
