//! hwui's GPU caches, as the samples of a ledger.

use std::collections::BTreeSet;

use frametare_core::{
    Event, Metric, Sampling, Unit,
    catalogue::{APP_LEDGER, KindMetric},
};

use super::parse::Caches;
use crate::sources::phone::Stamp;

pub fn cache_samples(
    caches: &Caches,
    stamp: Stamp,
    sampling: Sampling,
) -> impl Iterator<Item = Event> {
    let gauge = move |name: &str, unit, value: u64| {
        stamp.sample(Metric { sampling, ..Metric::gauge(name, unit) }, value as f64)
    };
    let kinds = caches.kinds.iter().flat_map(move |(kind, (bytes, count))| {
        let [bytes_name, count_name] = KindMetric::names(&APP_LEDGER, kind);
        [
            Some(gauge(&bytes_name, Unit::Bytes, *bytes)),
            count.map(|count| gauge(&count_name, Unit::Count, count)),
        ]
    });
    kinds.flatten().chain([gauge(APP_LEDGER.bytes, Unit::Bytes, caches.total_bytes)])
}

/// The samples of hwui's caches, over a capture.
#[derive(Default)]
pub struct CacheSamples {
    kinds: BTreeSet<String>,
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
        // They come with the dumps, which can be 10 s apart.
        out.extend(cache_samples(&caches, stamp, Sampling::Sparse));
    }
}
