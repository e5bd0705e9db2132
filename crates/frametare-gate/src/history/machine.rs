//! The runs of one machine or device. Runs on different ones are never compared.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::RangeInclusive,
};

use frametare_core::stats::median;
use itertools::Itertools;

use super::{PlacedRun, harm::Tally, stalls};
use crate::Run;

/// A smaller fall in the number of frames is within what start-up changes.
const FEWER_FRAMES: f64 = 0.02;

pub(super) struct Machine<'a> {
    pub name: String,
    pub runs: Vec<PlacedRun<'a>>,
    /// By the place of each build that ran on it.
    pub tallies: BTreeMap<usize, Tally>,
}

/// In the order of their first use.
pub(super) fn split(runs: Vec<PlacedRun>, build_count: usize) -> Vec<Machine> {
    // A CI service gives each job a host with a new name, though the hardware is the same.
    let names = BTreeSet::from_iter(runs.iter().map(|run| &run.entry.machine_name));
    let names_last = names.len() <= 2.max(build_count / 2);
    let (mut machines, mut places) = (Vec::new(), HashMap::new());
    for run in runs {
        let name = run.entry.machine(names_last);
        let place = *places.entry(name.clone()).or_insert(machines.len());
        if place == machines.len() {
            machines.push(Machine { name, runs: Vec::new(), tallies: BTreeMap::new() });
        }
        let tally = machines[place].tallies.entry(run.build).or_default();
        tally.runs += 1;
        tally.harmed += usize::from(run.harm.is_some());
        machines[place].runs.push(run);
    }
    machines
}

impl Machine<'_> {
    /// The runs that count in the figures, each with its build's place.
    pub fn sound_runs(&self) -> impl Iterator<Item = (usize, &Run)> {
        let sound = self.runs.iter().filter(|run| run.harm.is_none());
        sound.filter_map(|run| Some((run.build, run.entry.run.as_ref()?)))
    }

    /// The harmed runs of a build, and of the builds beside it that have no others.
    pub fn harmed_runs_near(&self, build: usize) -> usize {
        let is_lost = |(_, tally): &(&usize, &Tally)| tally.harmed == tally.runs;
        let earlier = self.tallies.range(..build).rev().take_while(is_lost);
        let later = self.tallies.range(build + 1..).take_while(is_lost);
        let all = earlier.chain(later).chain(self.tallies.get_key_value(&build));
        all.map(|(_, tally)| tally.harmed).sum()
    }

    /// Whether a figure that improved between these builds is a gain. A build that does less is not better for
    /// costing less. So it is no gain if the later builds draw fewer frames a second, if the first of them was
    /// harmed, or if the first or most of them stall or quit early.
    pub fn can_gain(&self, before: &RangeInclusive<usize>, after: &RangeInclusive<usize>) -> bool {
        let [earlier, later] = [before, after].map(|builds| {
            self.sound_runs().filter(|(build, _)| builds.contains(build)).collect_vec()
        });
        let median_of = |runs: &[(usize, &Run)], figure: fn(&Run) -> Option<f64>| {
            median(&mut runs.iter().filter_map(|(_, run)| figure(run)).collect_vec())
        };
        let [rate_before, rate_after] =
            [&earlier, &later].map(|runs| median_of(runs, Run::frames_per_second));
        let limit_s = median_of(&earlier, Run::max_gap_s).map_or(f64::INFINITY, stalls::limit_s);
        let usual = of_usual_length(earlier.iter().map(|(_, run)| *run));
        let failed = later.iter().filter(|(_, run)| {
            run.max_gap_s().is_some_and(|gap_s| gap_s > limit_s)
                || usual.is_some_and(|usual| run.share_of_workload(usual).is_some())
        });
        let failed = failed.map(|(build, _)| build).collect_vec();
        let has_failed = failed.contains(&after.start()) || 2 * failed.len() >= later.len();
        let draws_less = rate_before
            .is_some_and(|before| rate_after.unwrap_or(0.0) < (1.0 - FEWER_FRAMES) * before);
        !draws_less && !has_failed && self.tallies[after.start()].harmed == 0
    }
}

/// The run of median length. Of two in the middle it is the longer, since the other may have quit early.
pub(super) fn of_usual_length<'a>(runs: impl Iterator<Item = &'a Run>) -> Option<&'a Run> {
    let mut sorted = runs.sorted_by(|one, other| one.duration_s.total_cmp(&other.duration_s));
    sorted.nth(sorted.len() / 2)
}
