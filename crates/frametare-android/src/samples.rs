//! Stamps values as samples.

use std::{collections::BTreeSet, time::Duration};

use frametare_core::{
    Event, Metric, MetricFacts, PublishRule, Sample, Sampling, Unit,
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

/// The samples of hwui's caches, over a capture.
#[derive(Default)]
pub struct CacheSamples {
    kinds: BTreeSet<String>,
    declared: BTreeSet<String>,
}

impl CacheSamples {
    const MAX_KINDS: usize = 64;

    pub fn push(&mut self, mut caches: Caches, stamp: Stamp, out: &mut Vec<Event>) {
        // hwui does not list a kind that it has none of.
        for kind in &self.kinds {
            caches.kinds.entry(kind.clone()).or_insert((0, Some(0)));
        }
        caches.kinds = caches.kinds.into_iter().take(Self::MAX_KINDS).collect();
        self.kinds = caches.kinds.keys().cloned().collect();
        for sample in stamp.of_caches(&caches) {
            // They come with the dumps, which can be 10 s apart.
            if let Event::Sample(metric, _) = &sample
                && self.declared.len() < 4 * Self::MAX_KINDS
                && self.declared.insert(metric.name.to_string())
            {
                let mut facts = MetricFacts::of(metric);
                facts.sampling = Sampling::Sparse;
                facts.publish_rule = Some(PublishRule::Newest);
                out.push(Event::Metric(metric.clone(), facts.into()));
            }
            out.push(sample);
        }
    }
}
