//! The windows that a rule on frames judges beside the main one. A window that stutters loses frames, so of two
//! like windows the main one is always the better one.

use frametare_core::stats::seconds;
use frametare_report::{Analysis, StreamSummary};

/// Twins differ by less than these factors in their median frame times, and in how long they are open.
const PACE_FACTOR: f64 = 1.1;
const LENGTH_FACTOR: f64 = 1.25;

pub(super) fn of_main_stream(analysis: &Analysis) -> impl Iterator<Item = &StreamSummary> {
    let (summary, span) = (&analysis.summary, analysis.span.range());
    // A stall at the end of the span must not make a window seem closed.
    let open_s = |stream: &StreamSummary| {
        let to = stream.timeline.last_frame()?.min(*span.end());
        Some(seconds(to.saturating_sub(stream.first_ever?.max(*span.start()))))
    };
    let are_within = |factor: f64, values: Option<(f64, f64)>| {
        values.is_some_and(|(one, other)| one.max(other) < factor * one.min(other))
    };
    let is_twin = move |main: &StreamSummary, other: &StreamSummary| {
        other.number != main.number
            && are_within(PACE_FACTOR, main.p50_ms.zip(other.p50_ms))
            && are_within(LENGTH_FACTOR, open_s(main).zip(open_s(other)))
    };
    let main = summary.stream(None);
    summary.streams_of_app().filter(move |other| main.is_some_and(|main| is_twin(main, other)))
}
