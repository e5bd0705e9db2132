//! A recording as a scope sees it, and the reasons not to trust what it says.

use std::time::Duration;

use frametare_core::{Origin, Recording, State};
use frametare_report::{Span, Summary};
use serde_json::Value;

use crate::{
    Scope,
    figure::{Figure, Part},
};

/// Why nothing in a recording can be trusted.
pub(crate) fn unsoundness(recording: &Recording) -> Option<String> {
    if recording.state == State::Unsealed {
        return Some(
            "the file is unsealed: it was cut short or altered, or is still being written".into(),
        );
    }
    recording.metrics.iter().find_map(|series| {
        let slot = recording.first_underived_slot(series)?;
        Some(format!(
            "the file is altered: {} differs from its raw samples at slot {slot}",
            series.metric.name
        ))
    })
}

pub(super) struct View<'a> {
    recording: &'a Recording,
    scope: &'a Scope,
    /// The span and its summary, or why there is no such span.
    figures: Result<(Span, Value), String>,
    unsound: Option<String>,
}

impl<'a> View<'a> {
    pub fn new(recording: &'a Recording, scope: &'a Scope, unsound: Option<String>) -> Self {
        let span = match scope.first_slots {
            Some(slots) => Ok(Span::until(recording.info.interval.start_of(slots.get()))),
            None => Span::as_asked(recording, scope.from.as_deref(), scope.to.as_deref())
                .map_err(|it| it.to_string()),
        };
        let figures = span.map(|span| {
            let summary = serde_json::to_value(Summary::of(recording, &span)).unwrap_or_default();
            (span, summary)
        });
        Self { recording, scope, figures, unsound }
    }

    /// The figure or null, and why no rule may pass on it.
    pub fn read(&self, figure: &Figure) -> (Value, Option<String>) {
        let (span, summary) = match &self.figures {
            Ok(figures) => figures,
            Err(reason) => return (Value::Null, self.unsound.clone().or(Some(reason.clone()))),
        };
        let value = figure.value_in(summary, self.scope.stream.as_deref());
        let (length, end) = (self.recording.duration, *span.range().end());
        let too_short = (length < end).then(|| {
            format!(
                "the recording ends at {} s, and the span at {} s",
                length.as_secs_f64(),
                end.as_secs_f64()
            )
        });
        let reason = (self.unsound.clone().or(value.clone().err()).or(too_short))
            .or_else(|| self.losses(figure, *span.range().start()));
        (value.cloned().unwrap_or_default(), reason)
    }

    fn losses(&self, figure: &Figure, span_start: Duration) -> Option<String> {
        // What the recorder polls itself passes through no queue that drops.
        let is_polled = |name: &str| {
            name.starts_with("recorder.")
                || (name.starts_with("process.") && self.recording.info.origin == Origin::Desktop)
        };
        let is_safe = matches!(&figure.part, Part::Metric(name) if is_polled(name))
            || figure.part == Part::Recording;
        // A lost record may have been the marker that the span should start or end at.
        let is_marker =
            |text: &&String| self.recording.markers.iter().any(|marker| marker.name == **text);
        let has_marker =
            [&self.scope.from, &self.scope.to].into_iter().flatten().any(|text| is_marker(&text));
        // A loss is noticed some time after it happens, so only one from before the span is harmless.
        let mut losses = self
            .recording
            .dropped
            .iter()
            .filter(|loss| has_marker || (!is_safe && loss.at >= span_start));
        let first = losses.next()?;
        let count = losses.fold(first.count, |count, loss| count.saturating_add(loss.count));
        Some(format!("{count} records that it may rest on were dropped: {}", first.reason))
    }

    /// Empty unless the figure is about coverage.
    pub fn missing_slots(&self, figure: &Figure) -> Vec<(u64, u64)> {
        let (Part::Metric(name), "valid" | "max_gap_s", Ok((span, _))) =
            (&figure.part, &*figure.key, &self.figures)
        else {
            return Vec::new();
        };
        let Some(series) =
            self.recording.metrics.iter().find(|series| series.metric.name == **name)
        else {
            return Vec::new();
        };
        let slots = self.recording.info.interval.slots_within(span.range());
        let valid =
            series.published.iter().filter(|it| it.value.is_ok() && slots.contains(&it.slot));
        let mut next = slots.start;
        let runs = valid.map(|published| published.slot).chain([slots.end]).filter_map(|slot| {
            let first = std::mem::replace(&mut next, slot.saturating_add(1));
            (first < slot).then(|| (first, slot - 1))
        });
        runs.collect()
    }
}
