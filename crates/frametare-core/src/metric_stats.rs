//! The figures of a metric over a span of time.

use std::{ops::RangeInclusive, time::Duration};

use serde::Serialize;

use crate::{
    PublishInterval, Series,
    stats::{mean, rank, rate_hz, seconds},
};

/// The figures of a metric, in its unit. One that cannot be known is `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MetricStats {
    /// The slots that lie wholly in the span.
    pub slots: u64,
    /// Those of them that have a value.
    pub valid: u64,
    /// The mean of those values.
    pub mean: Option<f64>,
    /// Their median, by nearest rank.
    pub median: Option<f64>,
    /// The least.
    pub min: Option<f64>,
    /// The greatest.
    pub max: Option<f64>,
    /// The latest.
    pub last: Option<f64>,
    /// The longest time between values, on the slots' grid. Missing slots at either end count.
    pub max_gap_s: Option<f64>,
    /// The rate at which raw samples arrived.
    pub source_hz: Option<f64>,
    /// The longest time between their arrivals.
    pub max_arrival_gap_s: Option<f64>,
    /// The least-squares slope of the values.
    pub growth_per_min: Option<f64>,
}

impl MetricStats {
    /// The figures of `series` within `span`. Slots past the end of its recording are missing.
    pub fn of(series: &Series, interval: PublishInterval, span: &RangeInclusive<Duration>) -> Self {
        let slots = interval.slots_within(span);
        let valid: Vec<(u64, f64)> = (series.published.iter())
            .filter(|published| slots.contains(&published.slot))
            .filter_map(|published| Some((published.slot, published.value.ok()?)))
            .collect();
        let mut values: Vec<f64> = valid.iter().map(|(_, value)| *value).collect();
        values.sort_unstable_by(f64::total_cmp);

        // As if the slots just outside the span had values.
        let edges: Vec<u64> = [slots.start]
            .into_iter()
            .chain(valid.iter().map(|(slot, _)| slot + 1))
            .chain([slots.end.saturating_add(1)])
            .collect();
        let widest_gap = edges
            .array_windows()
            .map(|[from, to]| to.saturating_sub(*from))
            .max()
            .filter(|_| !valid.is_empty());
        let arrivals: Vec<Duration> = series
            .samples
            .iter()
            .map(|(_, sample)| sample.arrived)
            .filter(|at| span.contains(at))
            .collect();
        let arrival_span =
            arrivals.first().zip(arrivals.last()).map(|(first, last)| last.saturating_sub(*first));

        Self {
            slots: slots.end.saturating_sub(slots.start),
            valid: valid.len() as u64,
            mean: mean(values.iter().copied()),
            median: values.get(rank(values.len(), 50) - 1).copied(),
            min: values.first().copied(),
            max: values.last().copied(),
            last: valid.last().map(|(_, value)| *value),
            max_gap_s: widest_gap.map(|gap| seconds(interval.start_of(gap))),
            source_hz: arrival_span.and_then(|span| rate_hz(arrivals.len(), span)),
            max_arrival_gap_s: arrivals
                .array_windows()
                .map(|[from, to]| to.saturating_sub(*from))
                .max()
                .map(seconds),
            growth_per_min: slope_per_slot(&valid)
                .map(|slope| slope * 60.0 / interval.get().as_secs_f64()),
        }
    }
}

fn slope_per_slot(points: &[(u64, f64)]) -> Option<f64> {
    let mean_slot = mean(points.iter().map(|(slot, _)| *slot as f64))?;
    let mean_value = mean(points.iter().map(|(_, value)| *value))?;
    let (covariance, variance) =
        points.iter().fold((0.0, 0.0), |(covariance, variance), (slot, value)| {
            let across = *slot as f64 - mean_slot;
            (covariance + across * (value - mean_value), variance + across * across)
        });
    (variance > 0.0).then(|| covariance / variance)
}
