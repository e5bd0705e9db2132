//! The windows that a rule on frames judges beside the main one. A window that stutters loses frames, so of two
//! like windows the main one is always the better one.

use frametare_core::{Origin, log_details, stats::seconds};
use frametare_report::StreamSummary;

use super::SpanContext;

/// Twins differ by less than these factors in their median frame times, and in how long they are open.
const PACE_FACTOR: f64 = 1.1;
const LENGTH_FACTOR: f64 = 1.25;

impl<'a> SpanContext<'a> {
    /// The main stream's twins, those with most frames first. There are none if the scope names a stream.
    pub fn twins(&self) -> Vec<&'a StreamSummary> {
        let Some(main) = self.stream().filter(|_| self.scope.stream.is_none()) else {
            return Vec::new();
        };
        let (summary, span) = (&self.analysis.summary, self.analysis.span.range());
        // A stall at the end of the span must not make a window seem closed.
        let open_s = |stream: &StreamSummary| {
            let to = stream.timeline.last_frame()?.min(*span.end());
            Some(seconds(to.saturating_sub(stream.first_ever?.max(*span.start()))))
        };
        let are_within = |factor: f64, values: Option<(f64, f64)>| {
            values.is_some_and(|(one, other)| one.max(other) < factor * one.min(other))
        };
        let is_twin = |other: &&StreamSummary| {
            let [main_process, process] =
                [main, other].map(|stream| log_details::process_of(&stream.name));
            other.number != main.number
                && other.stream.is_fallback == main.stream.is_fallback
                && (summary.origin != Origin::Import || process == main_process)
                && are_within(PACE_FACTOR, main.p50_ms.zip(other.p50_ms))
                && are_within(LENGTH_FACTOR, open_s(main).zip(open_s(other)))
        };
        summary.frames.iter().filter(is_twin).collect()
    }
}
