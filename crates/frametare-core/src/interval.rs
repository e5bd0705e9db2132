//! The two intervals of a recording. They are separate types so that one cannot stand for the other.

use std::{
    ops::{Range, RangeInclusive},
    time::Duration,
};

/// How often a value is published. Slot `n` runs from `n` intervals to `n + 1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublishInterval(Duration);

/// How often a source is polled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceInterval(pub Duration);

impl Default for PublishInterval {
    fn default() -> Self {
        Self(Duration::from_secs(1))
    }
}

impl PublishInterval {
    /// Returns `None` unless `interval` is from a millisecond to a day.
    pub fn new(interval: Duration) -> Option<Self> {
        (Duration::from_millis(1)..=Duration::from_secs(86_400))
            .contains(&interval)
            .then_some(Self(interval))
    }

    /// The length of a slot.
    pub fn get(self) -> Duration {
        self.0
    }

    /// How many whole slots have ended by `time`.
    pub fn slots_in(self, time: Duration) -> u64 {
        u64::try_from(time.as_nanos() / self.0.as_nanos()).unwrap_or(u64::MAX)
    }

    /// The slots that lie wholly in `span`.
    pub fn slots_within(self, span: &RangeInclusive<Duration>) -> Range<u64> {
        let first = self.slots_in(*span.start());
        first + u64::from(self.start_of(first) < *span.start())..self.slots_in(*span.end())
    }

    /// When `slot` starts, which is also how long that many slots last.
    pub fn start_of(self, slot: u64) -> Duration {
        Duration::from_nanos_u128(
            (self.0.as_nanos() * u128::from(slot)).min(Duration::MAX.as_nanos()),
        )
    }

    /// When `slot` ends, and its value is published.
    pub fn end_of(self, slot: u64) -> Duration {
        self.start_of(slot.saturating_add(1))
    }

    /// The maximum age of a sample when it is published: 2 s or two intervals, whichever is longer.
    pub(crate) fn max_age(self) -> Duration {
        2 * self.0.max(Duration::from_secs(1))
    }
}
