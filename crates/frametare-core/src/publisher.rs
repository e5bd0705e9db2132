//! Turns samples, which come when they like, into one value for each slot of a fixed grid.
//!
//! A slot gets its value from the samples that are new in it, by its metric's rule, or it is missing.
//! What is published depends only on the samples and their arrival times, never on when the recorder processed them.
//! So it can be derived again from the raw data.

mod mean;

use std::{ops::RangeInclusive, time::Duration};

use self::mean::SlotMean;
use crate::{Metric, PublishInterval, PublishRule, Sample, named::named_enum};

named_enum! {
    /// Why a slot has no value.
    Missing {
        /// No new sample arrived in it.
        NoSample = "no_sample",
        /// The newest sample was too old when the slot ended.
        Stale = "stale",
        /// A sample that the value needs was out of range, or not a number.
        Invalid = "invalid",
    }
}

/// The outcome of a slot, or of a run of slots that had no sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Published {
    /// The first slot.
    pub slot: u64,
    /// How many slots. A night's suspend is one run, not a burst of them.
    pub slots: u64,
    /// The id of the newest raw sample that went into it.
    pub sample: Option<u64>,
    /// Its value, or why there is none.
    pub value: Result<f64, Missing>,
}

impl Published {
    fn no_sample(slot: u64, slots: u64) -> Self {
        Self { slot, slots, sample: None, value: Err(Missing::NoSample) }
    }
}

/// The publisher of one metric.
#[derive(Debug)]
pub(crate) struct Publisher {
    interval: PublishInterval,
    range: RangeInclusive<f64>,
    open_slot: u64,
    open_until: Duration,
    /// The newest sample that counted, with its id until it has been published.
    newest: Option<(Sample, Option<u64>)>,
    rule: PublishRule,
    /// Of the open slot's samples. `None` once one of them is invalid.
    mean: Option<SlotMean>,
}

impl Publisher {
    /// A publisher whose first slot starts at time zero.
    pub fn new(metric: &Metric, interval: PublishInterval) -> Self {
        Self {
            interval,
            range: metric.min..=metric.max,
            open_slot: 0,
            open_until: interval.end_of(0),
            newest: None,
            rule: metric.publish_rule,
            mean: Some(SlotMean::default()),
        }
    }

    /// Closes the slots that have ended by `now`. It publishes twice at most, however many they are.
    pub fn advance(&mut self, now: Duration, mut publish: impl FnMut(Published)) {
        if now < self.open_until {
            return;
        }
        if let Some((sample, id)) = &mut self.newest
            && id.is_some()
        {
            let mean = self.mean.replace(SlotMean::default());
            let value = match self.rule {
                _ if self.open_until.saturating_sub(sample.taken) > self.interval.max_age() => {
                    Err(Missing::Stale)
                }
                PublishRule::TimeWeightedMean => {
                    mean.map(|mean| mean.value()).ok_or(Missing::Invalid)
                }
                PublishRule::Newest => Some(sample.value)
                    .filter(|value| self.range.contains(value))
                    .ok_or(Missing::Invalid),
            };
            publish(Published { slot: self.open_slot, slots: 1, sample: id.take(), value });
            self.open_slot += 1;
        }
        let ended = self.interval.slots_in(now);
        if ended > self.open_slot {
            publish(Published::no_sample(self.open_slot, ended - self.open_slot));
            self.open_slot = ended;
        }
        self.open_until = self.interval.end_of(self.open_slot);
    }

    /// Advances to the sample's arrival, and keeps the sample if its key has risen.
    pub fn offer(&mut self, id: u64, sample: Sample, publish: impl FnMut(Published)) {
        self.advance(sample.arrived, publish);
        let counts = self.newest.is_none_or(|(last, _)| {
            sample.epoch > last.epoch
                || (sample.epoch == last.epoch
                    && sample.subject == last.subject
                    && sample.key > last.key)
        });
        if !counts {
            return;
        }
        let previous = self.newest.replace((sample, Some(id))).map(|(previous, _)| previous);
        if self.rule == PublishRule::TimeWeightedMean {
            self.mean = self.mean.filter(|_| self.range.contains(&sample.value));
            if let Some(mean) = &mut self.mean {
                mean.push(&sample, previous.as_ref(), self.interval.start_of(self.open_slot));
            }
        }
    }
}
