//! Adds up a stream's hitches.

use std::{collections::BTreeMap, time::Duration};

use frametare_core::Hitch;

use crate::worst::MAX_WORST_FRAMES;

#[derive(Default)]
pub(super) struct HitchTotals {
    pub count: u64,
    /// The time by which they pass the medians around them.
    pub excess: Duration,
    /// The longest first.
    pub longest: Vec<Hitch>,
    pub counts_by_cause: BTreeMap<String, u64>,
}

impl HitchTotals {
    pub fn add(&mut self, hitch: Hitch) {
        self.count += 1;
        self.excess = self.excess.saturating_add(hitch.excess);
        if let Some(cause) = &hitch.cause {
            *self.counts_by_cause.entry(cause.to_string()).or_default() += 1;
        }
        let place = self.longest.partition_point(|other| other.time >= hitch.time);
        self.longest.insert(place, hitch);
        self.longest.truncate(MAX_WORST_FRAMES);
    }
}
