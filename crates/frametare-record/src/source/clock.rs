//! The clock that a recording runs on.

use std::{sync::Arc, thread, time::Duration};

/// A monotonic clock that a thread can wait on. Tests give one that they control.
pub trait Clock: Send + Sync {
    /// The time since any fixed moment.
    fn now(&self) -> Duration;

    /// Blocks like [`std::thread::park_timeout`]: for `timeout` at most, or until the thread is unparked.
    fn park(&self, timeout: Duration);
}

/// The time since boot. It runs on while the machine is suspended, so those slots are missing and not skipped.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Duration {
        frametare_link::protocol::since_boot()
    }

    fn park(&self, timeout: Duration) {
        thread::park_timeout(timeout);
    }
}

/// A recording's time: a clock, counted from the moment when the source became ready.
#[derive(Clone)]
pub struct Timeline {
    clock: Arc<dyn Clock>,
    zero: Duration,
}

impl Timeline {
    /// A timeline that reads zero now.
    pub fn starting_now(clock: Arc<dyn Clock>) -> Self {
        Self { zero: clock.now(), clock }
    }

    /// A timeline that read zero when this one read `time`.
    pub fn starting_at(&self, time: Duration) -> Self {
        Self { clock: self.clock.clone(), zero: self.zero + time }
    }

    /// The time since zero.
    pub fn now(&self) -> Duration {
        self.clock.now().saturating_sub(self.zero)
    }

    /// Blocks until `time` at most, or until the thread is unparked.
    pub fn park_until(&self, time: Duration) {
        self.clock.park(time.saturating_sub(self.now()));
    }
}
