//! The clock that an app and its recorder share.

use std::time::Duration;

/// A recording's time. Unlike `Instant`, every process reads the same one, and it runs on while the
/// machine is suspended, so that the slots of a suspend are missing and not skipped.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    origin: Duration,
}

impl Clock {
    /// A clock that reads zero now.
    pub fn start() -> Self {
        Self { origin: crate::os::since_boot() }
    }

    /// The time since it was started.
    pub fn now(self) -> Duration {
        self.time_of(crate::os::since_boot())
    }

    /// When it read zero, as the time since the machine started.
    pub fn origin(self) -> Duration {
        self.origin
    }

    /// A clock that read zero when this one read `time`.
    pub fn starting_at(self, time: Duration) -> Self {
        Self { origin: self.origin + time }
    }

    pub(crate) fn time_of(self, since_boot: Duration) -> Duration {
        since_boot.saturating_sub(self.origin)
    }
}
