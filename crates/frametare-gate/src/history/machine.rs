//! The runs of one machine or device. Runs on different ones are never compared.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::RangeInclusive,
};

use frametare_core::stats::median;
use itertools::Itertools;

use super::{PlacedRun, harm::Tally};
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

    /// Whether a figure that improved between these builds is a gain. It is not if the first of the later builds
    /// was harmed, or if they draw fewer frames a second: a build that does less is not better for costing less.
    pub fn can_gain(&self, before: &RangeInclusive<usize>, after: &RangeInclusive<usize>) -> bool {
        let [rate_before, rate_after] = [before, after].map(|builds| {
            let runs = self.sound_runs().filter(|(build, _)| builds.contains(build));
            median(&mut runs.filter_map(|(_, run)| run.frames_per_second()).collect_vec())
        });
        let draws_less = rate_before
            .is_some_and(|before| rate_after.unwrap_or(0.0) < (1.0 - FEWER_FRAMES) * before);
        !draws_less && self.tallies[after.start()].harmed == 0
    }
}
