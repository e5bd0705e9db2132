//! What a recording says of late frames and stalls.

use std::{collections::BTreeMap, ops::RangeInclusive, time::Duration};

use frametare_core::{Breakdown, MAX_WATCH_SILENCE, Outline, Stall, stats::millis};
use serde::Serialize;

/// The stalls of the main thread.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct StallSummary {
    /// How many stalls there were.
    pub count: u64,
    /// The longest stall, or 0 if there was none.
    pub max_ms: f64,
    /// The time in all stalls together.
    pub total_ms: f64,
    /// The shortest block of the main thread that counted as a stall.
    pub threshold_ms: f64,
}

/// The time that was lost to one cause.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CauseSummary {
    /// The cause in a few words, such as `draw: TableView`.
    pub cause: String,
    /// Its stalls, and the time by which its frames were late. What is both counts once.
    pub lost_ms: f64,
    /// How many frames it made late.
    pub late_frames: u64,
    /// How many stalls it caused.
    pub stalls: u64,
    /// The most time that one of its stalls or late frames lost.
    pub worst_ms: f64,
}

/// When a watched main thread last reported, if it was silent from then until `end`.
pub(crate) fn silent_since(outline: &Outline, end: Duration) -> Option<Duration> {
    let spans = outline.watched.iter().filter(|span| span.from <= end);
    let last_report = spans.map(|span| span.to.min(end)).max()?;
    let under_way = outline.stalls.iter().filter(|stall| stall.at > end);
    let silent_from =
        under_way.map(|stall| stall.at.saturating_sub(stall.length)).fold(last_report, Ord::min);
    (end - silent_from > MAX_WATCH_SILENCE).then_some(silent_from)
}

impl StallSummary {
    /// The stalls that ended in `span`. `None` if nobody was watching for stalls, or one may have been under way at the end.
    pub fn of(outline: &Outline, span: &RangeInclusive<Duration>) -> Option<Self> {
        if silent_since(outline, *span.end()).is_some() {
            return None;
        }
        let watched = outline.watched.iter().filter(|watched| watched.from <= *span.end());
        let lengths_ms = || {
            outline
                .stalls
                .iter()
                .filter(|stall| span.contains(&stall.at))
                .map(|it| millis(it.length))
        };
        Some(Self {
            threshold_ms: millis(watched.map(|watched| watched.threshold).max()?),
            count: lengths_ms().count() as u64,
            max_ms: lengths_ms().fold(0.0, f64::max),
            total_ms: lengths_ms().fold(0.0, |sum, ms| sum + ms),
        })
    }
}

/// Adds up the time that each cause lost.
#[derive(Default)]
pub(crate) struct CauseAccumulator(BTreeMap<String, Cause>);

#[derive(Default)]
struct Cause {
    summary: CauseSummary,
    /// When each of its stalls ended, in order.
    stall_ends: Vec<Duration>,
}

impl Cause {
    fn add_lost_time(&mut self, lost: Duration) {
        self.summary.lost_ms += millis(lost);
        self.summary.worst_ms = self.summary.worst_ms.max(millis(lost));
    }
}

impl CauseAccumulator {
    pub fn new(stalls: &[Stall], span: &RangeInclusive<Duration>) -> Self {
        let mut causes = BTreeMap::<String, Cause>::new();
        for stall in stalls.iter().filter(|stall| span.contains(&stall.at)) {
            let cause = causes.entry(stall.source.clone()).or_default();
            cause.summary.stalls += 1;
            cause.add_lost_time(stall.length);
            cause.stall_ends.push(stall.at);
        }
        causes.values_mut().for_each(|cause| cause.stall_ends.sort());
        Self(causes)
    }

    pub fn push(&mut self, frame: Breakdown) {
        let due = frame.at.saturating_sub(frame.total());
        let Some((lost, name)) = frame.late else { return };
        let cause = self.0.entry(name).or_default();
        cause.summary.late_frames += 1;
        // A frame that waited for a stall lost the same time as the stall did.
        let ended = &cause.stall_ends[..cause.stall_ends.partition_point(|end| *end <= frame.at)];
        if ended.last().is_none_or(|end| *end < due) {
            cause.add_lost_time(lost);
        }
    }

    /// The costliest first.
    pub fn finish(self) -> Vec<CauseSummary> {
        let causes = self.0.into_iter().map(|(cause, it)| CauseSummary { cause, ..it.summary });
        let mut causes: Vec<_> = causes.collect();
        causes.sort_by(|one, other| other.lost_ms.total_cmp(&one.lost_ms));
        causes
    }
}
