//! A device's messages as they came, and how they came.

use std::{borrow::Cow, time::Duration};

use serde::Serialize;

use crate::arrivals::Arrivals;

/// One message of a device, with all its fields. Samples are taken from it.
#[derive(Clone, Debug, PartialEq)]
pub struct RawEvent {
    /// When it reached the recorder.
    pub arrived: Duration,
    /// Which of the device's streams it is from, such as `ios.graphics`.
    pub channel: Cow<'static, str>,
    /// Which connection to the device it came over. A reconnect has a greater one.
    pub epoch: u32,
    /// The device's own counter or timestamp, if the message had one.
    pub key: Option<i64>,
    /// Its fields, as a JSON object.
    pub fields: String,
    /// How the recorder had asked the device to sample, if it had.
    pub policy: Option<Policy>,
}

/// A way of sampling that the recorder asked for.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    /// Its name, with its version.
    pub name: Cow<'static, str>,
    /// The value that was passed to the device. It is no measured rate.
    pub requested: f64,
}

/// The figures of one channel's events. One that cannot be known is `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RawStats {
    /// How many messages there were.
    pub events: u64,
    /// How many connections, or processes, they came from.
    pub epochs: u64,
    /// The time from the first arrival to the last.
    pub span_s: Option<f64>,
    /// The rate of arrivals.
    pub source_hz: Option<f64>,
    /// The shortest time between two arrivals.
    pub min_arrival_gap_s: Option<f64>,
    /// The longest time between two arrivals.
    pub max_arrival_gap_s: Option<f64>,
    /// How many had no key, or one that was no greater than an earlier one of their epoch.
    pub keys_not_rising: u64,
    /// The policy, if every event has the same one.
    pub policy: Option<String>,
    /// The value that this policy passed to the device.
    pub requested: Option<f64>,
}

/// Computes [`RawStats`] from one event at a time.
#[derive(Debug, Default)]
pub struct RawAccumulator {
    arrivals: Arrivals,
    epochs: u64,
    epoch: Option<u32>,
    highest_key: Option<i64>,
    keys_not_rising: u64,
    /// `None` once two events have differed.
    shared_policy: Option<Policy>,
}

impl RawAccumulator {
    /// Adds the channel's next event.
    pub fn push(&mut self, event: &RawEvent) {
        if self.epoch.is_none() {
            self.shared_policy.clone_from(&event.policy);
        } else if self.shared_policy != event.policy {
            self.shared_policy = None;
        }
        if self.epoch.replace(event.epoch) != Some(event.epoch) {
            self.epochs += 1;
            self.highest_key = None;
        }
        self.keys_not_rising += u64::from(event.key <= self.highest_key);
        self.highest_key = self.highest_key.max(event.key);
        self.arrivals.push(event.arrived);
    }

    /// The figures of all events that were added.
    pub fn finish(self) -> RawStats {
        RawStats {
            events: self.arrivals.count(),
            epochs: self.epochs,
            span_s: self.arrivals.span_s(),
            source_hz: self.arrivals.rate_hz(),
            min_arrival_gap_s: self.arrivals.min_gap_s(),
            max_arrival_gap_s: self.arrivals.max_gap_s(),
            keys_not_rising: self.keys_not_rising,
            policy: self.shared_policy.as_ref().map(|policy| policy.name.to_string()),
            requested: self.shared_policy.map(|policy| policy.requested),
        }
    }
}
