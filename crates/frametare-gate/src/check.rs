//! One recording against rules.

mod gap_limits;
mod judge;
mod output;
mod view;

use std::collections::BTreeSet;

use frametare_core::{Marker, Origin, RowReader, ScanError};
use serde::Serialize;
use serde_json::Value;

use self::{gap_limits::GapLimits, judge::judge, view::SectionView};
use crate::{
    Gate, UsageError,
    evidence::Evidence,
    figure::{Catalogue, Figure},
    gate::Section,
    settings::{Settings, differences},
};

/// Each time costs a summary.
const MAX_STEP_REPEATS: usize = 200;

/// Why a recording cannot be checked.
#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    /// A rule has a mistake.
    #[error(transparent)]
    Usage(#[from] UsageError),
    /// The recording or its baseline cannot be read.
    #[error(transparent)]
    Read(#[from] ScanError),
}

/// The verdict on a recording. `Display` gives the table for people.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Check {
    /// The version of this JSON form.
    pub format: u32,
    /// Whether every rule holds.
    pub passed: bool,
    /// The verdict in words, with the evidence: `passed on a simulator`.
    pub verdict: String,
    /// What kind of evidence the recording is.
    pub origin: Origin,
    /// Each rule, in order.
    pub rules: Vec<Outcome>,
    /// Figures that are given and not judged.
    pub shown: Vec<Shown>,
    /// What a reader should know.
    pub warnings: Vec<String>,
}

/// How one rule came out.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Outcome {
    /// Its gate's name.
    pub gate: String,
    /// The rule as it was written.
    pub rule: String,
    /// The span and stream, unless they are the default.
    pub scope: Option<String>,
    /// Whether it holds.
    pub passed: bool,
    /// What was compared with the limit, unrounded and in the figure's unit. Null if there is nothing.
    /// It is another window's if only that one breaks the rule.
    pub measured: Value,
    /// The comparison, such as `<=`.
    pub comparison: &'static str,
    /// The limit, in the figure's unit.
    pub limit: Value,
    /// For `delta` and `ratio`, the recording's figure.
    pub value: Option<f64>,
    /// For `delta` and `ratio`, the baseline's figure.
    pub baseline: Option<f64>,
    /// Why it fails whatever was measured.
    pub reason: Option<String>,
    /// For a rule about coverage that failed: the first and last slot of each run with no value.
    pub missing_slots: Vec<(u64, u64)>,
    /// The last part of its figure's name, such as `p95_ms`.
    #[serde(skip)]
    pub figure_key: &'static str,
    /// Whether its figure is one of frames.
    #[serde(skip)]
    pub is_on_frames: bool,
    #[serde(skip)]
    measured_words: String,
    #[serde(skip)]
    limit_words: String,
}

/// A figure with no rule.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Shown {
    /// Its name.
    pub figure: String,
    /// Its value, or null.
    pub value: Value,
    /// The baseline's value, or null.
    pub baseline: Value,
    #[serde(skip)]
    words: [String; 2],
}

/// A pass in words that say what it rests on.
pub fn passed_on(origin: Origin) -> &'static str {
    match origin {
        Origin::Desktop => "passed on a desktop",
        Origin::Device => "passed on a device",
        Origin::Simulator => "passed on a simulator",
        Origin::Import => "passed on another tool's log",
    }
}

/// Checks `recording` against the gates. A rule never passes for want of data.
///
/// It reads the recording once for each span that the gates have.
pub fn check_rows(
    gates: &[Gate],
    recording: &mut dyn RowReader,
    baseline: Option<&mut dyn RowReader>,
) -> Result<Check, CheckError> {
    let mut recording = Evidence::read(recording, gates)?;
    let mut baseline = baseline.map(|baseline| Evidence::read(baseline, gates)).transpose()?;
    check_evidence(gates, &mut recording, baseline.as_mut())
}

/// [`check_rows`], for recordings that have been scanned already.
pub fn check_evidence(
    gates: &[Gate],
    recording: &mut Evidence,
    mut baseline: Option<&mut Evidence>,
) -> Result<Check, CheckError> {
    let mut rules = Vec::new();
    let mut shown = Vec::new();
    let mut rule_warnings = BTreeSet::new();
    let gap_limits = GapLimits::of_gates(gates);
    for gate in gates {
        let outlines =
            [Some(recording.outline()), baseline.as_ref().map(|baseline| baseline.outline())];
        let catalogue = Catalogue::new(outlines.into_iter().flatten(), &gate.gauges);
        for (section, earlier, span_count) in spans(gate, &recording.outline().markers)? {
            let gap_limit = gap_limits.for_section(section);
            let view = SectionView::new(recording, section, earlier, gap_limit)?;
            let base = baseline.as_deref_mut();
            let base =
                base.map(|base| SectionView::new(base, section, earlier, gap_limit)).transpose()?;
            for written in &section.rules {
                let rule = written.as_rule(&catalogue, base.is_some())?;
                rule_warnings.extend(view.warning(&rule.figure));
                rules.push(Outcome {
                    gate: gate.name.clone(),
                    rule: written.text.trim().into(),
                    scope: section.words(earlier, span_count),
                    ..judge(&rule, &view, base.as_ref())
                });
            }
            for written in &section.shown {
                let figure = written.as_figure(&catalogue)?;
                shown.push(show(&written.text, &figure, &view, base.as_ref()));
            }
        }
    }
    let origin = recording.outline().info.origin;
    let failures = rules.iter().filter(|rule| !rule.passed).count();
    let passed = failures == 0 && !rules.is_empty();
    let verdict = if passed {
        passed_on(origin).into()
    } else {
        format!("failed {failures} of {} rules", rules.len())
    };
    let mut warnings = warnings(recording, baseline.as_deref());
    warnings.extend(rule_warnings);
    Ok(Check { format: 1, passed, verdict, origin, rules, shown, warnings })
}

/// Each span to judge: its section, how many of the section's spans come before it, and how many there are.
fn spans<'a>(
    gate: &'a Gate,
    markers: &[Marker],
) -> Result<Vec<(&'a Section, usize, usize)>, UsageError> {
    let is_used = |section: &&Section| !section.rules.is_empty() || !section.shown.is_empty();
    let mut spans = Vec::new();
    for section in gate.sections.iter().filter(is_used) {
        let count = section.span_count(markers);
        if count > MAX_STEP_REPEATS {
            let step = section.step.as_deref().unwrap_or_default();
            let problem = format!(
                "the step {step:?} comes {count} times, and a gate judges at most {MAX_STEP_REPEATS}; use from and to"
            );
            return Err(UsageError::new(&gate.name, problem));
        }
        spans.extend((0..count).map(|earlier| (section, earlier, count)));
    }
    Ok(spans)
}

fn warnings(recording: &Evidence, baseline: Option<&Evidence>) -> Vec<String> {
    let outline = recording.outline();
    let mut warnings = frametare_report::warnings(outline);
    warnings.extend(silent_end(recording));
    if let Some(baseline) = baseline {
        let base_outline = baseline.outline();
        if (baseline.scan_facts.identity, base_outline) == (recording.scan_facts.identity, outline)
        {
            warnings.push("the baseline is the same recording".into());
        }
        let base_warnings = frametare_report::warnings(base_outline);
        warnings.extend(base_warnings.iter().map(|warning| format!("in the baseline, {warning}")));
        let [base, new] = [base_outline, outline].map(|side| Settings::from_info(&side.info));
        warnings.extend(differences(&[base], &[new]));
    }
    warnings
}

/// An app that hangs just before the end has only good frames, and is not yet frozen.
fn silent_end(recording: &Evidence) -> Option<String> {
    let main = recording.span(0).ok()?.summary.frames.first()?;
    let end = main.timeline.last_frame()?..=recording.outline().duration;
    let silence_s = main.timeline.longest_wait_in(&end).as_secs_f64();
    (silence_s > 1.0).then(|| format!("{} has no frames in the last {silence_s:.1} s", main.name))
}

fn show(name: &str, figure: &Figure, view: &SectionView, base: Option<&SectionView>) -> Shown {
    let values =
        [Some(view), base].map(|view| view.map(|view| view.read(figure).0).unwrap_or_default());
    let words = values.each_ref().map(|value| match value.as_f64() {
        Some(number) => figure.definition.dimension.format(number, Some(3)).0,
        None if value.is_null() => "-".into(),
        None => value.to_string(),
    });
    let [value, baseline] = values;
    Shown { figure: name.trim().into(), value, baseline, words }
}
