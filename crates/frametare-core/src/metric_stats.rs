//! The figures of a metric over a span of time.

use std::ops::Range;

use serde::Serialize;

use crate::{
    PublishInterval, Published, Sample,
    arrivals::Arrivals,
    stats::{mean, median, seconds},
};

/// The figures of a metric, in its unit. One that cannot be known is `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MetricStats {
    /// The slots that lie wholly in the span.
    pub slots: u64,
    /// The slots in the span that have a value.
    pub valid: u64,
    /// The mean of those values.
    pub mean: Option<f64>,
    /// The median value, by nearest rank.
    pub median: Option<f64>,
    /// The least value.
    pub min: Option<f64>,
    /// The greatest value.
    pub max: Option<f64>,
    /// The latest value.
    pub last: Option<f64>,
    /// The longest time between values, on the slots' grid. Missing slots at either end count.
    pub max_gap_s: Option<f64>,
    /// The rate at which raw samples arrived.
    pub source_hz: Option<f64>,
    /// The longest time between the arrivals of raw samples.
    pub max_arrival_gap_s: Option<f64>,
    /// The least-squares slope of the values.
    pub growth_per_min: Option<f64>,
}

/// Computes [`MetricStats`] from one row at a time. It keeps 8 bytes for each slot with a value.
#[derive(Clone, Debug, Default)]
pub struct MetricAccumulator {
    /// The runs of slots that have values, in order.
    valid_runs: Vec<Range<u64>>,
    values: Vec<f64>,
    arrivals: Arrivals,
}

impl MetricAccumulator {
    /// Adds the outcome of the metric's next slot.
    pub fn push_published(&mut self, published: &Published) {
        if let Ok(value) = published.value {
            self.push_value(published.slot, value);
        }
    }

    fn push_value(&mut self, slot: u64, value: f64) {
        let Some(end) = slot.checked_add(1) else { return };
        match self.valid_runs.last_mut() {
            Some(run) if run.end == slot => run.end = end,
            _ => self.valid_runs.push(slot..end),
        }
        self.values.push(value);
    }

    /// Adds a raw sample that arrived within the span.
    pub fn push_sample(&mut self, sample: &Sample) {
        self.arrivals.push(sample.arrived);
    }

    /// Each slot among `slots` that has a value, with that value.
    fn valid(&self, slots: &Range<u64>) -> impl Iterator<Item = (u64, f64)> + Clone {
        let all = self.valid_runs.iter().cloned().flatten().zip(self.values.iter().copied());
        all.filter(|(slot, _)| slots.contains(slot))
    }

    /// The same values, but for those of the slots that `is_left_out`.
    pub fn without(&self, is_left_out: impl Fn(u64) -> bool) -> Self {
        let mut kept = Self { arrivals: self.arrivals.clone(), ..Self::default() };
        for (slot, value) in self.valid(&(0..u64::MAX)).filter(|(slot, _)| !is_left_out(*slot)) {
            kept.push_value(slot, value);
        }
        kept
    }

    /// The runs of `slots` that have no value.
    pub fn missing_runs(&self, slots: Range<u64>) -> Vec<Range<u64>> {
        let mut next = slots.start;
        let ends = self.valid(&slots).map(|(slot, _)| slot).chain([slots.end]);
        let runs = ends.map(|slot| std::mem::replace(&mut next, slot.saturating_add(1))..slot);
        runs.filter(|run| !run.is_empty()).collect()
    }

    /// The figures of `slots`. Those about arrivals are of all samples that were added.
    pub fn stats(&self, interval: PublishInterval, slots: Range<u64>) -> MetricStats {
        let mut values: Vec<f64> = self.valid(&slots).map(|(_, value)| value).collect();
        let last = values.last().copied();
        // The mean is summed in rising order, which loses the least precision.
        values.sort_unstable_by(f64::total_cmp);
        // Measured from value to value, as if the slots just outside the span had values.
        let missing = self.missing_runs(slots.clone()).into_iter();
        let gap_slots = missing.map(|run| run.end - run.start).max().unwrap_or(0).saturating_add(1);
        MetricStats {
            slots: slots.end.saturating_sub(slots.start),
            valid: values.len() as u64,
            mean: mean(values.iter().copied()),
            min: values.first().copied(),
            max: values.last().copied(),
            median: median(&mut values),
            last,
            max_gap_s: last.map(|_| seconds(interval.start_of(gap_slots))),
            source_hz: self.arrivals.rate_hz(),
            max_arrival_gap_s: self.arrivals.max_gap_s(),
            growth_per_min: slope_per_slot(self.valid(&slots))
                .map(|slope| slope * 60.0 / interval.get().as_secs_f64()),
        }
    }
}

fn slope_per_slot(points: impl Iterator<Item = (u64, f64)> + Clone) -> Option<f64> {
    let mean_slot = mean(points.clone().map(|(slot, _)| slot as f64))?;
    let mean_value = mean(points.clone().map(|(_, value)| value))?;
    let (mut covariance, mut variance) = (0.0, 0.0);
    for (slot, value) in points {
        let offset = slot as f64 - mean_slot;
        covariance += offset * (value - mean_value);
        variance += offset * offset;
    }
    (variance > 0.0).then(|| covariance / variance)
}
