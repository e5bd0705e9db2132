//! Which functions and zones got slower. They are matched by name, so that builds can differ.
//!
//! A change is listed only if it is beyond both the noise of sampling and the spread of the runs,
//! or of an only run's blocks.

use std::collections::BTreeMap;

use frametare_core::{
    RowReader, ScanError,
    stats::{mean, median},
};
use frametare_report::{
    Analysis, Costs, FrameSpan, StreamSummary, Table, format::without_folder, read_costs,
};
use itertools::Itertools;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::pair::ONE_RUN_FLOOR;

/// How often equal builds may have any function named.
const FALSE_ALARMS: f64 = 0.01;
/// No smaller change is listed.
const MIN_CHANGE_MS: f64 = 0.05;
const MIN_CHANGE_SHARE: f64 = 0.05;
/// The costliest of each run are compared.
const MAX_NAMES: usize = 2000;
/// So many that each take this share of the time show how much the whole machine has changed its speed.
const MIN_NAMES_FOR_DRIFT: usize = 3;
const MIN_SHARE_FOR_DRIFT: f64 = 0.03;
/// A machine's speed drifts by no more. Beyond that, the code has changed.
const MAX_DRIFT: f64 = 1.5;
const MAX_ROWS: usize = 10;

/// One function or zone on both sides.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CostChange {
    /// Its name.
    pub name: String,
    /// A function's costliest `file:line`, on the new side if it is there.
    pub location: Option<String>,
    /// The mean of the base runs. It is 0 if they do not have it.
    pub base_ms_per_frame: f64,
    /// The mean of the new runs.
    pub new_ms_per_frame: f64,
}

#[derive(Clone, Debug, Default)]
struct Cost {
    ms_per_frame: f64,
    /// What sampling alone adds to the variance of that.
    sampling_variance: f64,
    blocks: Vec<f64>,
    location: Option<String>,
    /// Its name is an address, which another build gives to other code.
    is_nameless: bool,
}

type ByName = BTreeMap<String, Cost>;

/// One run's functions and zones.
#[derive(Clone, Debug, Default)]
pub(super) struct RunCosts {
    functions: ByName,
    zones: ByName,
    block_count: usize,
}

impl RunCosts {
    /// `main` is the main stream, with its blocks.
    pub fn read(
        recording: &mut dyn RowReader,
        analysis: &Analysis,
        main: Option<(&StreamSummary, &Vec<StreamSummary>)>,
    ) -> Result<Self, ScanError> {
        let Some((main, blocks)) = main else { return Ok(Self::default()) };
        let whole =
            read_costs(recording, &[FrameSpan::of(Some(main), analysis.span.range())], MAX_NAMES)?;
        let blocks = blocks.iter().filter_map(FrameSpan::between_frames).collect_vec();
        let blocks = read_costs(recording, &blocks, MAX_NAMES)?;
        let with_blocks = |read: fn(&Costs) -> ByName| {
            let (mut costs, blocks) = (read(&whole[0]), blocks.iter().map(read).collect_vec());
            for (name, cost) in &mut costs {
                cost.blocks = blocks
                    .iter()
                    .map(|block| block.get(name).map_or(0.0, |cost| cost.ms_per_frame))
                    .collect();
            }
            costs
        };
        Ok(Self {
            functions: with_blocks(functions_in),
            zones: with_blocks(zones_in),
            block_count: blocks.len(),
        })
    }
}

fn functions_in(costs: &Costs) -> ByName {
    let mut by_name = ByName::new();
    for function in &costs.functions {
        let cost = by_name.entry(function.name.clone()).or_default();
        cost.ms_per_frame += function.ms_per_frame;
        cost.sampling_variance += function.ms_per_frame.powi(2) / function.samples as f64;
        cost.location = cost.location.take().or_else(|| function.location.clone());
        cost.is_nameless = function.stripped_module.is_some();
    }
    by_name
}

fn zones_in(costs: &Costs) -> ByName {
    let cost = |ms_per_frame| Cost { ms_per_frame, ..Cost::default() };
    costs
        .zones
        .iter()
        .filter_map(|zone| Some((zone.name.clone(), cost(zone.ms_per_frame?))))
        .collect()
}

/// One name on one side.
struct Side<'a> {
    runs: Vec<&'a Cost>,
    ms_per_frame: f64,
    sampling_variance: f64,
    /// That of the mean, by the runs' or the blocks' spread, with its degrees of freedom.
    spread: Option<(f64, f64)>,
}

impl<'a> Side<'a> {
    fn new(runs: &[(&'a ByName, usize)], name: &str) -> Self {
        let costs = runs.iter().map(|(costs, _)| costs.get(name));
        let values =
            costs.clone().map(|cost| cost.map_or(0.0, |cost| cost.ms_per_frame)).collect_vec();
        let ms_per_frame = mean(values.iter().copied()).unwrap_or(0.0);
        let units = match runs {
            [(costs, block_count)] => {
                costs.get(name).map_or_else(|| vec![0.0; *block_count], |cost| cost.blocks.clone())
            }
            _ => values,
        };
        let (count, middle) = (units.len() as f64, mean(units.iter().copied()).unwrap_or(0.0));
        let squares: f64 = units.iter().map(|unit| (unit - middle).powi(2)).sum();
        let sampling_variance: f64 =
            costs.clone().flatten().map(|cost| cost.sampling_variance).sum();
        Self {
            runs: costs.flatten().collect(),
            ms_per_frame,
            sampling_variance: sampling_variance / (runs.len() as f64).powi(2),
            spread: (count > 1.0).then(|| (squares / (count - 1.0) / count, count - 1.0)),
        }
    }
}

/// The functions and the zones that changed. What there is to say of them goes to `notes`.
pub(super) fn changes(
    base: &[&RunCosts],
    new: &[&RunCosts],
    notes: &mut Vec<String>,
) -> (Vec<CostChange>, Vec<CostChange>) {
    let mut of_kind = |kind: &str, read: fn(&RunCosts) -> &ByName| {
        let [base, new] = [base, new]
            .map(|runs| runs.iter().map(|run| (read(run), run.block_count)).collect_vec());
        let all = || base.iter().chain(&new);
        if all().all(|(costs, _)| costs.is_empty()) {
            return Vec::new();
        }
        let is_too_short = |side: &[(&ByName, usize)]| matches!(side, [(_, ..2)]);
        if all().any(|(costs, _)| costs.is_empty()) || is_too_short(&base) || is_too_short(&new) {
            notes.push(format!(
                "{kind}s are not compared, since a run has none, or a side's only run is under 5 s."
            ));
            return Vec::new();
        }
        let found = beyond_noise(&base, &new);
        if found.is_empty() {
            notes.push(format!("No {} changed by more than the noise.", kind.to_lowercase()));
        }
        found
    };
    (of_kind("Function", |run| &run.functions), of_kind("Zone", |run| &run.zones))
}

fn beyond_noise(base: &[(&ByName, usize)], new: &[(&ByName, usize)]) -> Vec<CostChange> {
    let names = base.iter().chain(new).flat_map(|(costs, _)| costs.keys()).sorted().dedup();
    let pairs = names.map(|name| (name, Side::new(base, name), Side::new(new, name)));
    let pairs = pairs.filter(|(_, base, new)| {
        let is_in_one = base.runs.is_empty() || new.runs.is_empty();
        let is_nameless = base.runs.iter().chain(&new.runs).any(|cost| cost.is_nameless);
        base.ms_per_frame.max(new.ms_per_frame) >= MIN_CHANGE_MS && !(is_in_one && is_nameless)
    });
    let pairs = pairs.collect_vec();
    let has_one_run = base.len().min(new.len()) == 1;
    let least_share = if has_one_run { ONE_RUN_FLOOR } else { MIN_CHANGE_SHARE };
    let drift = if has_one_run {
        drift(pairs.iter().map(|(_, base, new)| [base, new].map(|side| side.ms_per_frame)))
    } else {
        1.0
    };
    let one_way_chance = FALSE_ALARMS / 2.0 / pairs.len() as f64;

    let changed = pairs.iter().filter(|(_, base, new)| {
        let Some((one, other)) = base.spread.zip(new.spread) else { return false };
        let sampling_error = (base.sampling_variance + new.sampling_variance).sqrt();
        // Where sampling's noise allows for the number of names, the spread need not do so again.
        let chance = if sampling_error > 0.0 { FALSE_ALARMS / 2.0 } else { one_way_chance };
        let student = StudentsT::new(0.0, 1.0, one.1 + other.1)
            .map_or(f64::INFINITY, |student| student.inverse_cdf(1.0 - chance));
        let noise_ms = (student * (one.0 + other.0).sqrt())
            .max(Normal::standard().inverse_cdf(1.0 - one_way_chance) * sampling_error);
        let least_ms = noise_ms.max(MIN_CHANGE_MS).max(least_share * base.ms_per_frame);
        let changes = [1.0, drift].map(|factor| new.ms_per_frame - factor * base.ms_per_frame);
        changes.iter().all(|change| *change > least_ms)
            || changes.iter().all(|change| -*change > least_ms)
    });
    let changes = changed.map(|(name, base, new)| CostChange {
        name: (*name).clone(),
        location: new.runs.iter().chain(&base.runs).find_map(|cost| cost.location.clone()),
        base_ms_per_frame: base.ms_per_frame,
        new_ms_per_frame: new.ms_per_frame,
    });
    changes.sorted_by(|one, other| other.change_ms().total_cmp(&one.change_ms())).collect()
}

/// By what factor everything got slower. Single runs cannot otherwise tell that from a change in the code.
fn drift(pairs_ms: impl Iterator<Item = [f64; 2]> + Clone) -> f64 {
    let total_ms: f64 = pairs_ms.clone().map(|[base, _]| base).sum();
    let large = pairs_ms.filter(|[base, new]| base.min(*new) >= MIN_SHARE_FOR_DRIFT * total_ms);
    let mut factors = large.map(|[base, new]| new / base).collect_vec();
    let factor = median(&mut factors).filter(|_| factors.len() >= MIN_NAMES_FOR_DRIFT);
    factor.map_or(1.0, |factor| factor.clamp(1.0 / MAX_DRIFT, MAX_DRIFT))
}

impl CostChange {
    fn change_ms(&self) -> f64 {
        self.new_ms_per_frame - self.base_ms_per_frame
    }
}

/// The largest changes either way, with the largest increase first.
pub(super) fn table(head: &'static str, changes: &[CostChange]) -> Option<Table> {
    let largest = changes
        .iter()
        .sorted_by(|one, other| other.change_ms().abs().total_cmp(&one.change_ms().abs()));
    let listed = largest
        .take(MAX_ROWS)
        .sorted_by(|one, other| other.change_ms().total_cmp(&one.change_ms()));
    let rows = listed.map(|change| {
        let place =
            change.location.as_ref().map(|location| format!(" ({})", without_folder(location)));
        let [base, new] =
            [change.base_ms_per_frame, change.new_ms_per_frame].map(|ms| format!("{ms:.2} ms"));
        let way = if change.change_ms() > 0.0 { "slower" } else { "faster" };
        vec![
            change.name.clone() + &place.unwrap_or_default(),
            way.into(),
            base,
            new,
            format!("{:+.2} ms", change.change_ms()),
        ]
    });
    let more = (changes.len() > MAX_ROWS).then(|| format!(" --json lists all {}.", changes.len()));
    let footnote = format!(
        "Times are per frame. Only changes beyond the noise are listed.{}",
        more.unwrap_or_default()
    );
    Some(
        Table::new(&[head, "is", "base", "new", "change"], rows.collect(), vec![footnote])?
            .with_names(2),
    )
}
