//! When a bench on a busy machine needs more runs, and what it says of them.
//!
//! To look at the verdict after each pair and stop when it is known would give equal builds many chances to fail.
//! So runs are added by how much all runs differ, whichever side they are of. For equal builds that says nothing of
//! which side is ahead, and the one verdict at the end keeps its rate of false alarms (blinded re-estimation of the
//! sample size). Only a difference far beyond chance ends it sooner (the Haybittle-Peto rule).

use frametare_core::stats::mean;
use itertools::Itertools;
use serde::Serialize;

use super::{Change, Direction, Run, compare};

/// The slowdown that the runs should be able to show.
const WANTED_CHANGE: f64 = 0.05;
/// A change of so many standard errors is found four times in five.
const ERRORS_TO_FIND: f64 = 3.0;
/// A change of so many times the reach of its 95% interval comes by chance in under 1 of 500 pairs of sides.
const DECISIVE_REACHES: f64 = 2.5;
/// Fewer runs a side cannot show how much runs differ.
const MIN_RUNS: usize = 3;

/// Whether more runs could tell more: these differ too much to show a slowdown of 5%, and show no plain change.
pub fn is_answer_open(base: &[&Run], new: &[&Run]) -> bool {
    let runs_per_side = base.len().min(new.len());
    if runs_per_side < MIN_RUNS {
        return true;
    }
    let speeds = base.iter().chain(new).filter_map(|run| speed_of(run)).collect_vec();
    let Some(middle) = mean(speeds.iter().copied()) else { return false };
    let squares: f64 = speeds.iter().map(|speed| (speed - middle).powi(2)).sum();
    let standard_error = (2.0 * squares / (speeds.len() - 1) as f64 / runs_per_side as f64).sqrt();
    if ERRORS_TO_FIND * standard_error <= WANTED_CHANGE * middle {
        return false;
    }
    let comparison = compare(base, new);
    let is_decisive = |change: &Change| {
        let Some(((low, high), size)) = change.interval.zip(change.change) else { return false };
        change.verdict == comparison.verdict && size.abs() > DECISIVE_REACHES * (high - low) / 2.0
    };
    match comparison.verdict {
        Direction::Worse => !comparison.figures.iter().any(is_decisive),
        // A gain in another figure leaves open whether the frames are slower.
        Direction::Better => !comparison
            .figures
            .iter()
            .any(|change| change.figure == "frames.mean_ms" && is_decisive(change)),
        _ => true,
    }
}

/// The mean frame time, or without frames the first figure that is judged.
fn speed_of(run: &Run) -> Option<f64> {
    let mean_ms = run.judged().find(|measured| measured.name == "frames.mean_ms");
    Some(mean_ms.or_else(|| run.judged().next())?.value)
}

/// How busy the machine was during a bench, and the runs that were added for that.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct BenchRecord {
    /// Whether other work held the app up in any run.
    pub is_machine_busy: bool,
    /// How many runs each side got beyond those that were asked for.
    pub added_runs: u32,
    /// The most runs that a side could get.
    pub max_runs: u32,
    /// Whether it stopped at that limit, with the machine busy and the answer still open.
    pub is_still_open: bool,
    /// Each run but the warm-ups, in the order of time.
    pub runs: Vec<RunLoad>,
}

/// How one run shared the machine. What could not be read is `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RunLoad {
    /// Its name, such as `base-1`.
    pub run: String,
    /// `base` or `new`.
    pub side: &'static str,
    /// The share of the time for which the app's thread was ready to run and had no core. Its other threads cause that too.
    pub core_wait_pct: Option<f64>,
    /// Which thread that is: `presenting`, or without frame hooks `busiest`.
    pub core_wait_thread: Option<&'static str>,
    /// The CPU that other programs used on the cores that the app may use. 100 is one core.
    pub other_cpu_pct: Option<f64>,
    /// Whether that work held the app up.
    pub is_busy: bool,
}

impl BenchRecord {
    pub(super) fn remarks(&self, verdict: Direction) -> Vec<String> {
        let wait_of = |side| {
            mean(
                self.runs.iter().filter(|run| run.side == side).filter_map(|run| run.core_wait_pct),
            )
        };
        let mut remarks = Vec::new();
        if let Some((base, new)) = wait_of("base").zip(wait_of("new")) {
            remarks.push(format!(
                "The app waited for a core for {base:.1}% of the time on the base side, and {new:.1}% on the new side."
            ));
        }
        let busy = self.runs.iter().filter(|run| run.is_busy).collect_vec();
        if let Some(other_pct) = mean(busy.iter().filter_map(|run| run.other_cpu_pct)) {
            let (count, all, cores) = (busy.len(), self.runs.len(), other_pct / 100.0);
            let added = match self.added_runs {
                0 => "No run was added.".into(),
                1 => "1 run was added to each side.".into(),
                count => format!("{count} runs were added to each side."),
            };
            remarks.push(format!(
                "The machine was busy in {count} of {all} runs: other work used {cores:.1} cores. {added}"
            ));
        }
        if self.is_still_open && verdict != Direction::Worse {
            remarks.push(format!(
                "At the limit of {} runs a side, they still differ too much to show a slowdown of {:.0}%. Use a quieter machine, or raise --max-runs.",
                self.max_runs,
                100.0 * WANTED_CHANGE
            ));
        }
        remarks
    }
}
