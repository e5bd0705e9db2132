//! A hub that delivers the closed type `Record`.

use frametare_core::{Event, Record};

use crate::{Hub, clock::Clock};

impl Hub {
    /// [`Hub::with_events`], for records. They have no typed facts, and frames have no further values.
    pub fn new(clock: Clock, deliver: impl Fn(Vec<Record>) + Send + Sync + 'static) -> Self {
        Self::with_events(clock, move |events| {
            let data = events.into_iter().filter(|event| !matches!(event, Event::Metric(..)));
            deliver(data.filter_map(Event::into_record).collect());
        })
    }
}
