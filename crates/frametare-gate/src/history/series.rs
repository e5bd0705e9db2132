//! One figure in each build's runs, and what it takes for a change in it.

use std::collections::{BTreeMap, HashMap};

use frametare_core::stats::median;
use frametare_report::{
    Dimension,
    figures::{Better, Definition, Shape},
};
use itertools::Itertools;

use super::{
    changes::{self, Criteria, Found},
    machine::{Machine, of_usual_length},
    proposal::Point,
    stalls,
};
use crate::{compare::SAME_LENGTH, figure::Part};

pub(super) const HARMED_RUNS: Definition = Definition {
    key: "crashed_or_hung_pct",
    heading: "crashed or hung",
    dimension: Dimension::Percent,
    better: Better::Lower,
    shape: Shape::Typical,
};
const WORKLOAD: Definition = Definition {
    key: "workload_pct",
    heading: "workload done",
    dimension: Dimension::Percent,
    better: Better::Higher,
    shape: Shape::Typical,
};
/// These do not grow with a run's length, and yet rest on its few slowest frames.
const OF_SLOWEST_FRAMES: [&str; 5] =
    ["low1_fps", "p99_ms", "hitch_ms_per_s", "stutter_pct", "late_pct"];
/// The usual one of so many runs shows the whole workload, even if one of them quit early.
const FIRST_RUNS: usize = 3;

pub(super) struct Series {
    pub figure: String,
    pub definition: Definition,
    part: Part,
    /// The values of each build's runs, by its place.
    pub by_build: BTreeMap<usize, Vec<f64>>,
}

/// Each figure that a comparison of the machine's runs would judge.
pub(super) fn of_machine(machine: &Machine) -> Vec<Series> {
    let mut lengths_s = machine.sound_runs().map(|(_, run)| run.duration_s).collect_vec();
    let usual_s = median(&mut lengths_s).unwrap_or_default();
    // Counts are followed in runs of which any two have one length.
    let reach = (1.0 + SAME_LENGTH).sqrt();
    let one_length = usual_s / reach..=usual_s * reach;

    let (mut all, mut places, mut example) = (Vec::new(), HashMap::new(), None);
    for (build, run) in machine.sound_runs() {
        // Streams are matched with an earlier run's, so that a slowdown cannot change which is the main one.
        let figures =
            example.and_then(|example| run.judged_against(example)).unwrap_or_else(|| {
                example = run.has_frames().then_some(run).or(example);
                run.judged_against(run).unwrap_or_default()
            });
        for measured in figures {
            let definition = measured.figure.definition;
            let is_whole = measured.loss.is_none() && measured.shortfall.is_none();
            if !is_whole
                || (definition.shape == Shape::Total && !one_length.contains(&run.duration_s))
            {
                continue;
            }
            let place = *places.entry(measured.name.clone()).or_insert(all.len());
            if place == all.len() {
                let (figure, part) = (measured.name, measured.figure.part);
                all.push(Series { figure, definition, part, by_build: BTreeMap::new() });
            }
            all[place].by_build.entry(build).or_default().push(measured.value);
        }
    }
    all.extend(workload(machine));
    all
}

/// How much of the first runs' work each run did. `None` unless some run quit early.
fn workload(machine: &Machine) -> Option<Series> {
    let drawing = machine.sound_runs().map(|(_, run)| run).filter(|run| run.has_frames());
    let first = of_usual_length(drawing.take(FIRST_RUNS))?;
    let mut by_build = BTreeMap::<usize, Vec<f64>>::new();
    for (build, run) in machine.sound_runs() {
        by_build
            .entry(build)
            .or_default()
            .push(100.0 * run.share_of_workload(first).unwrap_or(1.0));
    }
    let has_quit = by_build.values().flatten().any(|percent| *percent < 100.0);
    has_quit.then(|| Series {
        figure: WORKLOAD.key.into(),
        definition: WORKLOAD,
        part: Part::Recording,
        by_build,
    })
}

impl Series {
    pub fn sign(&self) -> f64 {
        crate::figure::worse_sign(self.definition.better)
    }

    pub fn is_speed(&self) -> bool {
        self.figure == "frames.mean_ms"
    }

    /// Whether its runs vary about as normal noise does. A ledger counts exactly.
    pub fn is_steady(&self) -> bool {
        let Definition { key, shape, .. } = self.definition;
        matches!(self.part, Part::Ledger(_))
            || (shape == Shape::Typical && !OF_SLOWEST_FRAMES.contains(&key))
    }

    pub fn is_longest_gap(&self) -> bool {
        self.part == Part::Frames && self.definition.key == "max_gap_s"
    }

    /// The places of the builds that have the figure, and what was found among those. Levels are times [`Series::sign`].
    pub fn find_changes(&self, machine: &Machine, false_alarms: f64) -> (Vec<usize>, Found) {
        let points = self.by_build.iter().filter_map(|(build, runs)| {
            let runs = runs.iter().map(|value| self.sign() * value).collect();
            Some((*build, Point::new(runs, machine.harmed_runs_near(*build))?))
        });
        let (places, points): (Vec<_>, Vec<_>) = points.unzip();
        let criteria = match self.is_steady() {
            true => Criteria {
                false_alarms,
                least_share: 0.02,
                least_runs: 2.0,
                has_long_tail: false,
                plain_excess: None,
            },
            false => Criteria {
                false_alarms: false_alarms / 100.0,
                least_share: 0.1,
                least_runs: 3.0,
                has_long_tail: true,
                plain_excess: self.is_longest_gap().then_some(stalls::MARGIN_S),
            },
        };
        (places, changes::find(&points, &criteria))
    }
}
