//! Did it get slower? Two sides of one or more runs each.

mod interval;
mod output;
mod run;

use std::collections::BTreeSet;

use serde::Serialize;

use self::interval::{Difference, Side};
pub use self::run::Run;
use crate::{figure::Dimension, setting::differences};

/// How often one figure of two equal sides may seem to differ.
const FALSE_ALARMS: f64 = 0.05;
/// With one run a side, nothing shows how runs differ by themselves. A smaller change gets no verdict.
const ONE_RUN_FLOOR: f64 = 0.10;
/// Runs that are locked to a display agree so well that a microsecond would be a certain change.
const LEAST_CHANGE: f64 = 0.005;

/// Which way a figure went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// The new side is better.
    Better,
    /// The new side is worse.
    Worse,
    /// The difference may be chance, or is too small to matter.
    NotDistinguishable,
    /// It rose. This is for an app's own gauge, of which it is not known which way is better.
    Higher,
    /// It fell. This too is for an app's own gauge.
    Lower,
    /// A run lacks the figure, or is too short to give an interval.
    Unknown,
}

/// Two sides compared. `Display` gives the table for people.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The version of this JSON form.
    pub format: u32,
    /// Of all figures together, allowing for their number. Worse in any is worse. Otherwise it is
    /// unknown if the new side lacks a figure that the base has, or if a run cannot be trusted.
    pub verdict: Direction,
    /// The names of the base side's runs.
    pub base: Vec<String>,
    /// The names of the new side's runs.
    pub new: Vec<String>,
    /// Each figure.
    pub figures: Vec<Change>,
    /// What the intervals rest on, and what they cannot show.
    pub notes: Vec<String>,
    /// What may make the sides unlike.
    pub warnings: Vec<String>,
}

/// One figure on both sides, in its own unit.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// Its name, as in a rule.
    pub figure: String,
    /// The mean of the base runs' figures.
    pub base: Option<f64>,
    /// The mean of the new runs' figures.
    pub new: Option<f64>,
    /// `new` minus `base`.
    pub change: Option<f64>,
    /// The change as a percentage of the base.
    pub change_pct: Option<f64>,
    /// The 95% confidence interval of `change`.
    pub interval: Option<(f64, f64)>,
    /// What that interval says.
    pub verdict: Direction,
    #[serde(skip)]
    dimension: Dimension,
}

/// Compares the figures that the runs have. The unit is the run, since neighbouring frames are not
/// independent; a side with one run is cut into long blocks.
pub fn compare(base: &[&Run], new: &[&Run]) -> Comparison {
    let mut warnings = Vec::new();
    let [base, new] = [base, new].map(|side| without_copies(side, &mut warnings));
    let all = || base.iter().chain(&new);
    let floor = if base.len() == 1 && new.len() == 1 { ONE_RUN_FLOOR } else { 0.0 };

    let mut seen = BTreeSet::new();
    let kinds = all().flat_map(|run| &run.figures).filter(|figure| seen.insert(&figure.name));
    let (mut figures, mut judged, mut has_lost_figure) = (Vec::new(), Vec::new(), false);
    for kind in kinds {
        let [before, after] = [&base, &new].map(|runs| Side::of(runs, &kind.name));
        let [old, now] = [&before, &after].map(|side| side.as_ref().map(|side| side.value));
        let change = now.zip(old).map(|(now, old)| now - old);
        let difference =
            before.zip(after).and_then(|(before, after)| Difference::of(&before, &after));
        let least = floor * old.unwrap_or(0.0).abs();
        let matters =
            change.is_some_and(|change| change.abs() >= LEAST_CHANGE * old.unwrap_or(0.0).abs());
        has_lost_figure |= old.is_some() && now.is_none() && kind.higher_is_better.is_some();
        let verdict_at = move |false_alarms| {
            let Some((low, high)) = difference.map(|it| it.interval(false_alarms)) else {
                return Direction::Unknown;
            };
            match (matters && low > least, matters && high < -least, kind.higher_is_better) {
                (false, false, _) => Direction::NotDistinguishable,
                (rose, _, Some(higher_is_better)) if rose == higher_is_better => Direction::Better,
                (.., Some(_)) => Direction::Worse,
                (true, _, None) => Direction::Higher,
                (false, _, None) => Direction::Lower,
            }
        };
        judged.extend(difference.and(kind.higher_is_better).map(|_| verdict_at));
        figures.push(Change {
            figure: kind.name.clone(),
            base: old,
            new: now,
            change,
            change_pct: change
                .zip(old.filter(|old| *old != 0.0))
                .map(|(change, old)| 100.0 * change / old.abs()),
            interval: difference.map(|difference| difference.interval(FALSE_ALARMS)),
            verdict: verdict_at(FALSE_ALARMS),
            dimension: kind.dimension,
        });
    }
    // Among twenty figures, one raises a false alarm. So each gets its share of the allowance.
    let strict: Vec<_> =
        judged.iter().map(|verdict_at| verdict_at(FALSE_ALARMS / judged.len() as f64)).collect();
    // A build that draws nothing has no slow frames and little CPU, and is not better.
    let is_sure = !has_lost_figure && all().all(|run| run.is_sound);
    let verdicts = [Direction::Worse, Direction::Better, Direction::NotDistinguishable];
    let verdict = verdicts.into_iter().find(|verdict| strict.contains(verdict));
    let verdict = verdict
        .filter(|verdict| is_sure || *verdict == Direction::Worse)
        .unwrap_or(Direction::Unknown);
    let shared = base.iter().filter(|run| new.iter().any(|other| other.identity == run.identity));
    warnings.extend(shared.map(|run| format!("{} is on both sides", run.name)));

    let [base_settings, new_settings] =
        [&base, &new].map(|runs| runs.iter().map(|run| &run.setting).collect::<Vec<_>>());
    warnings.extend(differences(&base_settings, &new_settings));
    warnings.extend(
        all().flat_map(|run| run.warnings.iter().map(|warning| format!("{}: {warning}", run.name))),
    );
    let notes = notes(base.len(), new.len(), &figures);
    let [base, new] = [&base, &new].map(|runs| runs.iter().map(|run| run.name.clone()).collect());
    Comparison { format: 1, verdict, base, new, figures, notes, warnings }
}

/// A copy would pass for a second run that agrees perfectly.
fn without_copies<'a>(runs: &[&'a Run], warnings: &mut Vec<String>) -> Vec<&'a Run> {
    let mut kept = Vec::<&Run>::new();
    for run in runs {
        match kept.iter().find(|other| other.identity == run.identity) {
            Some(other) => warnings
                .push(format!("{} is the same run as {}, and counts once", run.name, other.name)),
            None => kept.push(run),
        }
    }
    kept
}

fn notes(base_runs: usize, new_runs: usize, figures: &[Change]) -> Vec<String> {
    let method = match (base_runs, new_runs) {
        (1, 1) => format!(
            "With one run a side, the intervals come from long blocks within each. One run cannot show how runs differ by themselves, so a change of under {:.0}% gets no verdict, and a larger one may still be chance. Record five runs a side.",
            100.0 * ONE_RUN_FLOOR
        ),
        (1, _) | (_, 1) => "One side has one run, which cannot show how its runs differ. It is taken to vary as its own blocks do, or as the other side's runs do, whichever is more.".into(),
        _ => format!("The intervals come from {base_runs} and {new_runs} runs."),
    };
    let unknown = figures.iter().any(|figure| figure.verdict == Direction::Unknown);
    let unknown = unknown.then(|| "A figure is unknown if a run lacks it, or if a side's only run is under 5 s or has a block without it.".into());
    [method].into_iter().chain(unknown).collect()
}
