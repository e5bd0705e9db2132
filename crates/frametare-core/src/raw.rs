//! A device's messages as they came, and how they came.

use std::{borrow::Cow, time::Duration};

use serde::Serialize;

use crate::stats::{rate_hz, seconds};

/// One message of a device, with all its fields. Samples are taken from it.
#[derive(Clone, Debug, PartialEq)]
pub struct RawEvent {
    /// When it reached the recorder.
    pub arrived: Duration,
    /// Which of the device's streams it is from, such as `ios.graphics`.
    pub channel: Cow<'static, str>,
    /// As a sample's.
    pub epoch: u32,
    /// As a sample's, if it had one.
    pub key: Option<i64>,
    /// Its fields, as a JSON object.
    pub fields: String,
    /// What the recorder had asked of the device. It is beside the fields, and none of them.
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
    /// How many.
    pub events: u64,
    /// How many connections, or processes, they came from.
    pub epochs: u64,
    /// From the first arrival to the last.
    pub span_s: Option<f64>,
    /// The rate of arrivals.
    pub source_hz: Option<f64>,
    /// The shortest time between two.
    pub min_arrival_gap_s: Option<f64>,
    /// The longest.
    pub max_arrival_gap_s: Option<f64>,
    /// How many had no key, or one that was no greater than an earlier one of their epoch.
    pub keys_not_rising: u64,
    /// The policy, if every event has the same one.
    pub policy: Option<String>,
    /// Its requested value, likewise.
    pub requested: Option<f64>,
}

impl RawStats {
    /// The figures of `events`, which are of one channel and in the order of arrival.
    pub fn of(events: &[&RawEvent]) -> Self {
        let gaps =
            || events.array_windows().map(|[from, to]| to.arrived.saturating_sub(from.arrived));
        let span = events
            .first()
            .zip(events.last())
            .map(|(from, to)| to.arrived.saturating_sub(from.arrived));
        let epochs = || events.chunk_by(|one, other| one.epoch == other.epoch);
        let not_rising = |epoch: &[&RawEvent]| {
            let mut highest = None;
            let is_late = |event: &&&RawEvent| {
                let before = highest;
                highest = before.max(event.key);
                event.key <= before
            };
            epoch.iter().filter(is_late).count() as u64
        };
        let policy = events.first().and_then(|first| first.policy.as_ref());
        let policy = policy
            .filter(|policy| events.iter().all(|event| event.policy.as_ref() == Some(policy)));
        Self {
            events: events.len() as u64,
            epochs: epochs().count() as u64,
            span_s: span.map(seconds),
            source_hz: span.and_then(|span| rate_hz(events.len(), span)),
            min_arrival_gap_s: gaps().min().map(seconds),
            max_arrival_gap_s: gaps().max().map(seconds),
            keys_not_rising: epochs().map(not_rising).sum(),
            policy: policy.map(|policy| policy.name.to_string()),
            requested: policy.map(|policy| policy.requested),
        }
    }
}
