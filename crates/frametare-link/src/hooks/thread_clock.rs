//! A thread's CPU time, with few system calls.
//!
//! Reading that clock is a system call, and some apps make many waiting calls that return at once.
//! A thread cannot sleep and wake again in a few microseconds, so such a stretch counts as running.

use std::{
    mem,
    time::{Duration, Instant},
};

/// A stretch that is shorter than this counts as running. It bounds the error of each stretch.
const MIN_SLEEP: Duration = Duration::from_micros(20);

#[derive(Clone, Copy)]
pub(crate) struct ThreadClock {
    at: Instant,
    cpu_time: Duration,
}

impl ThreadClock {
    pub fn new(at: Instant, cpu_time: Duration) -> Self {
        Self { at, cpu_time }
    }

    /// The thread's CPU time at the last call.
    pub fn total(&self) -> Duration {
        self.cpu_time
    }

    /// The time since the last call.
    pub fn age(&self, now: Instant) -> Duration {
        now.saturating_duration_since(self.at)
    }

    /// Moves on to `now`, and returns the CPU time since the last call.
    #[inline]
    pub fn advance(&mut self, now: Instant, read_cpu_time: impl FnOnce() -> Duration) -> Duration {
        let elapsed = now.saturating_duration_since(mem::replace(&mut self.at, now));
        let cpu_time = if elapsed < MIN_SLEEP { self.cpu_time + elapsed } else { read_cpu_time() };
        cpu_time.saturating_sub(mem::replace(&mut self.cpu_time, cpu_time))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const US: Duration = Duration::from_micros(1);

    #[test]
    fn short_stretches_are_not_read_and_not_counted_twice() {
        let start = Instant::now();
        let mut clock = ThreadClock::new(start, 500 * US);
        for step in 1..=10 {
            assert_eq!(clock.advance(start + step * 19 * US, || panic!("it was read")), 19 * US);
        }
        assert_eq!(clock.advance(start + 1190 * US, || 1690 * US), 1000 * US);
    }

    #[test]
    fn a_sleep_is_not_running() {
        let start = Instant::now();
        let mut clock = ThreadClock::new(start, Duration::ZERO);
        assert_eq!(clock.advance(start + 25 * US, || 3 * US), 3 * US);
        assert_eq!(clock.advance(start + 26 * US, || panic!("it was read")), US);
    }
}
