//! Many builds in the order of time: each figure's trend, and the builds at which it changed.

mod changes;
mod entry;
mod output;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use frametare_core::stats::median;
use frametare_report::figures::{Better, Definition};
use serde::Serialize;

pub use self::entry::HistoryEntry;
use self::{changes::Criteria, entry::is_of_slowest_frames};
use crate::Direction;

/// How often a history in which nothing changed may seem to have a change, in any figure.
const FALSE_ALARMS: f64 = 0.03;

/// The trends of many builds. `Display` gives the tables for people.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct History {
    /// The version of this JSON form.
    pub format: u32,
    /// The builds, in the order of their first runs.
    pub builds: Vec<Build>,
    /// Each figure that is better one way.
    pub trends: Vec<FigureTrend>,
    /// Where a figure changed, in the order of the builds.
    pub changes: Vec<HistoryChange>,
    /// Where a machine or device was first used, after the first build. Runs on different ones are never compared.
    pub machine_changes: Vec<MachineChange>,
    /// The runs that count in no figure.
    pub left_out: Vec<LeftOut>,
    /// What a reader should know.
    pub warnings: Vec<String>,
}

/// The runs that have one value of the tag.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Build {
    /// The tag's value, or without a tag the file's name.
    pub name: String,
    /// The names of its runs that count.
    pub runs: Vec<String>,
}

/// One figure on one machine.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FigureTrend {
    /// Its name, as in a rule.
    pub figure: String,
    /// The machine or device.
    pub machine: String,
    /// The median of each build's runs. `None` where it has none with the figure on this machine.
    pub values: Vec<Option<f64>>,
    /// The builds whose only run is far from those before and after it, and so is no change.
    pub odd_builds: Vec<String>,
    #[serde(skip)]
    definition: Definition,
}

/// A lasting change in one figure.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct HistoryChange {
    /// The figure's name, as in a rule.
    pub figure: String,
    /// The first build with the new value.
    pub at: String,
    /// The mean of the builds before, back to the figure's previous change.
    pub before: f64,
    /// The mean of the builds from there on, up to its next change.
    pub after: f64,
    /// Better or worse.
    pub verdict: Direction,
    /// The machine or device.
    pub machine: String,
    /// Its places in `builds` and in `trends`.
    #[serde(skip)]
    build: usize,
    #[serde(skip)]
    trend: usize,
}

/// The first use of another machine or device.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MachineChange {
    /// The first build that ran on it.
    pub at: String,
    /// The machine or device.
    pub machine: String,
}

/// A run that went wrong, or that belongs to no build.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LeftOut {
    /// The run's name.
    pub run: String,
    /// Its build, if it has the tag.
    pub build: Option<String>,
    /// Why it does not count.
    pub reason: String,
}

/// The runs on one machine, each with its build's place.
struct Machine<'a> {
    name: String,
    runs: Vec<(usize, &'a HistoryEntry)>,
}

/// Orders the runs by time, groups them into builds, and finds where each figure changed.
pub fn history(mut entries: Vec<HistoryEntry>) -> History {
    entries.sort_by_key(|entry| entry.started);
    let mut history = History { format: 1, ..History::default() };
    let runs = history.sort_into_builds(&entries);
    let machines = machines_of(runs, history.builds.len());
    for machine in machines.iter().skip(1) {
        let first_build = machine.runs.iter().map(|(build, _)| *build).min().unwrap_or_default();
        let at = history.builds[first_build].name.clone();
        history.machine_changes.push(MachineChange { at, machine: machine.name.clone() });
    }
    let all_series = Vec::from_iter(machines.iter().flat_map(series_of));
    let false_alarms = FALSE_ALARMS / all_series.len() as f64;
    all_series.into_iter().for_each(|series| history.add_trend(series, false_alarms));
    history.changes.sort_by_key(|change| change.build);
    history.warnings = history.warnings_of(&entries);
    history
}

/// One figure's values in each build's runs.
struct Series<'a> {
    machine: &'a str,
    figure: &'a str,
    definition: Definition,
    by_build: BTreeMap<usize, Vec<f64>>,
}

impl History {
    /// Returns the runs that count, each with its build's place.
    fn sort_into_builds<'a>(
        &mut self,
        entries: &'a [HistoryEntry],
    ) -> Vec<(usize, &'a HistoryEntry)> {
        let most_have_frames =
            2 * entries.iter().filter(|entry| entry.has_frames).count() > entries.len();
        let (mut places, mut seen, mut runs) = (HashMap::new(), HashSet::new(), Vec::new());
        for entry in entries {
            let place = entry.build.as_ref().map(|name| {
                *places.entry(name).or_insert_with(|| {
                    self.builds.push(Build { name: name.clone(), runs: Vec::new() });
                    self.builds.len() - 1
                })
            });
            let reason = match (place, &entry.fault) {
                (_, Some(fault)) => fault,
                (None, _) => "it lacks the tag",
                _ if most_have_frames && !entry.has_frames => "it has no frames",
                (Some(place), _) if seen.insert((place, entry.identity)) => {
                    self.builds[place].runs.push(entry.name.clone());
                    runs.push((place, entry));
                    continue;
                }
                _ => "it is a copy of another run",
            };
            let (run, build) = (entry.name.clone(), entry.build.clone());
            self.left_out.push(LeftOut { run, build, reason: reason.into() });
        }
        runs
    }

    fn warnings_of(&self, entries: &[HistoryEntry]) -> Vec<String> {
        let undated =
            entries.iter().filter(|entry| entry.is_dated_by_file && entry.fault.is_none()).count();
        let order = (undated > 1).then(|| {
            format!("{undated} runs have no time of their own, and are ordered by their files' times, which copying changes")
        });
        let newest = self.builds.last().and_then(|newest| {
            let is_odd = |trend: &&FigureTrend| trend.odd_builds.contains(&newest.name) && !is_of_slowest_frames(&trend.definition);
            let figure = &self.trends.iter().find(is_odd)?.figure;
            Some(format!("the newest build, {}, differs in {figure}; record it again to tell a change from an odd run", newest.name))
        });
        newest.into_iter().chain(order).collect()
    }

    fn add_trend(&mut self, series: Series, false_alarms: f64) {
        let Series { machine, figure, definition, by_build } = series;
        let (places, runs): (Vec<_>, Vec<_>) = by_build.into_iter().unzip();
        // Figures of the few slowest frames are far from normally distributed.
        let criteria = match is_of_slowest_frames(&definition) {
            true => Criteria {
                false_alarms: false_alarms / 100.0,
                least_share: 0.1,
                least_runs: 3,
                least_runs_between: 3,
            },
            false => {
                Criteria { false_alarms, least_share: 0.02, least_runs: 2, least_runs_between: 1 }
            }
        };
        let found = changes::find(&runs, &criteria);
        let name_of = |index: usize| self.builds[places[index]].name.clone();
        let changes = found.steps.iter().map(|step| HistoryChange {
            figure: figure.into(),
            at: name_of(step.index),
            before: step.before,
            after: step.after,
            verdict: match (step.after > step.before) == (definition.better == Better::Higher) {
                true => Direction::Better,
                false => Direction::Worse,
            },
            machine: machine.into(),
            build: places[step.index],
            trend: self.trends.len(),
        });
        self.changes.extend(changes);
        let mut values = vec![None; self.builds.len()];
        for (place, mut runs) in places.iter().zip(runs) {
            values[*place] = median(&mut runs);
        }
        let odd_builds = found.odd.into_iter().map(name_of).collect();
        let (figure, machine) = (figure.into(), machine.into());
        self.trends.push(FigureTrend { figure, machine, values, odd_builds, definition });
    }
}

/// In the order of their first use.
fn machines_of(runs: Vec<(usize, &HistoryEntry)>, build_count: usize) -> Vec<Machine<'_>> {
    // A CI service gives each job a host with a new name, though the hardware is the same.
    let names = BTreeSet::from_iter(runs.iter().map(|(_, entry)| &entry.machine_name));
    let names_last = names.len() <= 2.max(build_count / 2);
    let (mut machines, mut places) = (Vec::new(), HashMap::new());
    for (build, entry) in runs {
        let name = entry.machine(names_last);
        let place = *places.entry(name.clone()).or_insert(machines.len());
        if place == machines.len() {
            machines.push(Machine { name, runs: Vec::new() });
        }
        machines[place].runs.push((build, entry));
    }
    machines
}

fn series_of<'a>(machine: &'a Machine) -> Vec<Series<'a>> {
    let (mut all, mut places) = (Vec::new(), HashMap::new());
    for (build, entry) in &machine.runs {
        for (figure, definition, value) in &entry.figures {
            let place = *places.entry(figure).or_insert(all.len());
            if place == all.len() {
                let (machine, definition) = (&machine.name, *definition);
                all.push(Series { machine, figure, definition, by_build: BTreeMap::new() });
            }
            all[place].by_build.entry(*build).or_default().push(*value);
        }
    }
    all
}
