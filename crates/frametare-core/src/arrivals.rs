//! The rate and the gaps of things that arrive one after another.

use std::time::Duration;

use crate::stats::{rate_hz, seconds};

#[derive(Clone, Debug, Default)]
pub(crate) struct Arrivals {
    count: u64,
    first: Option<Duration>,
    last: Option<Duration>,
    min_gap: Option<Duration>,
    max_gap: Option<Duration>,
}

impl Arrivals {
    pub fn push(&mut self, at: Duration) {
        self.count += 1;
        self.first.get_or_insert(at);
        if let Some(previous) = self.last.replace(at) {
            let gap = at.saturating_sub(previous);
            self.min_gap = Some(self.min_gap.map_or(gap, |shortest| shortest.min(gap)));
            self.max_gap = self.max_gap.max(Some(gap));
        }
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    fn span(&self) -> Option<Duration> {
        Some(self.last?.saturating_sub(self.first?))
    }

    pub fn span_s(&self) -> Option<f64> {
        self.span().map(seconds)
    }

    pub fn rate_hz(&self) -> Option<f64> {
        rate_hz(self.count as usize, self.span()?)
    }

    pub fn min_gap_s(&self) -> Option<f64> {
        self.min_gap.map(seconds)
    }

    pub fn max_gap_s(&self) -> Option<f64> {
        self.max_gap.map(seconds)
    }
}
