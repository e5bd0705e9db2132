//! The mean of a slot's samples, each weighted by the time that it covers.

use std::time::Duration;

use crate::Sample;

/// A sample covers the time since the one before it. That time is taken from their keys, which are
/// the source's own clock: two samples that arrive together may still cover half a second each.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SlotMean {
    /// Weighted by the rise of the key, whose unit is the source's.
    followers: WeightedMean,
    /// The time that those cover together.
    followers_time: Duration,
    /// Samples that start an epoch. They are weighted by their seconds since the slot began.
    firsts: WeightedMean,
}

#[derive(Clone, Copy, Debug, Default)]
struct WeightedMean {
    mean: f64,
    weight: f64,
}

impl WeightedMean {
    /// In this form, equal values give exactly that value.
    fn push(&mut self, value: f64, weight: f64) {
        self.weight += weight;
        if weight > 0.0 {
            self.mean += (value - self.mean) * (weight / self.weight);
        }
    }
}

fn weight_of(time: Duration) -> f64 {
    time.max(Duration::from_nanos(1)).as_secs_f64()
}

impl SlotMean {
    pub fn push(&mut self, sample: &Sample, previous: Option<&Sample>, slot_start: Duration) {
        match previous.filter(|previous| previous.epoch == sample.epoch) {
            Some(previous) => {
                self.followers.push(sample.value, sample.key.abs_diff(previous.key) as f64);
                let time = sample.taken.saturating_sub(previous.taken);
                self.followers_time = self.followers_time.saturating_add(time);
            }
            None => {
                let from = previous.map_or(slot_start, |previous| previous.taken.max(slot_start));
                self.firsts.push(sample.value, weight_of(sample.taken.saturating_sub(from)));
            }
        }
    }

    pub fn value(&self) -> f64 {
        let mut all = self.firsts;
        if self.followers.weight > 0.0 {
            all.push(self.followers.mean, weight_of(self.followers_time));
        }
        all.mean
    }
}
