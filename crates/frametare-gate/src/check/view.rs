//! A recording as one section of a gate sees it.

use std::time::Duration;

use frametare_core::{ScanError, stats::seconds};
use frametare_report::{StreamSummary, Summary, figures::Shape};
use serde_json::Value;

use crate::{
    MinCoverage,
    evidence::Evidence,
    figure::{Figure, Part, is_impostor},
    gate::Section,
    validity::SpanContext,
};

/// A stream with this share of the main one's frames could be taken for it.
const RIVAL_SHARE: f64 = 0.25;

pub(super) struct SectionView<'a> {
    integrity_error: Option<&'a String>,
    min_coverage: Option<MinCoverage>,
    /// The gate's own limit on a time with no frames.
    gap_limit: Option<Duration>,
    /// The span, or why there is no such span.
    span: Result<SpanContext<'a>, &'a String>,
    twins: Vec<&'a StreamSummary>,
}

impl<'a> SectionView<'a> {
    pub fn new(
        recording: &'a mut Evidence,
        section: &'a Section,
        earlier_steps: usize,
        gap_limit: Option<Duration>,
    ) -> Result<Self, ScanError> {
        let bounds = section.bounds(recording.outline().info.interval, earlier_steps);
        let index = recording.read_span(bounds)?;
        let (outline, scan_facts) = (recording.outline(), &recording.scan_facts);
        let span = recording.span(index).map(|analysis| SpanContext {
            is_step: section.step.is_some(),
            ..SpanContext::new(outline, analysis, &section.scope)
        });
        let integrity_error = scan_facts.integrity_error.as_ref();
        let twins = span.as_ref().map(SpanContext::twins).unwrap_or_default();
        Ok(Self { integrity_error, min_coverage: section.min_coverage, gap_limit, span, twins })
    }

    /// The figure or null, and why no rule may pass on it.
    pub fn read(&self, figure: &Figure) -> (Value, Option<String>) {
        let context = match &self.span {
            Ok(span) => span,
            Err(no_span) => return (Value::Null, self.integrity_error.or(Some(no_span)).cloned()),
        };
        let summary = &context.analysis.summary;
        let value = match &figure.part {
            Part::Metric(name)
                if summary.metrics.get(name).is_some_and(|known| is_impostor(&known.metric)) =>
            {
                Err(format!(
                    "this {name} is a gauge of the app's, and not the metric that frametare measures"
                ))
            }
            _ => figure.value_in(summary, context.scope.stream.as_deref()),
        };
        let early_end = || Some(context.early_end()?.to_string());
        let reason = (self.integrity_error.cloned())
            .or_else(early_end)
            .or_else(|| context.unsized_objects(figure))
            .or_else(|| context.loss(figure).filter(|_| value.is_ok()))
            .or_else(|| self.freeze(context, figure))
            .or(value.clone().err())
            .or_else(|| too_short(context))
            .or_else(|| one_process_of_several(figure, summary));
        (value.unwrap_or_default(), reason)
    }

    /// The figure of each twin of the main stream, with its name.
    pub fn of_twins(&self, figure: &Figure) -> impl Iterator<Item = (&'a str, Value)> {
        let is_of_any_window =
            figure.part == Part::Frames && figure.definition.shape != Shape::Coverage;
        let twins = self.twins.iter().filter(move |_| is_of_any_window);
        twins.filter_map(|twin| Some((&*twin.name, self.of_stream(figure, &twin.name)?)))
    }

    /// A baseline's figure for the recording's twin of this name and rank. A log's names differ from run to run.
    pub fn of_like_twin(&self, figure: &Figure, name: &str, rank: usize) -> Option<Value> {
        let of_rank = || self.of_stream(figure, &self.twins.get(rank)?.name);
        self.of_stream(figure, name).or_else(of_rank)
    }

    fn of_stream(&self, figure: &Figure, name: &str) -> Option<Value> {
        figure.value_in(&self.span.as_ref().ok()?.analysis.summary, Some(name)).ok()
    }

    /// The figure without the freezes, in which an app may cost less.
    pub fn between_freezes(&self, figure: &Figure) -> Option<f64> {
        self.span.as_ref().ok()?.cost_between_freezes(figure)
    }

    fn freeze(&self, context: &SpanContext, figure: &Figure) -> Option<String> {
        let freeze = context.freeze(figure, self.gap_limit)?;
        let way_out = "; if that is expected, give frames.max_gap_s a limit of its own";
        Some(format!("{freeze}{}", if self.gap_limit.is_none() { way_out } else { "" }))
    }

    /// How little of the span the figure rests on, if that is too little for a rule.
    pub fn shortfall(&self, figure: &Figure) -> Option<String> {
        let context = self.span.as_ref().ok()?;
        let shortfall = context.shortfall(figure, self.min_coverage)?;
        (!shortfall.is_excusable).then(|| shortfall.to_string())
    }

    /// What a reader should know about a rule on this figure.
    pub fn warning(&self, figure: &Figure) -> Option<String> {
        let context = self.span.as_ref().ok()?;
        let summary = &context.analysis.summary;
        if let Some(warning) = wait_at_end_of_step(figure, context) {
            return Some(warning);
        }
        if let (Part::Frames, None, Some(choice)) =
            (&figure.part, &context.scope.stream, summary.choice_of_program())
        {
            return Some(choice);
        }
        if let (Part::Frames, None, [main, others @ ..]) =
            (&figure.part, &context.scope.stream, &summary.frames[..])
            && let Some(rival) = others.iter().find(|other| {
                other.stream.is_fallback == main.stream.is_fallback
                    && other.count as f64 > RIVAL_SHARE * main.count as f64
                    && self.twins.iter().all(|twin| twin.number != other.number)
            })
        {
            return Some(format!(
                "rules on frames judge {:?}, which has the most, and not {:?}; --stream, or stream in a gate, chooses one",
                main.name, rival.name
            ));
        }
        let shortfall = context.shortfall(figure, self.min_coverage)?;
        shortfall.is_excusable.then(|| shortfall.to_string())
    }

    /// The first and last slot of each run with no value. Empty unless the figure is about coverage.
    pub fn missing_slots(&self, figure: &Figure) -> Vec<(u64, u64)> {
        let (Part::Metric(name), "valid" | "max_gap_s", Ok(context)) =
            (&figure.part, figure.definition.key, &self.span)
        else {
            return Vec::new();
        };
        let Some(metric) = context.analysis.summary.metrics.get(name) else { return Vec::new() };
        let slots = context.outline.info.interval.slots_within(context.analysis.span.range());
        let runs = context.analysis.slots[metric.number].missing_runs(slots).into_iter();
        runs.map(|run| (run.start, run.end - 1)).collect()
    }
}

/// A frame counts in the step in which it ends, so a wait that lasts past a marker is the next step's long frame.
fn wait_at_end_of_step(figure: &Figure, context: &SpanContext) -> Option<String> {
    let stream = context.stream()?;
    let end = *context.analysis.span.range().end();
    let silence_s =
        seconds(stream.timeline.longest_wait_in(&(*stream.active.as_ref()?.end()..=end)));
    (context.is_step && figure.part == Part::Frames && silence_s >= 0.5).then(|| {
        format!(
            "the step that ends at {:.1} s has no frames in its last {silence_s:.1} s; only a rule on frames.max_gap_s sees that",
            end.as_secs_f64()
        )
    })
}

/// A ledger's metric is one process's, and a limit on it would miss the others.
fn one_process_of_several(figure: &Figure, summary: &Summary) -> Option<String> {
    let Part::Metric(name) = &figure.part else { return None };
    let ledger = summary.metrics.get(name)?.metric.ledger.as_ref()?.ledger;
    let (other, _) = summary.metrics.iter().find(|(other, known)| {
        known.metric.base_name == *name && *other != name && known.stats.max > Some(0.0)
    })?;
    let key = ledger.key;
    Some(format!(
        "{name} is of one process, and there is also {other}; {key}.peak_bytes adds them up"
    ))
}

fn too_short(context: &SpanContext) -> Option<String> {
    let (length, end) = (context.outline.duration, *context.analysis.span.range().end());
    let [length_s, end_s] = [length, end].map(|time| time.as_secs_f64());
    (length < end).then(|| format!("the recording ends at {length_s} s, and the span at {end_s} s"))
}
