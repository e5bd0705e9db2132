//! Limits the time that goes into walks of page tables.

use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

/// In the long run, walks take this share of one core at most.
const SHARE: f64 = 0.005;
/// What can be saved up, so that a burst of changes after a quiet time is followed at once.
const MAX_SAVED_S: f64 = 0.05;

pub(super) struct Budget {
    /// Negative after a walk that cost more than was saved.
    saved_s: f64,
    updated_at: Option<Instant>,
}

impl Budget {
    pub fn new() -> Self {
        Self { saved_s: MAX_SAVED_S, updated_at: None }
    }

    /// Runs `walk`, unless earlier walks are still being paid for.
    pub fn spend<T>(&mut self, now: Instant, walk: impl FnOnce() -> T) -> Option<T> {
        if !self.has_time(now) {
            return None;
        }
        // Not the wall clock: on a busy machine, waiting for a core would use the budget up.
        let before = thread_cpu_time();
        let result = walk();
        self.saved_s -= thread_cpu_time().saturating_sub(before).as_secs_f64();
        Some(result)
    }

    fn has_time(&mut self, now: Instant) -> bool {
        let elapsed = self.updated_at.replace(now).map_or(Duration::ZERO, |then| now - then);
        self.saved_s = MAX_SAVED_S.min(self.saved_s + SHARE * elapsed.as_secs_f64());
        self.saved_s > 0.0
    }
}

fn thread_cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_costly_walk_is_paid_for_before_the_next_however_long_it_was_quiet() {
        let (mut budget, start) = (Budget::new(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        let work = || {
            let before = thread_cpu_time();
            while thread_cpu_time() - before < Duration::from_millis(100) {}
        };
        assert!(budget.spend(at(0), || ()).is_some());
        assert!(budget.spend(at(1000), work).is_some());
        assert!(budget.spend(at(1009), || ()).is_none());
        assert!(budget.spend(at(1100), || ()).is_some());
    }
}
