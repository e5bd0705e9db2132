//! What a recording says of late frames and stalls.

use std::{collections::BTreeMap, ops::RangeInclusive, time::Duration};

use frametare_core::{Breakdown, Cause, MAX_WATCH_SILENCE, Outline, Stall, stats::millis};
use itertools::Itertools;
use serde::Serialize;

/// The stalls of the main thread.
#[derive(Clone, Debug, PartialEq, Serialize)]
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
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CauseSummary {
    /// The cause. JSON has its name, such as `draw: TableView`.
    pub cause: Cause,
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
    let last = spans.max_by_key(|span| span.to)?;
    let last_report = last.to.min(end);
    // A thread that is closing the app need not answer.
    let is_exiting =
        last.to <= end && outline.end_of_app(last.pid, last.to).is_some_and(|exit| exit.is_clean);
    let under_way = outline.stalls.iter().filter(|stall| stall.at > end);
    let silent_from =
        under_way.map(|stall| stall.at.saturating_sub(stall.length)).fold(last_report, Ord::min);
    (end - silent_from > MAX_WATCH_SILENCE && !is_exiting).then_some(silent_from)
}

impl StallSummary {
    /// The stalls that ended in `span`. `None` if nobody was watching for stalls, or one may have been under way at the end.
    pub fn in_span(outline: &Outline, span: &RangeInclusive<Duration>) -> Option<Self> {
        if silent_since(outline, *span.end()).is_some() {
            return None;
        }
        let watched = outline.watched.iter().filter(|watched| watched.from <= *span.end());
        let stalls = outline.stalls.iter().filter(|stall| span.contains(&stall.at));
        let lengths_ms = || stalls.clone().map(|stall| millis(stall.length));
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
pub(crate) struct CauseAccumulator(BTreeMap<Cause, LostTime>);

#[derive(Default)]
struct LostTime {
    total_ms: f64,
    worst_ms: f64,
    late_frames: u64,
    /// When each of its stalls ended, in order.
    stall_ends: Vec<Duration>,
}

impl LostTime {
    fn add(&mut self, lost: Duration) {
        self.total_ms += millis(lost);
        self.worst_ms = self.worst_ms.max(millis(lost));
    }
}

impl CauseAccumulator {
    pub fn new(stalls: &[Stall], span: &RangeInclusive<Duration>) -> Self {
        let mut by_cause = BTreeMap::<Cause, LostTime>::new();
        for stall in stalls.iter().filter(|stall| span.contains(&stall.at)) {
            let lost = by_cause.entry(stall.cause.clone()).or_default();
            lost.add(stall.length);
            lost.stall_ends.push(stall.at);
        }
        by_cause.values_mut().for_each(|lost| lost.stall_ends.sort());
        Self(by_cause)
    }

    pub fn push(&mut self, frame: &Breakdown) {
        let due = frame.at.saturating_sub(frame.total());
        let Some((late_by, cause)) = &frame.late else { return };
        let lost = self.0.entry(cause.clone()).or_default();
        lost.late_frames += 1;
        // A frame that waited for a stall lost the same time as the stall did.
        let ended = &lost.stall_ends[..lost.stall_ends.partition_point(|end| *end <= frame.at)];
        if ended.last().is_none_or(|end| *end < due) {
            lost.add(*late_by);
        }
    }

    /// The costliest first, and equally costly ones in the order of their names.
    pub fn finish(self) -> Vec<CauseSummary> {
        let causes = self.0.into_iter().map(|(cause, lost)| CauseSummary {
            cause,
            lost_ms: lost.total_ms,
            late_frames: lost.late_frames,
            stalls: lost.stall_ends.len() as u64,
            worst_ms: lost.worst_ms,
        });
        let by_name = causes.sorted_by_cached_key(|summary| summary.cause.to_string());
        by_name.sorted_by(|one, other| other.lost_ms.total_cmp(&one.lost_ms)).collect()
    }
}
