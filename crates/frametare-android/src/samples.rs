//! Stamps values as samples.

use std::time::Duration;

use frametare_core::{
    Event, Metric, Sample, Unit,
    metric::{APP_LEDGER, KindMetric},
};

use crate::parse::Caches;

/// What the samples of one moment share.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub at: Duration,
    pub epoch: u32,
    pub pid: u32,
}

impl Stamp {
    /// We ask, so each answer is a new one, and its time serves as its key.
    pub fn key(self) -> i64 {
        self.at.as_nanos() as i64
    }

    pub fn of(self, metric: Metric, value: f64) -> Event {
        Event::Sample(
            metric.into(),
            Sample { epoch: self.epoch, ..Sample::polled(self.at, self.pid, self.key(), value) },
        )
    }

    pub fn of_caches(self, caches: &Caches) -> impl Iterator<Item = Event> {
        let gauge =
            move |name: &str, unit, value: u64| self.of(Metric::of_app(name, unit), value as f64);
        let kinds = caches.kinds.iter().flat_map(move |(kind, (bytes, count))| {
            let [of_bytes, of_count] = KindMetric::names(&APP_LEDGER, kind);
            [
                Some(gauge(&of_bytes, Unit::Bytes, *bytes)),
                count.map(|count| gauge(&of_count, Unit::Count, count)),
            ]
        });
        kinds.flatten().chain([gauge(APP_LEDGER.bytes, Unit::Bytes, caches.total_bytes)])
    }
}
