//! One recording against rules.

mod output;
mod view;

use frametare_core::{Origin, Recording, Timing};
use frametare_report::warnings;
use serde::Serialize;
use serde_json::Value;

use self::view::View;
pub(crate) use self::view::unsoundness;
use crate::{
    Gate, UsageError,
    compare::{Setting, differences},
    figure::{Catalogue, Figure},
    rule::{Against, Rule},
};

/// The verdict on a recording. `Display` gives the table for people.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// The version of this JSON form.
    pub format: u32,
    /// Whether every rule holds.
    pub passed: bool,
    /// The same in words, with the evidence: `passed on a simulator`.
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
#[non_exhaustive]
pub struct Outcome {
    /// Its gate's name.
    pub gate: String,
    /// As it was written.
    pub rule: String,
    /// The span and stream, unless they are the default.
    pub scope: Option<String>,
    /// Whether it holds.
    pub passed: bool,
    /// What was set against the limit, unrounded and in the figure's unit. Null if there is nothing.
    pub measured: Value,
    /// Such as `<=`.
    pub comparison: &'static str,
    /// In the same unit.
    pub limit: Value,
    /// For `delta` and `ratio`, the recording's figure.
    pub value: Option<f64>,
    /// And the baseline's.
    pub baseline: Option<f64>,
    /// Why it fails whatever was measured.
    pub reason: Option<String>,
    /// For a rule about coverage that failed: the first and last slot of each run with no value.
    pub missing_slots: Vec<(u64, u64)>,
    #[serde(skip)]
    measured_words: String,
    #[serde(skip)]
    limit_words: String,
}

/// A figure with no rule.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Shown {
    /// Its name.
    pub figure: String,
    /// Its value, or null.
    pub value: Value,
    /// The baseline's.
    pub baseline: Value,
    #[serde(skip)]
    words: [String; 2],
}

/// A pass in words that say what it rests on.
pub(crate) fn passed_on(origin: Origin) -> &'static str {
    match origin {
        Origin::Desktop => "passed on a desktop",
        Origin::Device => "passed on a device",
        Origin::Simulator => "passed on a simulator",
        Origin::Import => "passed on another tool's log",
    }
}

/// Holds `recording` to the gates. A rule never passes for want of data.
pub fn check(
    gates: &[Gate],
    recording: &Recording,
    baseline: Option<&Recording>,
) -> Result<Check, UsageError> {
    check_where(gates, recording, baseline, unsoundness(recording), |_| true)
}

/// Only the rules about `wanted` figures. Each of them fails if there is an `unsound` reason.
pub(crate) fn check_where(
    gates: &[Gate],
    recording: &Recording,
    baseline: Option<&Recording>,
    unsound: Option<String>,
    wanted: impl Fn(&Rule) -> bool,
) -> Result<Check, UsageError> {
    let (mut rules, mut shown) = (Vec::new(), Vec::new());
    let unsound_baseline = baseline.and_then(unsoundness);
    for gate in gates {
        let catalogue = Catalogue::new([recording].into_iter().chain(baseline), &gate.gauges);
        for section in &gate.sections {
            let view = View::new(recording, &section.scope, unsound.clone());
            let base = baseline
                .map(|baseline| View::new(baseline, &section.scope, unsound_baseline.clone()));
            for written in &section.rules {
                let rule = written.as_rule(&catalogue, baseline.is_some())?;
                rules.extend(wanted(&rule).then(|| Outcome {
                    gate: gate.name.clone(),
                    rule: written.text.trim().into(),
                    scope: section.scope.words(),
                    ..judge(&rule, &view, base.as_ref())
                }));
            }
            for written in &section.shown {
                shown.push(show(
                    &written.text,
                    &written.as_figure(&catalogue)?,
                    &view,
                    base.as_ref(),
                ));
            }
        }
    }
    let mut all_warnings = warnings(recording);
    all_warnings.extend(silent_ends(recording));
    if let Some(baseline) = baseline {
        all_warnings
            .extend((baseline == recording).then(|| "the baseline is the same recording".into()));
        all_warnings
            .extend(warnings(baseline).iter().map(|warning| format!("in the baseline, {warning}")));
        all_warnings.extend(differences(&[&Setting::of(baseline)], &[&Setting::of(recording)]));
    }
    let (failures, origin) =
        (rules.iter().filter(|rule| !rule.passed).count(), recording.info.origin);
    let passed = failures == 0 && !rules.is_empty();
    let verdict = if passed {
        passed_on(origin).into()
    } else {
        format!("failed {failures} of {} rules", rules.len())
    };
    Ok(Check { format: 1, passed, verdict, origin, rules, shown, warnings: all_warnings })
}

/// A frame that never comes has no frame time, so an app that has frozen for good has only good frames.
fn silent_ends(recording: &Recording) -> impl Iterator<Item = String> {
    let main = recording.streams.iter().max_by_key(|frames| frames.frames.len());
    main.filter(|it| !matches!(it.stream.timing, Timing::BetweenPresentsLessRests | Timing::FromIntendedVsync)).into_iter().filter_map(|it| {
        let silence_s = recording.duration.saturating_sub(it.frames.last()?.at).as_secs_f64();
        (silence_s > 1.0).then(|| format!("{} has no frames in the last {silence_s:.1} s; a rule on frames.max_gap_s would catch a freeze", it.stream.name))
    })
}

fn judge(rule: &Rule, view: &View, base: Option<&View>) -> Outcome {
    let (value, mut reason) = view.read(&rule.figure);
    let (mut measured, mut sides) = (value.clone(), (None, None));
    if let Some((against, base)) = rule.against.zip(base) {
        let (base_value, base_reason) = base.read(&rule.figure);
        sides = (value.as_f64(), base_value.as_f64());
        measured = match (sides.0.zip(sides.1), against) {
            (Some((new, old)), Against::Delta) => (new - old).into(),
            (Some((new, old)), Against::Ratio) if old > 0.0 => (new / old).into(),
            _ => Value::Null,
        };
        reason = reason.or(base_reason.map(|reason| format!("in the baseline, {reason}"))).or_else(
            || {
                measured.is_null().then(|| {
                    "the baseline's figure is not above 0, so there is no ratio; use delta".into()
                })
            },
        );
    }
    let passed = reason.is_none() && rule.holds_for(&measured);
    let mut measured_words =
        if measured.is_null() { "-".into() } else { rule.measured_words(&measured) };
    if let (Some(new), Some(old)) = sides {
        let [new, old] = [new, old].map(|side| rule.figure.dimension.words(side, Some(3)).0);
        measured_words += &format!(" ({old} to {new})");
    }
    Outcome {
        gate: String::new(),
        rule: String::new(),
        scope: None,
        passed,
        measured,
        comparison: rule.comparison,
        limit: rule.limit.clone(),
        value: sides.0,
        baseline: sides.1,
        reason,
        missing_slots: if passed { vec![] } else { view.missing_slots(&rule.figure) },
        measured_words,
        limit_words: rule.limit_words(),
    }
}

fn show(name: &str, figure: &Figure, view: &View, base: Option<&View>) -> Shown {
    let values =
        [Some(view), base].map(|view| view.map(|view| view.read(figure).0).unwrap_or_default());
    let words = values.each_ref().map(|value| match value {
        Value::Null => "-".into(),
        value => value
            .as_f64()
            .map_or_else(|| value.to_string(), |it| figure.dimension.words(it, Some(3)).0),
    });
    let [value, baseline] = values;
    Shown { figure: name.trim().into(), value, baseline, words }
}
