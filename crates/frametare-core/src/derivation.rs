//! Derives published values again from the raw samples, and compares them with the stored ones.

use std::{collections::VecDeque, fmt, time::Duration};

use crate::{Metric, PublishInterval, Published, Row, Sample, publisher::Publisher};

/// A metric whose stored values do not follow from its samples.
#[derive(Clone, Debug, PartialEq)]
pub struct Mismatch {
    /// The metric's name.
    pub metric: String,
    /// The first slot that differs.
    pub slot: u64,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} differs from its raw samples at slot {}", self.metric, self.slot)
    }
}

/// Checks every metric of a recording, from a scan of its samples and published slots.
#[derive(Debug)]
pub struct DerivationCheck {
    interval: PublishInterval,
    metrics: Vec<(String, MetricCheck)>,
}

impl DerivationCheck {
    /// A check of a recording with slots of this length.
    pub fn new(interval: PublishInterval) -> Self {
        Self { interval, metrics: Vec::new() }
    }

    /// Takes the scan's next row.
    pub fn push(&mut self, row: &Row) {
        match row {
            Row::Metric(_, metric) => self
                .metrics
                .push((metric.name.to_string(), MetricCheck::new(metric, self.interval))),
            Row::Sample(number, id, sample) => {
                if let Some((_, check)) = self.metrics.get_mut(*number) {
                    check.push_sample(*id, *sample);
                }
            }
            Row::Published(number, published) => {
                if let Some((_, check)) = self.metrics.get_mut(*number) {
                    check.push_stored(*published);
                }
            }
            _ => {}
        }
    }

    /// The metrics that differ, in a recording of this duration.
    pub fn finish(self, duration: Duration) -> Vec<Mismatch> {
        let checks = self.metrics.into_iter();
        checks
            .filter_map(|(metric, check)| Some(Mismatch { metric, slot: check.finish(duration)? }))
            .collect()
    }
}

/// Checks one metric. It keeps only the slots that one side has and the other has not reached yet.
#[derive(Debug)]
struct MetricCheck {
    publisher: Publisher,
    stored: VecDeque<Published>,
    derived: VecDeque<Published>,
    first_mismatch: Option<u64>,
}

impl MetricCheck {
    pub fn new(metric: &Metric, interval: PublishInterval) -> Self {
        Self {
            publisher: Publisher::new(metric, interval),
            stored: VecDeque::new(),
            derived: VecDeque::new(),
            first_mismatch: None,
        }
    }

    pub fn push_stored(&mut self, published: Published) {
        if self.first_mismatch.is_none() {
            append(&mut self.stored, published);
            self.compare(1);
        }
    }

    pub fn push_sample(&mut self, id: u64, sample: Sample) {
        if self.first_mismatch.is_none() {
            self.publisher.offer(id, sample, |published| append(&mut self.derived, published));
            self.compare(1);
        }
    }

    /// The first slot that differs.
    pub fn finish(mut self, duration: Duration) -> Option<u64> {
        self.publisher.advance(duration, |published| append(&mut self.derived, published));
        self.compare(0);
        self.first_mismatch.or(self.stored.front().or(self.derived.front()).map(|extra| extra.slot))
    }

    /// Leaves the last `pending` of each side, since a run of empty slots may still grow.
    fn compare(&mut self, pending: usize) {
        while self.first_mismatch.is_none()
            && self.stored.len().min(self.derived.len()) > pending
            && let Some((stored, derived)) = self.stored.pop_front().zip(self.derived.pop_front())
        {
            self.first_mismatch = (stored != derived).then(|| stored.slot.min(derived.slot));
        }
    }
}

/// Joins runs of empty slots: where they were split depends only on when the recorder woke.
fn append(slots: &mut VecDeque<Published>, next: Published) {
    match slots.back_mut() {
        Some(run)
            if (next.sample, run.sample, next.value) == (None, None, run.value)
                && run.slot.checked_add(run.slots) == Some(next.slot) =>
        {
            run.slots = run.slots.saturating_add(next.slots);
        }
        _ => slots.push_back(next),
    }
}
