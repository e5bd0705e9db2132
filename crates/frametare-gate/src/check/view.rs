//! A recording as a scope sees it, and the reasons not to trust what it says.

use frametare_core::{
    Dropped, LossFacts, Origin, Outline, Owner, RecordKinds, Sampling, ScanError,
};
use frametare_report::Analysis;
use serde_json::Value;

use crate::{
    Scope,
    evidence::Evidence,
    figure::{Figure, Part},
};

/// The rules by which evidence is judged. An attempt is always judged by the edition that it was made with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Edition {
    /// A loss counts against every figure but those that the recorder polls itself.
    First = 1,
    /// A loss counts only against what it could have touched.
    Second = 2,
}

impl Edition {
    pub const CURRENT: Self = Self::Second;

    pub fn number(self) -> u32 {
        self as u32
    }

    pub fn of_number(number: u32) -> Option<Self> {
        [Self::First, Self::Second].into_iter().find(|edition| edition.number() == number)
    }
}

pub(super) struct View<'a> {
    outline: &'a Outline,
    integrity_error: Option<String>,
    scope: &'a Scope,
    edition: Edition,
    /// The span's analysis and its summary as JSON, or why there is no such span.
    figures: Result<(&'a Analysis, Value), &'a String>,
}

impl<'a> View<'a> {
    pub fn new(
        recording: &'a mut Evidence,
        scope: &'a Scope,
        edition: Edition,
    ) -> Result<Self, ScanError> {
        let index = recording.read_span(scope.bounds(recording.outline().info.interval))?;
        let figures = recording.span(index).map(|analysis| {
            (analysis, serde_json::to_value(&analysis.summary).unwrap_or_default())
        });
        let integrity_error = recording.survey.integrity_error.clone();
        Ok(Self { outline: recording.outline(), integrity_error, scope, edition, figures })
    }

    /// The figure or null, and why no rule may pass on it.
    pub fn read(&self, figure: &Figure) -> (Value, Option<String>) {
        let integrity_error = self.integrity_error.clone();
        let (analysis, summary) = match &self.figures {
            Ok(figures) => figures,
            Err(reason) => return (Value::Null, integrity_error.or(Some((*reason).clone()))),
        };
        let value = figure.value_in(summary, self.scope.stream.as_deref());
        let length = self.outline.duration;
        let end = *analysis.span.range().end();
        let too_short = (length < end).then(|| {
            format!(
                "the recording ends at {} s, and the span at {} s",
                length.as_secs_f64(),
                end.as_secs_f64()
            )
        });
        let reason = (integrity_error.or(value.clone().err()).or(too_short))
            .or_else(|| self.losses(figure, analysis));
        (value.cloned().unwrap_or_default(), reason)
    }

    fn losses(&self, figure: &Figure, analysis: &Analysis) -> Option<String> {
        let losses = self.outline.losses.iter();
        let mut losses =
            losses.filter(|(loss, facts)| self.is_touched(figure, analysis, loss, facts));
        let (first, _) = losses.next()?;
        let count = losses.fold(first.count, |count, (loss, _)| count.saturating_add(loss.count));
        Some(format!("{count} records that it may rest on were dropped: {}", first.reason))
    }

    fn is_touched(
        &self,
        figure: &Figure,
        analysis: &Analysis,
        loss: &Dropped,
        facts: &LossFacts,
    ) -> bool {
        let outline = self.outline;
        let unknown = LossFacts::of(RecordKinds::all());
        let facts = if self.edition == Edition::First { &unknown } else { facts };
        let span = analysis.span.range();
        if facts.since.is_some_and(|since| since > *span.end()) {
            return false;
        }
        // A lost record may have been the marker that the span should start or end at.
        let is_marker = |text: &String| outline.markers.iter().any(|marker| marker.name == *text);
        let is_between_markers =
            [&self.scope.from, &self.scope.to].into_iter().flatten().any(is_marker);
        if is_between_markers && facts.kinds.contains(RecordKinds::MARKERS) {
            return true;
        }
        let summary = &analysis.summary;
        let rests_on = match &figure.part {
            Part::Recording => RecordKinds::empty(),
            Part::Frames => {
                let stream = summary.stream(self.scope.stream.as_deref()).map(|it| &it.stream);
                let is_other = facts.stream.as_ref().is_some_and(|lost| Some(lost) != stream);
                if is_other { RecordKinds::empty() } else { RecordKinds::FRAMES }
            }
            Part::Metric(name) => match summary.metrics.get(name).map(|metric| &metric.facts) {
                Some(it) if it.sampling == Sampling::Gauge => RecordKinds::GAUGES,
                // What the recorder polls itself passes through no queue that drops.
                Some(it)
                    if it.owner == Owner::Recorder || outline.info.origin == Origin::Desktop =>
                {
                    RecordKinds::empty()
                }
                _ => RecordKinds::DEVICE_SAMPLES,
            },
            Part::Channel(_) => RecordKinds::DEVICE_SAMPLES,
            Part::Object("stalls", _) => RecordKinds::STALLS,
            Part::Object(..) => RecordKinds::GAUGES | RecordKinds::CENSUSES,
        };
        // A loss is noticed some time after it happens, so only one from before the span is harmless.
        facts.kinds.intersects(rests_on) && loss.at >= *span.start()
    }

    /// The first and last slot of each run with no value. Empty unless the figure is about coverage.
    pub fn missing_slots(&self, figure: &Figure) -> Vec<(u64, u64)> {
        let (Part::Metric(name), "valid" | "max_gap_s", Ok((analysis, _))) =
            (&figure.part, &*figure.key, &self.figures)
        else {
            return Vec::new();
        };
        let Some(metric) = analysis.summary.metrics.get(name) else { return Vec::new() };
        let slots = self.outline.info.interval.slots_within(analysis.span.range());
        let runs = analysis.slots[metric.number].missing_runs(slots).into_iter();
        runs.map(|run| (run.start, run.end - 1)).collect()
    }
}
