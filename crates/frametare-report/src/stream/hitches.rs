//! Adds up a stream's hitches.

use std::{collections::BTreeMap, time::Duration};

use frametare_core::{
    Distribution, Hitch, SortedTimes,
    timeline::{Activity, FREEZE, START_UP_FRAMES, Timeline},
};

use crate::worst::MAX_WORST_FRAMES;

#[derive(Default)]
pub(super) struct HitchTotals {
    pub count: u64,
    /// The time by which they pass the medians around them.
    pub excess: Duration,
    pub counts_by_cause: BTreeMap<String, u64>,
    times: Distribution,
    /// The longest first.
    longest: Vec<Hitch>,
    /// Those that the timeline may call something else.
    undecided: Vec<Hitch>,
    while_drawing: HitchGroup,
    latest: Option<Hitch>,
}

/// What findings need to know of a stream's hitches.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Hitches {
    /// The longest first.
    pub longest: Vec<Hitch>,
    pub latest: Option<Hitch>,
    pub times: SortedTimes,
    pub in_start_up: HitchGroup,
    /// Neither part of the start-up, nor so long that they are freezes.
    pub while_drawing: HitchGroup,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct HitchGroup {
    pub count: u64,
    pub excess: Duration,
    pub longest: Option<Hitch>,
}

impl Hitches {
    /// The mean of those among `all` that are no hitches.
    pub fn mean_of_others_ms(&self, all: &SortedTimes) -> Option<f64> {
        let total_ms = |times: &SortedTimes| times.mean_ms().unwrap_or(0.0) * times.count() as f64;
        let count = all.count().checked_sub(self.times.count()).filter(|count| *count > 0)?;
        Some((total_ms(all) - total_ms(&self.times)) / count as f64)
    }
}

impl HitchGroup {
    fn add(&mut self, hitch: &Hitch) {
        self.count += 1;
        self.excess = self.excess.saturating_add(hitch.excess);
        if self.longest.as_ref().is_none_or(|longest| hitch.time > longest.time) {
            self.longest = Some(hitch.clone());
        }
    }
}

impl HitchTotals {
    pub fn add(&mut self, hitch: Hitch) {
        self.count += 1;
        self.excess = self.excess.saturating_add(hitch.excess);
        self.times.push(hitch.time);
        if let Some(cause) = &hitch.cause {
            *self.counts_by_cause.entry(cause.to_string()).or_default() += 1;
        }
        if self.count <= START_UP_FRAMES as u64 || hitch.time > FREEZE {
            self.undecided.push(hitch.clone());
        } else {
            self.while_drawing.add(&hitch);
        }
        self.latest = Some(hitch.clone());
        let place = self.longest.partition_point(|other| other.time >= hitch.time);
        self.longest.insert(place, hitch);
        self.longest.truncate(MAX_WORST_FRAMES);
    }

    /// Sorts them by what the stream was doing.
    pub fn take_hitches(&mut self, timeline: &Timeline) -> Hitches {
        let mut hitches = Hitches {
            longest: std::mem::take(&mut self.longest),
            latest: self.latest.take(),
            times: std::mem::take(&mut self.times).into_sorted(),
            while_drawing: std::mem::take(&mut self.while_drawing),
            ..Hitches::default()
        };
        for hitch in &self.undecided {
            match timeline.activity_before(hitch.at) {
                Activity::Starting => hitches.in_start_up.add(hitch),
                Activity::Frozen | Activity::Unknown(_) => {}
                _ => hitches.while_drawing.add(hitch),
            }
        }
        hitches
    }
}
