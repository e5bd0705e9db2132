//! The clock that an app and its recorder share.

use std::time::Duration;

/// A recording's clock. Unlike `Instant`, it is the same in every process, and it keeps running
/// while the machine is suspended, so that slots during a suspend are recorded as missing instead
/// of skipped.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    origin: Duration,
}

impl Clock {
    /// A clock that reads zero now.
    pub fn start() -> Self {
        Self { origin: crate::os::since_boot() }
    }

    /// The time since the clock read zero.
    pub fn now(self) -> Duration {
        self.time_of(crate::os::since_boot())
    }

    /// When the clock read zero, as the time since boot.
    pub fn origin(self) -> Duration {
        self.origin
    }

    /// A clock that read zero when this one read `time`.
    ///
    /// # Panics
    ///
    /// If the new origin overflows a `Duration`.
    pub fn starting_at(self, time: Duration) -> Self {
        Self { origin: self.origin + time }
    }

    pub(crate) fn time_of(self, since_boot: Duration) -> Duration {
        since_boot.saturating_sub(self.origin)
    }
}
