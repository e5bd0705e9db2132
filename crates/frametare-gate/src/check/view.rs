//! A recording as one section of a gate sees it.

use std::borrow::Cow;

use frametare_core::{ScanError, Timing};
use frametare_report::Summary;
use serde_json::Value;

use crate::{
    MinCoverage,
    doubt::Witness,
    edition::Edition,
    evidence::Evidence,
    figure::{Figure, Part, is_impostor},
    gate::Section,
};

/// A stream with this share of the main one's frames could be taken for it.
const RIVAL_SHARE: f64 = 0.25;

pub(super) struct View<'a> {
    integrity_error: Option<&'a String>,
    edition: Edition,
    min_coverage: Option<MinCoverage>,
    /// The span, and its figures in this edition. Or why there is no such span.
    span: Result<(Witness<'a>, Cow<'a, Summary>), &'a String>,
}

impl<'a> View<'a> {
    pub fn new(
        recording: &'a mut Evidence,
        section: &'a Section,
        earlier_steps: usize,
        edition: Edition,
    ) -> Result<Self, ScanError> {
        let scope = &section.scope;
        let index = recording
            .read_span(section.bounds(recording.outline().info.interval, earlier_steps))?;
        let (outline, survey) = (recording.outline(), &recording.survey);
        let span = recording.span(index).map(|analysis| {
            (
                Witness { outline, survey, analysis, scope, is_step: section.step.is_some() },
                edition.figures_of(&analysis.summary),
            )
        });
        let integrity_error = survey.integrity_error.as_ref();
        Ok(Self { integrity_error, edition, min_coverage: section.min_coverage, span })
    }

    /// The figure or null, and why no rule may pass on it.
    pub fn read(&self, figure: &Figure) -> (Value, Option<String>) {
        let (witness, summary) = match &self.span {
            Ok(span) => span,
            Err(no_span) => return (Value::Null, self.integrity_error.or(Some(no_span)).cloned()),
        };
        let needs_evidence = self.edition.needs_evidence();
        let value = match &figure.part {
            Part::Metric(name)
                if needs_evidence
                    && summary.metrics.get(name).is_some_and(|it| is_impostor(name, &it.facts)) =>
            {
                Err(format!(
                    "this {name} is a gauge of the app's, and not the metric that frametare measures"
                ))
            }
            _ => figure.value_in(summary, witness.scope.stream.as_deref()),
        };
        let cut = || Some(witness.cut_of(&figure.part).filter(|_| needs_evidence)?.to_string());
        let reason = (self.integrity_error.cloned())
            .or_else(cut)
            .or_else(|| witness.unsized_objects(figure))
            .or(value.clone().err())
            .or_else(|| too_short(witness))
            .or_else(|| one_process_of_several(figure, summary).filter(|_| needs_evidence))
            .or_else(|| witness.loss(figure, self.edition));
        (value.unwrap_or_default(), reason)
    }

    /// How little of the span the figure rests on, if that is too little for a rule.
    pub fn shortfall(&self, figure: &Figure) -> Option<String> {
        let (witness, _) = self.span.as_ref().ok().filter(|_| self.edition.needs_evidence())?;
        let shortfall = witness.shortfall(figure, self.min_coverage)?;
        (!shortfall.is_excusable).then(|| shortfall.to_string())
    }

    /// What a reader should know about a rule on this figure.
    pub fn warning(&self, figure: &Figure) -> Option<String> {
        let (witness, summary) =
            self.span.as_ref().ok().filter(|_| self.edition.needs_evidence())?;
        if let Some(warning) = freeze_at_end_of_step(figure, witness) {
            return Some(warning);
        }
        if let (Part::Frames, None, Some(choice)) =
            (&figure.part, &witness.scope.stream, summary.choice_of_program())
        {
            return Some(choice);
        }
        if let (Part::Frames, None, [main, rival, ..]) =
            (&figure.part, &witness.scope.stream, &summary.frames[..])
            && rival.facts.is_fallback == main.facts.is_fallback
            && rival.stats.count as f64 > RIVAL_SHARE * main.stats.count as f64
        {
            return Some(format!(
                "rules on frames judge {:?}, which has the most, and not {:?}; --stream, or stream in a gate, chooses one",
                main.stream, rival.stream
            ));
        }
        let shortfall = witness.shortfall(figure, self.min_coverage)?;
        shortfall.is_excusable.then(|| shortfall.to_string())
    }

    /// The first and last slot of each run with no value. Empty unless the figure is about coverage.
    pub fn missing_slots(&self, figure: &Figure) -> Vec<(u64, u64)> {
        let (Part::Metric(name), "valid" | "max_gap_s", Ok((witness, summary))) =
            (&figure.part, figure.definition.key, &self.span)
        else {
            return Vec::new();
        };
        let Some(metric) = summary.metrics.get(name) else { return Vec::new() };
        let slots = witness.outline.info.interval.slots_within(witness.analysis.span.range());
        let runs = witness.analysis.slots[metric.number].missing_runs(slots).into_iter();
        runs.map(|run| (run.start, run.end - 1)).collect()
    }
}

/// A frame counts in the step in which it ends, so a freeze that lasts past a marker is the next step's long frame.
fn freeze_at_end_of_step(figure: &Figure, witness: &Witness) -> Option<String> {
    let stream = witness.analysis.summary.stream(witness.scope.stream.as_deref())?;
    let end = *witness.analysis.span.range().end();
    let silence_s = end.saturating_sub(*stream.active.as_ref()?.end()).as_secs_f64();
    let may_be_idle =
        matches!(stream.frame_time, Timing::BetweenPresentsLessRests | Timing::FromIntendedVsync);
    (witness.is_step && figure.part == Part::Frames && !may_be_idle && silence_s >= 0.5).then(|| {
        format!(
            "the step that ends at {:.1} s has no frames in its last {silence_s:.1} s; only a rule on frames.max_gap_s sees that",
            end.as_secs_f64()
        )
    })
}

/// A ledger's metric is one process's, and a limit on it would miss the others.
fn one_process_of_several(figure: &Figure, summary: &Summary) -> Option<String> {
    let Part::Metric(name) = &figure.part else { return None };
    let ledger = summary.metrics.get(name)?.facts.ledger.as_ref()?.ledger;
    let mut others =
        summary.metrics.iter().filter(|(other, it)| it.facts.base_name == *name && *other != name);
    let (other, _) = others.find(|(_, it)| it.stats.max > Some(0.0))?;
    Some(format!(
        "{name} is of one process, and there is also {other}; {}.peak_bytes adds them up",
        ledger.key
    ))
}

fn too_short(witness: &Witness) -> Option<String> {
    let (length, end) = (witness.outline.duration, *witness.analysis.span.range().end());
    let [length_s, end_s] = [length, end].map(|time| time.as_secs_f64());
    (length < end).then(|| format!("the recording ends at {length_s} s, and the span at {end_s} s"))
}
