//! Many builds in order: each figure's trend, and the builds at which it changed.

mod changes;
mod entry;
mod harm;
mod machine;
mod order;
mod output;
mod proposal;
mod series;
mod stalls;
mod verdict;

use std::collections::{HashMap, HashSet};

use frametare_core::stats::median;
use frametare_report::figures::Definition;
use itertools::{Itertools, chain};
use serde::Serialize;

use self::{changes::Found, harm::Tally, machine::Machine, series::Series};
pub use self::{
    entry::{HistoryEntry, check_scope},
    order::BuildOrder,
};
use crate::Direction;

/// How often a history in which nothing changed may seem to have a change: in the mean frame time, and in all
/// other figures together. The rest of 5% is for odd runs that come in a row.
const FALSE_ALARMS_OF_SPEED: f64 = 0.012;
const FALSE_ALARMS_OF_OTHERS: f64 = 0.012;

/// The trends of many builds. `Display` gives the tables for people.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct History {
    /// The version of this JSON form.
    pub format: u32,
    /// The builds, the oldest first.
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
    /// How many of the first warnings the verdict says too.
    #[serde(skip)]
    warnings_in_verdict: usize,
}

/// How the newest build stands out.
struct NewestWarning {
    text: String,
    /// Whether it may still be one odd run.
    is_unconfirmed: bool,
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
    /// The builds that are far from those around them, and have too few runs to be a change.
    pub odd_builds: Vec<String>,
    #[serde(skip)]
    definition: Definition,
    /// Whether the newest build stands out in it, and that is no change yet.
    #[serde(skip)]
    is_newest_odd: bool,
    /// Whether its runs vary about as normal noise does.
    #[serde(skip)]
    is_steady: bool,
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
    /// The builds just before `at` that were left out or set aside. The change may have come with one of them.
    pub could_also_be: Vec<String>,
    /// If runs began to crash, hang or stall: what happened to them.
    pub reason: Option<String>,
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

/// A run that has a build, and is either harmed or counts in the figures.
struct PlacedRun<'a> {
    build: usize,
    entry: &'a HistoryEntry,
    harm: Option<&'a str>,
}

/// Orders the runs by time, groups them into builds, and finds where each figure changed.
pub fn history(entries: Vec<HistoryEntry>) -> History {
    history_in_order(entries, &BuildOrder::Time)
}

/// As [`history`], with the builds in another order.
pub fn history_in_order(mut entries: Vec<HistoryEntry>, order: &BuildOrder) -> History {
    order.sort(&mut entries);
    let mut history = History { format: 1, ..History::default() };
    let runs = history.sort_into_builds(&entries, order);
    let order_warnings = order.warnings(&runs);
    let machines = machine::split(runs, history.builds.len());
    for machine in machines.iter().skip(1) {
        let first_build = machine.runs.iter().map(|run| run.build).min().unwrap_or_default();
        let at = history.builds[first_build].name.clone();
        history.machine_changes.push(MachineChange { at, machine: machine.name.clone() });
    }
    let all_series = machines.iter().map(series::of_machine).collect_vec();
    let steady_count = all_series.iter().flatten().filter(|series| series.is_steady()).count();
    let (mut stalled_newest, mut odd_newest) = (None, None);
    for (machine, all_series) in machines.iter().zip(&all_series) {
        history.add_harm(machine);
        for series in all_series {
            let false_alarms = match series.is_speed() {
                true => FALSE_ALARMS_OF_SPEED / machines.len() as f64,
                false => FALSE_ALARMS_OF_OTHERS / steady_count.max(1) as f64,
            };
            let (places, found) = series.find_changes(machine, false_alarms);
            let change_count = history.changes.len();
            let stalled = series
                .is_longest_gap()
                .then(|| history.add_stalls(machine, series, &places, &found))
                .flatten();
            let is_lone_stall = stalled.is_some() && history.changes.len() == change_count;
            history.add_trend(machine, series, &places, &found);
            let odd = history.odd_newest_warning(series);
            if let Some(trend) = history.trends.last_mut() {
                trend.is_newest_odd = is_lone_stall || odd.is_some();
            }
            (stalled_newest, odd_newest) = (stalled_newest.or(stalled), odd_newest.or(odd));
        }
    }
    history.changes.sort_by_key(|change| change.build);
    // A stall is why the other figures differ.
    let newest = stalled_newest.or(odd_newest).map(|NewestWarning { text, is_unconfirmed }| {
        history.warnings_in_verdict = is_unconfirmed.into();
        match is_unconfirmed {
            true => format!("{text}; record it again to tell a change from an odd run"),
            false => text,
        }
    });
    history.warnings =
        chain!(newest, history.left_out_warnings(&entries, order), order_warnings).collect();
    history
}

impl History {
    fn sort_into_builds<'a>(
        &mut self,
        entries: &'a [HistoryEntry],
        order: &BuildOrder,
    ) -> Vec<PlacedRun<'a>> {
        let most_have_frames =
            2 * entries.iter().filter(|entry| entry.has_frames()).count() > entries.len();
        let (mut places, mut seen, mut runs) = (HashMap::new(), HashSet::new(), Vec::new());
        let mut has_drawn = false;
        for entry in entries {
            let place = entry.build.as_ref().filter(|name| order.knows(name)).map(|name| {
                *places.entry(name).or_insert_with(|| {
                    self.builds.push(Build { name: name.clone(), runs: Vec::new() });
                    self.builds.len() - 1
                })
            });
            has_drawn |= entry.has_frames();
            let harm = entry.harm(has_drawn);
            let is_new = |build| seen.insert((build, entry.identity()));
            let reason = match (place, harm, entry.fault.as_deref()) {
                (None, ..) if entry.build.is_some() => "git has no commit of that name",
                (None, _, fault) => fault.unwrap_or("it lacks the tag"),
                (_, None, Some(fault)) => fault,
                (_, None, _) if most_have_frames && !entry.has_frames() => "it has no frames",
                _ if !place.is_some_and(is_new) && entry.has_data() => {
                    "it is a copy of another run"
                }
                (Some(build), ..) => {
                    runs.push(PlacedRun { build, entry, harm });
                    let Some(harm) = harm else {
                        self.builds[build].runs.push(entry.name.clone());
                        continue;
                    };
                    harm
                }
            };
            let (run, build) = (entry.name.clone(), entry.build.clone());
            self.left_out.push(LeftOut { run, build, reason: reason.into() });
        }
        runs
    }

    fn names_of(&self, builds: impl IntoIterator<Item = usize>) -> Vec<String> {
        builds.into_iter().map(|build| self.builds[build].name.clone()).collect()
    }

    /// Follows the share of runs that crashed or hung, if any did.
    fn add_harm(&mut self, machine: &Machine) {
        let (places, tallies): (Vec<usize>, Vec<Tally>) = machine.tallies.iter().unzip();
        if Tally::sum(&tallies).harmed == 0 {
            return;
        }
        let mut previous_end = 0;
        for stretch in harm::stretches(&tallies) {
            let before = &tallies[std::mem::replace(&mut previous_end, stretch.end)..stretch.start];
            if before.is_empty() {
                continue;
            }
            let (build, within) = (places[stretch.start], Tally::sum(&tallies[stretch.clone()]));
            let first = machine.runs.iter().filter(|run| run.build == build);
            let first = first.filter_map(|run| Some((&run.entry.name, run.harm?))).next();
            let last = &self.builds[places[stretch.end - 1]].name;
            self.changes.push(HistoryChange {
                figure: series::HARMED_RUNS.key.into(),
                at: self.builds[build].name.clone(),
                before: Tally::sum(before).percent(),
                after: within.percent(),
                verdict: Direction::Worse,
                machine: machine.name.clone(),
                could_also_be: self.names_of(places[stretch.start - 1] + 1..build),
                reason: first.map(|(run, harm)| {
                    let Tally { runs, harmed } = within;
                    format!(
                        "{harmed} of {runs} runs up to {last} crashed or hung; in {run}, {harm}"
                    )
                }),
                build,
                trend: self.trends.len(),
            });
        }
        let percent = |build| machine.tallies.get(&build).map(|tally| tally.percent());
        self.trends.push(FigureTrend {
            figure: series::HARMED_RUNS.key.into(),
            machine: machine.name.clone(),
            values: (0..self.builds.len()).map(percent).collect(),
            odd_builds: Vec::new(),
            definition: series::HARMED_RUNS,
            is_newest_odd: false,
            is_steady: false,
        });
    }

    /// Adds where runs began to stall between the steps of the trend that is added next, which is that of `series`.
    /// Returns a warning if the newest build has a stall.
    fn add_stalls(
        &mut self,
        machine: &Machine,
        series: &Series,
        places: &[usize],
        found: &Found,
    ) -> Option<NewestWarning> {
        let gaps_s = places.iter().map(|build| &series.by_build[build][..]).collect_vec();
        let starts = found.steps.iter().map(|step| step.before.builds.end);
        let (mut last_s, mut is_in_change) = (None, false);
        for (from, to) in chain!([0], starts, [places.len()]).tuple_windows() {
            let stalls = stalls::find(&gaps_s, from..to);
            last_s = stalls.last_s;
            is_in_change = stalls.onsets.last().is_some_and(|onset| onset.builds.end == to);
            for onset in stalls.onsets {
                let (build, Tally { runs, harmed }) = (places[onset.builds.start], onset.tally);
                let last = &self.builds[places[onset.builds.end - 1]].name;
                self.changes.push(HistoryChange {
                    figure: series.figure.clone(),
                    at: self.builds[build].name.clone(),
                    before: onset.before_s,
                    after: onset.after_s,
                    verdict: Direction::Worse,
                    machine: machine.name.clone(),
                    could_also_be: self.names_of(places[onset.builds.start - 1] + 1..build),
                    reason: Some(format!(
                        "{harmed} of {runs} runs up to {last} stalled or froze, for up to {:.2} s",
                        onset.longest_s
                    )),
                    build,
                    trend: self.trends.len(),
                });
            }
        }
        let gap_s = last_s.filter(|_| places.last() == Some(&(self.builds.len() - 1)))?;
        let (newest, figure) = (&self.builds.last()?.name, &series.figure);
        let text =
            format!("the newest build, {newest}, stalled or froze for {gap_s:.2} s ({figure})");
        Some(NewestWarning { text, is_unconfirmed: !is_in_change })
    }

    fn add_trend(&mut self, machine: &Machine, series: &Series, places: &[usize], found: &Found) {
        for step in &found.steps {
            let [before, after] = [&step.before, &step.after]
                .map(|side| places[side.builds.start]..=places[side.builds.end - 1]);
            let is_worse = step.after.level > step.before.level;
            if !is_worse && !machine.can_gain(&before, &after) {
                continue;
            }
            let build = *after.start();
            self.changes.push(HistoryChange {
                figure: series.figure.clone(),
                at: self.builds[build].name.clone(),
                before: series.sign() * step.before.level,
                after: series.sign() * step.after.level,
                verdict: if is_worse { Direction::Worse } else { Direction::Better },
                machine: machine.name.clone(),
                could_also_be: self.names_of(before.end() + 1..build),
                reason: None,
                build,
                trend: self.trends.len(),
            });
        }
        let value = |build| median(&mut series.by_build.get(&build)?.clone());
        self.trends.push(FigureTrend {
            figure: series.figure.clone(),
            machine: machine.name.clone(),
            values: (0..self.builds.len()).map(value).collect(),
            odd_builds: self.names_of(found.odd.iter().map(|odd| places[*odd])),
            definition: series.definition,
            is_newest_odd: false,
            is_steady: series.is_steady(),
        });
    }

    /// For the trend that was added last, which is that of `series`.
    fn odd_newest_warning(&self, series: &Series) -> Option<NewestWarning> {
        let newest = &self.builds.last()?.name;
        let is_odd = self.trends.last()?.odd_builds.last() == Some(newest);
        (is_odd && series.is_steady()).then(|| {
            let text = format!("the newest build, {newest}, differs in {}", series.figure);
            NewestWarning { text, is_unconfirmed: true }
        })
    }

    /// The newest build, if it has no run that counts and no change says why.
    fn unknown_newest_build(&self) -> Option<&Build> {
        self.builds.last().filter(|newest| {
            newest.runs.is_empty() && self.changes.iter().all(|change| change.at != newest.name)
        })
    }

    /// Says where a change may be hiding in what was left out.
    fn left_out_warnings(&self, entries: &[HistoryEntry], order: &BuildOrder) -> Vec<String> {
        let unsure = self.changes.iter().filter(|change| !change.could_also_be.is_empty());
        let unsure = unsure.unique_by(|change| change.build).map(|change| {
            let (at, others) = (&change.at, output::some_of(&change.could_also_be));
            format!("the change at {at} may have come earlier, with {others}, whose runs were left out or set aside; record that again")
        });
        let newest = self.unknown_newest_build().map(|newest| {
            format!(
                "every run of the newest build, {}, was left out, so its figures are not known",
                newest.name
            )
        });
        let has_no_place =
            |entry: &&HistoryEntry| entry.build.as_ref().is_none_or(|name| !order.knows(name));
        let unplaced =
            entries.iter().filter(has_no_place).map(|entry| entry.name.clone()).collect_vec();
        let unplaced = (!unplaced.is_empty() && !self.changes.is_empty()).then(|| {
            let names = output::some_of(&unplaced);
            format!("a change may have come with the build of {names}, which was left out and has no place in the order")
        });
        chain!(unsure, newest, unplaced).collect()
    }
}
