//! Whether one rule holds in one span.

use serde_json::Value;

use super::{Outcome, view::SectionView};
use crate::{
    figure::Part,
    rule::{Against, Rule},
};

/// What a rule compares with its limit.
struct Reading {
    measured: Value,
    /// For `delta` and `ratio`, the recording's figure and the baseline's.
    sides: [Option<f64>; 2],
}

impl Reading {
    fn new(rule: &Rule, value: Value, base_value: Option<f64>) -> Self {
        let Some(against) = rule.against else { return Self { measured: value, sides: [None; 2] } };
        let measured = match (value.as_f64().zip(base_value), against) {
            (Some((new, old)), Against::Delta) => (new - old).into(),
            (Some((new, old)), Against::Ratio) if old > 0.0 => (new / old).into(),
            _ => Value::Null,
        };
        Self { measured, sides: [value.as_f64(), base_value] }
    }

    fn words(&self, rule: &Rule) -> String {
        let measured = match self.measured {
            Value::Null => "-".into(),
            _ => rule.measured_words(&self.measured),
        };
        let [Some(new), Some(old)] = self.sides else { return measured };
        let [new, old] =
            [new, old].map(|side| rule.figure.definition.dimension.format(side, Some(3)).0);
        format!("{measured} ({old} to {new})")
    }
}

/// The caller names the outcome's gate, rule and scope.
pub(super) fn judge(rule: &Rule, view: &SectionView, base: Option<&SectionView>) -> Outcome {
    let base = base.filter(|_| rule.against.is_some());
    let (mut reading, mut reason) = read(rule, view, base);
    if reason.is_none() && rule.holds_for(&reading.measured) {
        let [_, base_value] = reading.sides;
        reason = broken_between_freezes(rule, view, base_value);
        if reason.is_none()
            && let Some((name, of_twin)) = breaking_twin(rule, view, base, base_value)
        {
            reading = of_twin;
            reason = Some(format!(
                "that is in {name:?}, which draws at the same pace as the main window; --stream judges one window alone"
            ));
        }
    }
    let passed = reason.is_none() && rule.holds_for(&reading.measured);
    let [value, baseline] = reading.sides;
    Outcome {
        gate: String::new(),
        rule: String::new(),
        scope: None,
        passed,
        measured_words: reading.words(rule),
        measured: reading.measured,
        comparison: rule.comparison,
        limit: rule.limit.clone(),
        value,
        baseline,
        reason,
        missing_slots: if passed { vec![] } else { view.missing_slots(&rule.figure) },
        figure_key: rule.figure.definition.key,
        is_on_frames: rule.figure.part == Part::Frames,
        limit_words: rule.limit_words(),
    }
}

/// The reading, and why no rule may pass on it.
fn read(rule: &Rule, view: &SectionView, base: Option<&SectionView>) -> (Reading, Option<String>) {
    let (value, reason) = view.read(&rule.figure);
    let (base_value, base_reason) = base.map(|base| base.read(&rule.figure)).unwrap_or_default();
    let reading = Reading::new(rule, value, base_value.as_f64());
    let no_ratio = "the baseline's figure is not above 0, so there is no ratio; use delta";
    let reason = reason
        .or(base_reason.map(|reason| format!("in the baseline, {reason}")))
        .or_else(|| (base.is_some() && reading.measured.is_null()).then(|| no_ratio.into()))
        // A baseline need not cover its span.
        .or_else(|| view.shortfall(&rule.figure));
    (reading, reason)
}

fn broken_between_freezes(
    rule: &Rule,
    view: &SectionView,
    base_value: Option<f64>,
) -> Option<String> {
    let Reading { measured, .. } =
        Reading::new(rule, view.between_freezes(&rule.figure)?.into(), base_value);
    (!rule.holds_for(&measured)).then(|| {
        let words = rule.measured_words(&measured);
        format!("without the time in which the app was frozen, it is {words}")
    })
}

/// The name and the reading of the first twin of the main stream that breaks the rule.
fn breaking_twin<'a>(
    rule: &Rule,
    view: &SectionView<'a>,
    base: Option<&SectionView>,
    base_main_value: Option<f64>,
) -> Option<(&'a str, Reading)> {
    view.of_twins(&rule.figure).enumerate().find_map(|(rank, (name, value))| {
        // A window that the baseline lacks is held to the baseline's main one.
        let base_value = base
            .and_then(|base| base.of_like_twin(&rule.figure, name, rank))
            .map_or(base_main_value, |own| own.as_f64());
        let reading = Reading::new(rule, value, base_value);
        (!reading.measured.is_null() && !rule.holds_for(&reading.measured))
            .then_some((name, reading))
    })
}
