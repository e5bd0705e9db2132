//! The order of the builds, and the reasons to doubt it.

use std::{cmp::Ordering, collections::HashMap};

use itertools::{Itertools, chain};

use super::{HistoryEntry, PlacedRun};

const OTHER_ORDERS: &str = "--order tag or --order git gives another order";

/// How builds are ordered.
#[derive(Clone, Debug, PartialEq)]
pub enum BuildOrder {
    /// By when their first runs were recorded.
    Time,
    /// By their names, in which `v1.9` comes before `v1.10`.
    Tag,
    /// By the place of each name's commit. A build that is not here is left out.
    Git(HashMap<String, usize>),
}

impl BuildOrder {
    pub(super) fn knows(&self, build: &str) -> bool {
        match self {
            Self::Git(places) => places.contains_key(build),
            Self::Time | Self::Tag => true,
        }
    }

    /// Runs of one build stay in the order of time.
    pub(super) fn sort(&self, entries: &mut [HistoryEntry]) {
        entries.sort_by(|one, other| {
            let [one_build, other_build] =
                [one, other].map(|entry| entry.build().unwrap_or_default());
            let by_build = match self {
                Self::Time => Ordering::Equal,
                Self::Tag => alphanumeric_sort::compare_str(one_build, other_build),
                Self::Git(places) => places.get(one_build).cmp(&places.get(other_build)),
            };
            by_build.then(one.started.cmp(&other.started))
        });
    }

    pub(super) fn warnings(&self, runs: &[PlacedRun]) -> Vec<String> {
        let (undated, mut dated): (Vec<_>, Vec<_>) =
            runs.iter().partition(|run| run.entry.is_dated_by_file);
        dated.sort_by_key(|run| run.entry.started);
        let on_one_machine = dated.iter().copied().filter(|run| run.entry.machine_name.is_some());
        let by_machine = on_one_machine.into_group_map_by(|run| run.entry.machine(true));
        let competing =
            by_machine.values().filter_map(|runs| first_overlap(runs, |_, _| true)).min();
        let competing = competing.map(|(one, other)| {
            format!(
                "{one} and {other} overlap in time on one machine, and may have slowed each other"
            )
        });
        if *self != Self::Time {
            return Vec::from_iter(competing);
        }
        let by_files = (undated.len() > 1).then(|| {
            let count = undated.len();
            format!("{count} runs have no time of their own, and are ordered by their files' times, which copying changes; {OTHER_ORDERS}")
        });
        let in_turns = || {
            let (earlier, later) =
                dated.iter().tuple_windows().find(|(one, next)| next.build < one.build)?;
            Some((earlier.entry.build()?, later.entry.build()?))
        };
        let at_once = first_overlap(&dated, |one, other| one.build != other.build);
        let unsure = at_once.or_else(in_turns).map(|(one, other)| {
            format!("the runs of different builds overlap in time, as with {one} and {other}, so time may not give the builds' order; {OTHER_ORDERS}")
        });
        chain!(by_files, unsure, competing).collect()
    }
}

/// The names of the first two runs that were recorded at once, and for which `counts` holds. `runs` are in the order of time.
fn first_overlap<'a>(
    runs: &[&PlacedRun<'a>],
    counts: fn(&PlacedRun, &PlacedRun) -> bool,
) -> Option<(&'a str, &'a str)> {
    runs.iter().enumerate().find_map(|(index, run)| {
        let starts_within = |later: &&&PlacedRun| {
            later
                .entry
                .started
                .duration_since(run.entry.started)
                .is_ok_and(|after| after < run.entry.length)
        };
        let other =
            runs[index + 1..].iter().take_while(starts_within).find(|later| counts(run, later))?;
        Some((&*run.entry.name, &*other.entry.name))
    })
}
