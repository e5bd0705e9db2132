//! What a recording says of late frames and stalls.

use std::{cmp::Reverse, collections::BTreeMap, ops::RangeInclusive, time::Duration};

use frametare_core::{Breakdown, Frames, Recording, Stall, stats::millis};
use serde::Serialize;

/// A watched main thread is heard from twice a second, and an app takes a moment to exit.
const LONGEST_SILENCE: Duration = Duration::from_millis(1500);

/// The stalls of the main thread.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct StallSummary {
    /// How many.
    pub count: u64,
    /// The longest, or 0 if there was none.
    pub max_ms: f64,
    /// All together.
    pub total_ms: f64,
    /// The least that counted as one.
    pub threshold_ms: f64,
}

/// The time that was lost to one cause.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CauseSummary {
    /// In a few words.
    pub cause: String,
    /// Its stalls, and the time by which its frames were late. What is both counts once.
    pub lost_ms: f64,
    /// How many frames it made late.
    pub late_frames: u64,
    /// How many stalls it was.
    pub stalls: u64,
    /// The most that it lost at once.
    pub worst_ms: f64,
}

fn within<'a>(
    frames: &'a Frames,
    span: &RangeInclusive<Duration>,
) -> impl Iterator<Item = &'a Breakdown> {
    frames.breakdowns.iter().filter(|frame| span.contains(&frame.at))
}

/// `None` if the source cannot tell.
pub(crate) fn late_percent(frames: &Frames, span: &RangeInclusive<Duration>) -> Option<f64> {
    let (all, late) =
        (within(frames, span).count(), within(frames, span).filter(|it| it.late.is_some()).count());
    (all > 0).then(|| 100.0 * late as f64 / all as f64)
}

/// When a watched main thread was last heard from, if it was silent from then until `end`.
pub(crate) fn silent_since(recording: &Recording, end: Duration) -> Option<Duration> {
    let heard = recording.stall_watches.iter().map(|watch| watch.at).filter(|at| *at <= end);
    heard.max().filter(|last| end - *last > LONGEST_SILENCE)
}

/// `None` if nobody was watching for them, or one may have been under way at the end.
pub(crate) fn stalls(
    recording: &Recording,
    span: &RangeInclusive<Duration>,
) -> Option<StallSummary> {
    let watches = recording.stall_watches.iter().filter(|watch| watch.at <= *span.end());
    if silent_since(recording, *span.end()).is_some() {
        return None;
    }
    let lengths = || {
        recording.stalls.iter().filter(|stall| span.contains(&stall.at)).map(|it| millis(it.length))
    };
    Some(StallSummary {
        threshold_ms: millis(watches.map(|watch| watch.threshold).max()?),
        count: lengths().count() as u64,
        max_ms: lengths().fold(0.0, f64::max),
        total_ms: lengths().fold(0.0, |sum, ms| sum + ms),
    })
}

/// The costliest first.
pub(crate) fn causes(recording: &Recording, span: &RangeInclusive<Duration>) -> Vec<CauseSummary> {
    let mut causes = BTreeMap::<&str, (CauseSummary, Vec<&Stall>)>::new();
    for stall in recording.stalls.iter().filter(|stall| span.contains(&stall.at)) {
        let (sum, stalls) = causes.entry(&stall.source).or_default();
        (sum.stalls, sum.lost_ms) = (sum.stalls + 1, sum.lost_ms + millis(stall.length));
        sum.worst_ms = sum.worst_ms.max(millis(stall.length));
        stalls.push(stall);
    }
    causes.values_mut().for_each(|(_, stalls)| stalls.sort_by_key(|stall| stall.at));
    for frame in recording.streams.iter().flat_map(|frames| within(frames, span)) {
        let Some((lost, cause)) = &frame.late else { continue };
        let (sum, stalls) = causes.entry(cause).or_default();
        let last_stall = stalls[..stalls.partition_point(|stall| stall.at <= frame.at)].last();
        sum.late_frames += 1;
        if last_stall.is_none_or(|stall| stall.at < frame.at.saturating_sub(frame.total())) {
            (sum.lost_ms, sum.worst_ms) =
                (sum.lost_ms + millis(*lost), sum.worst_ms.max(millis(*lost)));
        }
    }
    let mut causes: Vec<_> = causes
        .into_iter()
        .map(|(cause, (sum, _))| CauseSummary { cause: cause.into(), ..sum })
        .collect();
    causes.sort_by(|one, other| other.lost_ms.total_cmp(&one.lost_ms));
    causes
}

/// The late frames that took longest, each with its stream's name.
pub(crate) fn worst_frames(recording: &Recording, most: usize) -> Vec<(&str, &Breakdown)> {
    let frames = recording
        .streams
        .iter()
        .flat_map(|it| it.breakdowns.iter().map(|frame| (&*it.stream.name, frame)));
    let mut late: Vec<_> = frames.filter(|(_, frame)| frame.late.is_some()).collect();
    late.sort_by_key(|(_, frame)| Reverse(frame.total()));
    late.truncate(most);
    late
}
