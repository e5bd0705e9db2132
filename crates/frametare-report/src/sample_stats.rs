//! The figures of a sampled log's metric from all its rows. One value a slot would hide a dip.

use std::collections::BTreeMap;

use frametare_core::{Metric, MetricStats, stats::rank};

/// Values that differ only in these low bits, by under 0.01%, share one counter. So memory is bounded.
const IGNORED_BITS: u32 = 38;
const MAX_COUNTERS: usize = 1 << 18;

pub(crate) struct SampleStats {
    range: std::ops::RangeInclusive<f64>,
    count: u64,
    sum: f64,
    min: f64,
    max: f64,
    last: f64,
    /// How many values are near each of some.
    counters: BTreeMap<u64, (f64, u64)>,
}

impl SampleStats {
    pub fn new(metric: &Metric) -> Self {
        Self {
            range: metric.min.max(0.0)..=metric.max,
            count: 0,
            sum: 0.0,
            min: f64::INFINITY,
            max: 0.0,
            last: 0.0,
            counters: BTreeMap::new(),
        }
    }

    pub fn push(&mut self, value: f64) {
        if !self.range.contains(&value) {
            return;
        }
        self.count += 1;
        self.sum += value;
        (self.min, self.max, self.last) = (self.min.min(value), self.max.max(value), value);
        if self.counters.len() < MAX_COUNTERS {
            self.counters.entry(value.abs().to_bits() >> IGNORED_BITS).or_insert((value, 0)).1 += 1;
        }
    }

    /// Puts its figures in the place of those from the slots.
    pub fn refine(&self, stats: &mut MetricStats) {
        if self.count == 0 {
            return;
        }
        let mut left = rank(self.count as usize, 50) as u64;
        let median = self.counters.values().find(|(_, count)| {
            left = left.saturating_sub(*count);
            left == 0
        });
        stats.median =
            median.filter(|_| self.counters.len() < MAX_COUNTERS).map(|(value, _)| *value);
        stats.mean = Some(self.sum / self.count as f64);
        (stats.min, stats.max, stats.last) = (Some(self.min), Some(self.max), Some(self.last));
    }
}
