//! The clock that an app and its recorder share.

use std::time::Duration;

use frametare_link::protocol::{AppTime, since_boot};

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
        Self { origin: since_boot() }
    }

    /// The time since the clock read zero.
    pub fn now(self) -> Duration {
        self.time_of(since_boot())
    }

    pub(crate) fn since_boot_of(self, time: Duration) -> Duration {
        self.origin + time
    }

    pub(crate) fn time_of(self, since_boot: Duration) -> Duration {
        since_boot.saturating_sub(self.origin)
    }
}

/// `None` if `later` is the earlier one.
pub(super) fn time_between(earlier: AppTime, later: AppTime) -> Option<Duration> {
    Some(Duration::from_nanos(later.checked_sub(earlier)?.try_into().ok()?))
}
