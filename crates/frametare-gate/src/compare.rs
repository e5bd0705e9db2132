//! Did it get slower? Two sides of one or more runs each.

mod added_runs;
mod commands;
mod costs;
mod gpu_clock;
mod highlights;
mod interval;
mod judged;
mod objections;
mod output;
mod overall;
mod pair;
mod plain_names;
mod pull_request;
mod repeats;
mod run;
mod start;
mod steps;
mod streams;
mod worsening;

use frametare_core::Timing;
use frametare_report::Dimension;
use itertools::{Itertools, chain};
use serde::Serialize;

pub use self::{
    added_runs::{BenchRecord, RunLoad, is_answer_open},
    commands::{Command, Commands},
    costs::CostChange,
    run::Run,
    streams::MatchedStream,
};
use self::{
    highlights::Highlights,
    objections::Sides,
    pair::{FigurePair, ONE_RUN_FLOOR},
};
pub(crate) use self::{output::signed_percent, plain_names::plain_name_of, run::Measured};
use crate::{figure::Part, settings::differences};

/// Runs whose lengths differ by more than this share have counts that cannot be compared.
pub(crate) const SAME_LENGTH: f64 = 0.1;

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
    /// It rose. This is for a figure that is not judged, such as an app's own gauge.
    Higher,
    /// It fell. This too is for a figure that is not judged.
    Lower,
    /// A run lacks the figure, or is too short to give an interval.
    Unknown,
}

/// Two sides compared. `Display` gives the table for people.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// The version of this JSON form.
    pub format: u32,
    /// Of all figures together, allowing for their number. Worse in any is worse, and so is a crash or
    /// a freeze. Otherwise it is unknown if a run cannot be trusted, or if the frames cannot be compared.
    pub verdict: Direction,
    /// What decided the verdict, where the figures alone did not.
    pub reasons: Vec<String>,
    /// If the sides are not distinguishable: the slowdown that these runs would have shown.
    pub least_detectable: Option<DetectableChange>,
    /// The part of each run that was compared, such as `from 5s`. `None` for the whole.
    pub span: Option<String>,
    /// The names of the base side's runs.
    pub base: Vec<String>,
    /// The names of the new side's runs.
    pub new: Vec<String>,
    /// The streams that were compared, the main one first.
    pub streams: Vec<MatchedStream>,
    /// The figures that the verdict rests on, and the app's own gauges.
    pub figures: Vec<Change>,
    /// Every other figure that a rule can name.
    pub other_figures: Vec<Change>,
    /// With `--profile`: the functions that changed beyond the noise, the largest increase first. They are not in the verdict.
    pub functions: Vec<CostChange>,
    /// The same, of the app's zones.
    pub zones: Vec<CostChange>,
    /// What the intervals rest on, and what they cannot show.
    pub notes: Vec<String>,
    /// What may make the sides unlike.
    pub warnings: Vec<String>,
    /// What each side ran.
    pub commands: Commands,
    /// If `bench` made the runs: how busy the machine was, and the runs that were added for that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bench: Option<BenchRecord>,
    #[serde(skip)]
    highlights: Highlights,
}

/// A change that a comparison would have found four times in five.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DetectableChange {
    /// The figure's name, as in a rule.
    pub figure: String,
    /// The change as a percentage of the base.
    pub change_pct: f64,
}

/// One figure on both sides, in its own unit.
#[derive(Clone, Debug, PartialEq, Serialize)]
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
    let runs = [&base[..], &new].concat();
    let streams = streams::matches(&base, &new);
    let measured = Vec::from_iter(runs.iter().enumerate().map(|(index, run)| {
        let of_streams = streams.iter().flat_map(|matched| matched.figures(index));
        let main = streams.first().and_then(|main| main.in_runs[index]);
        let of_steps = main.into_iter().flat_map(|main| &main.step_figures);
        let others =
            run.figures.iter().chain(of_steps).filter(|measured| steps::is_shared(measured, &runs));
        let mut figures = Vec::from_iter(of_streams.chain(others.cloned()));
        figures.sort_by_key(|measured| {
            let step = measured.step.as_ref().map(|step| run.steps.get_index_of(step));
            (step, step.is_some() && measured.figure.part != Part::Frames)
        });
        figures
    }));
    let by_name = Vec::from_iter(measured.iter().map(|figures| run::by_name(figures)));
    let sides =
        Sides { base: &base, new: &new, streams: &streams, figures: &measured, by_name: &by_name };
    let mut pairs = pairs(&sides, &runs);
    let frame_rate = measured.iter().flatten().find(|measured| measured.is_frame_rate_metric());
    let speed = match streams.is_empty() {
        true => frame_rate.map(|measured| &*measured.name),
        false => Some("frames.mean_ms"),
    };
    let of_speed = pairs.iter_mut().find(|pair| Some(&*pair.name) == speed);
    if let Some(worsening) = of_speed.and_then(|pair| pair.worsening.as_mut()) {
        worsening.take_as_steady();
    }
    let (verdict, reasons) = judge(&sides, &pairs, speed);

    let changes = |is_main| {
        pairs.iter().filter(|pair| pair.is_main == is_main).map(FigurePair::to_change).collect_vec()
    };
    let figures = changes(true);
    let mut notes = notes(base.len(), new.len(), &figures);
    if speed.is_none() {
        notes[0] += match new.iter().all(|run| run.streams.is_empty()) {
            true => " Neither side has frames, so this says nothing of how smooth the app is.",
            false => {
                " The base side has no frames; record it again to compare how smooth the app is."
            }
        };
    }
    let [base_costs, new_costs] =
        [&base, &new].map(|side| Vec::from_iter(side.iter().map(|run| &run.costs)));
    let (functions, zones) = costs::changes(&base_costs, &new_costs, &mut notes);
    warnings.extend(unlikeness(&sides, &runs));
    Comparison {
        format: 1,
        commands: Commands::of_sides(&base, &new),
        bench: None,
        highlights: Highlights::new(&pairs, speed, verdict, sides.fewer_frames().is_some()),
        verdict,
        reasons,
        least_detectable: overall::least_detectable(&pairs, speed)
            .filter(|_| verdict == Direction::NotDistinguishable),
        span: runs.iter().find_map(|run| run.span.clone()),
        streams: streams.iter().map(|matched| matched.describe(base.len())).collect(),
        base: base.iter().map(|run| run.name.clone()).collect(),
        new: new.iter().map(|run| run.name.clone()).collect(),
        other_figures: changes(false),
        functions,
        zones,
        figures,
        notes,
        warnings,
    }
}

fn pairs(sides: &Sides, runs: &[&Run]) -> Vec<FigurePair> {
    let lengths_s = || runs.iter().map(|run| run.duration_s);
    let have_one_length = lengths_s().fold(0.0, f64::max)
        <= (1.0 + SAME_LENGTH) * lengths_s().fold(f64::MAX, f64::min);
    let has_fewer_frames = sides.fewer_frames().is_some();
    let (base, new) = sides.by_name.split_at(sides.base.len());
    let examples = sides.figures.iter().flatten().unique_by(|measured| &measured.name);
    let pair = |example: &Measured| {
        let mut pair = FigurePair::new(example, base, new, have_one_length);
        pair.cannot_gain = has_fewer_frames && matches!(pair.figure.part, Part::Metric(_));
        pair
    };
    examples.map(pair).collect()
}

/// The verdict, with what overruled the figures.
fn judge(sides: &Sides, pairs: &[FigurePair], speed: Option<&str>) -> (Direction, Vec<String>) {
    let (harms, objections) = (sides.harms(), sides.objections(pairs, speed));
    let slow_runs = sides.slow_runs();
    let unknown = |reason: &str| (Direction::Unknown, vec![reason.into()]);
    match overall::verdict(pairs, speed) {
        _ if !harms.is_empty() => (Direction::Worse, harms),
        Direction::Worse => (Direction::Worse, objections),
        _ if !slow_runs.is_empty() => (Direction::Worse, slow_runs),
        _ if !objections.is_empty() => (Direction::Unknown, objections),
        Direction::Unknown => unknown(
            "the sides share no figure that can be judged, or their only runs are under 5 s",
        ),
        Direction::Better if sides.streams.iter().any(|matched| matched.is_guess) => unknown(
            "the new side's figures are better, but they may be of another window or program",
        ),
        Direction::Better => match sides.against_better(pairs) {
            Some(reason) => (Direction::NotDistinguishable, vec![reason]),
            None => (Direction::Better, Vec::new()),
        },
        other => {
            let has_lost_gain = pairs.iter().any(FigurePair::has_gain_from_fewer_frames);
            (other, sides.fewer_frames().filter(|_| has_lost_gain).into_iter().collect())
        }
    }
}

/// Warnings of what may make the sides unlike.
fn unlikeness(sides: &Sides, runs: &[&Run]) -> Vec<String> {
    let is_on_new_side = |run: &&&Run| sides.new.iter().any(|other| other.identity == run.identity);
    let shared = sides.base.iter().filter(is_on_new_side);
    let shared = shared.map(|run| format!("{} is on both sides", run.name));
    let settings = Vec::from_iter(runs.iter().enumerate().map(|(index, run)| {
        let mut setting = run.setting.clone();
        if let Some(stream) = sides.streams.first().and_then(|main| main.in_runs[index]) {
            // Whether a run happened to rest is no setting.
            let is_between_presents = stream.timing == Timing::BetweenPresentsLessRests;
            let timing = if is_between_presents { Timing::BetweenPresents } else { stream.timing };
            setting.add("kind of frame time", timing.name());
        }
        if runs.iter().any(|run| run.has_throttled == Some(true)) {
            let state =
                run.has_throttled.map(|throttled| if throttled { "throttled" } else { "normal" });
            setting.add("thermal state", state.unwrap_or("unknown"));
        }
        setting
    }));
    let (base, new) = settings.split_at(sides.base.len());
    let guessed = sides.streams.iter().filter(|matched| matched.is_guess).map(|matched| {
        let names = matched.in_runs.iter().flatten().map(|stream| format!("{:?}", stream.name));
        let names = names.sorted().dedup().join(" and ");
        format!("the sides may be different programs: their streams are {names}")
    });
    let own = runs
        .iter()
        .flat_map(|run| run.warnings.iter().map(|warning| format!("{}: {warning}", run.name)));
    let clock = gpu_clock::warning(sides.base, sides.new);
    let steps = chain!(steps::warning(runs), steps::other_mix(sides.base, sides.new));
    chain!(shared, differences(base, new), clock, guessed, steps, own).collect()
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
    let unknown = unknown.then(|| "A figure is unknown if a run lacks it, or if a side's only run is under 5 s or cannot show how it varies.".into());
    [method].into_iter().chain(unknown).collect()
}
