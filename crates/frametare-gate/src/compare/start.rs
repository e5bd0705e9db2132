//! How a run began. A comparison judges that apart, and leaves it out of all other figures.
//!
//! A launched app that waits before its first frame waits for its own loading, so that is part of its start-up. An app
//! that was running already waits for its user, and that time is in no figure.

use std::time::Duration;

use frametare_core::{Origin, RowReader, stats::seconds, timeline::Activity};
use frametare_report::{Analysis, AnalysisError, Span, StreamSummary};

use crate::{Scope, validity::SpanContext};

/// The span without the start of the stream that is judged. `None` if it has none, or nothing else.
pub(super) fn read_after(
    recording: &mut dyn RowReader,
    whole: &Analysis,
    scope: &Scope,
) -> Result<Option<Analysis>, AnalysisError> {
    let span = whole.span.range();
    let started = whole.summary.stream(scope.stream.as_deref()).and_then(|stream| {
        let at = match recording.outline().info.was_launched() {
            true => end_of_start_up(stream),
            false => end_of_first_wait(stream)?,
        };
        // A span has the frame at its start.
        (*span.start()..*stream.active.as_ref()?.end())
            .contains(&at)
            .then(|| at + Duration::from_nanos(1))
    });
    let Some(started) = started else { return Ok(None) };
    let bounds = Span::from(started..=*span.end()).into();
    let mut analysis = Analysis::read_in_one_scan(recording, &bounds, &mut |_| {})?;
    analysis.frame_times.clear();
    Ok(Some(analysis))
}

fn end_of_start_up(stream: &StreamSummary) -> Duration {
    stream.timeline.started_at().max(stream.first_ever.unwrap_or_default())
}

/// `None` unless the stream was idle before it did anything.
fn end_of_first_wait(stream: &StreamSummary) -> Option<Duration> {
    let started = stream.timeline.started_at();
    let mut end = None;
    for stretch in stream.timeline.within(&(started..=stream.first_ever?)) {
        if stretch.activity == Activity::Idle && stretch.from == end.unwrap_or(started) {
            end = Some(stretch.to);
        }
    }
    end
}

/// The part of the stream's start-up that lies in the span. A log starts at its first frame, and so has none.
pub(super) fn start_up_s(whole: SpanContext) -> Option<f64> {
    let (info, stream) = (&whole.outline.info, whole.stream()?);
    let from = *whole.analysis.span.range().start();
    match info.was_launched() {
        true => Some(seconds(end_of_start_up(stream).saturating_sub(from))),
        false => Some(stream.startup_s),
    }
    .filter(|_| info.origin != Origin::Import)
}

/// Whether the figure is one of the start, and says when the recorder or the span began more than how quick the app is.
pub(super) fn is_moot(whole: SpanContext, key: &str) -> bool {
    let info = &whole.outline.info;
    // On a phone, a script may launch the app.
    let is_unseen =
        info.origin == Origin::Import || (info.origin == Origin::Desktop && !info.was_launched());
    match key {
        "startup_s" => is_unseen,
        "first_s" => is_unseen || !whole.analysis.span.range().start().is_zero(),
        _ => false,
    }
}
