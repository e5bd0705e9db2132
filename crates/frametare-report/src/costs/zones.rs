//! Adds frames' zones up by name.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use frametare_core::{
    AppThread, FrameZones,
    stats::{millis, rank},
};
use itertools::Itertools;
use serde::Serialize;

use super::threads::ByThread;

/// Times are counted to so many binary digits, which is within 0.1%. An hour of hundreds of zones then takes little memory.
const KEPT_BITS: u32 = 10;

/// What one zone costs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ZoneSummary {
    /// The name that the app gave it.
    pub name: String,
    /// The thread that it ran on, or such as `4 worker threads`.
    pub thread: String,
    /// How many times it ran.
    pub count: u64,
    /// The mean time of one run.
    pub mean_ms: f64,
    /// The 95th percentile of its longest run in each frame that has one.
    pub p95_ms: f64,
    /// Its longest run.
    pub max_ms: f64,
    /// Its time in all, over the number of frames. `None` with no frames.
    pub ms_per_frame: Option<f64>,
}

#[derive(Default)]
struct Totals {
    count: u64,
    time_ms: f64,
    longest: Duration,
    /// How many frames had each time as their longest, in nanoseconds rounded up.
    frames_by_longest: BTreeMap<u64, u32>,
    threads: ByThread,
}

/// By the zones' numbers.
#[derive(Default)]
pub(super) struct ZoneTotals(BTreeMap<usize, Totals>);

impl ZoneTotals {
    pub fn push(&mut self, frame: &FrameZones) {
        for on_threads in frame.totals.chunk_by(|one, next| one.zone == next.zone) {
            let totals = self.0.entry(on_threads[0].zone).or_default();
            for total in on_threads {
                totals.count = totals.count.saturating_add(total.count);
                totals.time_ms += millis(total.time);
                totals.threads.add(total.thread, millis(total.time));
            }
            let longest = on_threads.iter().map(|total| total.longest).max().unwrap_or_default();
            totals.longest = totals.longest.max(longest);
            let frames = totals.frames_by_longest.entry(rounded_up_ns(longest)).or_default();
            *frames = frames.saturating_add(1);
        }
    }

    pub fn finish(
        self,
        names: &[Arc<str>],
        threads: &[Arc<AppThread>],
        frame_count: u64,
        max_listed: usize,
    ) -> Vec<ZoneSummary> {
        let costliest = self
            .0
            .into_iter()
            .sorted_by(|(_, one), (_, other)| other.time_ms.total_cmp(&one.time_ms));
        let summaries = costliest.take(max_listed).map(|(zone, totals)| ZoneSummary {
            name: names[zone].to_string(),
            thread: totals.threads.words(threads),
            count: totals.count,
            mean_ms: totals.time_ms / totals.count.max(1) as f64,
            p95_ms: millis(totals.p95()),
            max_ms: millis(totals.longest),
            ms_per_frame: (frame_count > 0).then(|| totals.time_ms / frame_count as f64),
        });
        summaries.collect()
    }
}

impl Totals {
    fn p95(&self) -> Duration {
        let mut left =
            rank(self.frames_by_longest.values().map(|frames| *frames as usize).sum(), 95);
        let found = self.frames_by_longest.iter().find(|(_, frames)| {
            left = left.saturating_sub(**frames as usize);
            left == 0
        });
        found.map_or(self.longest, |(ns, _)| Duration::from_nanos(*ns).min(self.longest))
    }
}

fn rounded_up_ns(time: Duration) -> u64 {
    let ns = u64::try_from(time.as_nanos()).unwrap_or(u64::MAX);
    // Below a microsecond, the clock's own noise would only fill the counts.
    let step = (1 << (u64::BITS - ns.leading_zeros()).saturating_sub(KEPT_BITS)).max(64);
    ns.div_ceil(step).saturating_mul(step)
}
