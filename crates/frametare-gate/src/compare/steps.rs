//! The figures by which steps are compared. A step is matched by its name.

use frametare_core::stats::mean;
use frametare_report::{StepSummary, StreamSummary, figures};
use indexmap::IndexMap;
use itertools::Itertools;

use super::run::{Measured, Run};
use crate::figure::{self, Figure};

pub(super) const MAX_STEP_NAMES: usize = 100;
/// More figures would leave each too small a share of the false alarms that are allowed.
const FRAME_KEYS: [&str; 2] = ["mean_ms", "p99_ms"];

/// By the step's name, in the order of their first time.
pub(super) type StepCounts = IndexMap<String, StepCount>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct StepCount {
    times: usize,
    has_frames: bool,
}

pub(super) fn counts(steps: &[StepSummary]) -> StepCounts {
    let mut counts = StepCounts::new();
    for step in steps {
        let count = counts.entry(step.name.clone()).or_default();
        count.times += 1;
        count.has_frames |= step.frames.iter().any(|stream| stream.count > 0);
    }
    counts.truncate(MAX_STEP_NAMES);
    counts
}

fn count_in(run: &Run, step: &str) -> StepCount {
    run.steps.get(step).copied().unwrap_or_default()
}

/// Names a shared step that a new run has more or less often than every base run. The whole run's figures are
/// then of other work.
pub(super) fn other_mix(base: &[&Run], new: &[&Run]) -> Option<String> {
    new.iter().find_map(|run| {
        run.steps.keys().find_map(|step| {
            let base_times = base.iter().map(|run| count_in(run, step).times);
            let (least, most) =
                base_times.minmax().into_option().filter(|(least, _)| *least > 0)?;
            let times = count_in(run, step).times;
            let usual = times.clamp(least, most);
            (times != usual).then(|| {
                let name = &run.name;
                format!("the count of the step {step:?} is {times} in {name}, and {usual} on the base side")
            })
        })
    })
}

/// The figures of one stream in one step.
pub(super) fn of_frames(
    step: &str,
    stream: &StreamSummary,
    blocks: &[StreamSummary],
) -> Vec<Measured> {
    let wanted = figure::of_frames().filter(|figure| FRAME_KEYS.contains(&figure.definition.key));
    let measured = wanted.filter_map(|figure| {
        let read = |stream| figure.read(figures::OF_STREAM, stream).as_f64();
        let (value, blocks) = (read(stream)?, blocks.iter().map(read).collect::<Option<_>>());
        Some(measured(step, figure, value, blocks.unwrap_or_default()))
    });
    measured.collect()
}

pub(super) fn measured(step: &str, figure: Figure, value: f64, blocks: Vec<f64>) -> Measured {
    Measured {
        name: format!("steps[{step}].{}", figure.name()),
        step: Some(step.into()),
        figure,
        is_main: true,
        value,
        blocks,
        loss: None,
        shortfall: None,
    }
}

/// A step that comes several times has the mean of its figures, and each time counts as one block.
pub(super) fn merge_repeats(figures: Vec<Measured>) -> Vec<Measured> {
    let values_by_name =
        figures.iter().map(|measured| (&measured.name, measured.value)).into_group_map();
    let firsts = figures.iter().unique_by(|measured| &measured.name);
    let merged = firsts.filter_map(|first| {
        let values = values_by_name[&first.name].clone();
        let value = mean(values.iter().copied())?;
        let blocks = if values.len() > 1 { values } else { first.blocks.clone() };
        Some(Measured { value, blocks, ..first.clone() })
    });
    merged.collect()
}

/// Whether every run has the step that a figure is of. A figure of no step always counts.
pub(super) fn is_shared(figure: &Measured, runs: &[&Run]) -> bool {
    figure.step.as_ref().is_none_or(|step| runs.iter().all(|run| run.steps.contains_key(step)))
}

/// Names the steps that some run lacks.
pub(super) fn warning(runs: &[&Run]) -> Option<String> {
    let all = runs.iter().flat_map(|run| run.steps.keys()).sorted().dedup();
    let unshared = all.filter(|step| !runs.iter().all(|run| run.steps.contains_key(*step)));
    let names = unshared.take(10).map(|step| format!("{step:?}")).join(", ");
    (!names.is_empty())
        .then(|| format!("these steps are not in every run, and are not compared: {names}"))
}

/// A build that leaves work out would seem quicker. A step with a new name in the same place is no such case.
pub(super) fn objection(base: &[&Run], new: &[&Run]) -> Option<String> {
    let mut expected = base.first()?.steps.clone();
    expected.retain(|step, _| base.iter().all(|run| run.steps.contains_key(step)));
    new.iter().find_map(|run| {
        let mut added = unshared(&run.steps, &expected);
        let (step, _) =
            unshared(&expected, &run.steps).into_iter().find(|(step, [before, after])| {
                let needs_frames = base.iter().all(|run| count_in(run, step).has_frames);
                let renamed = added.iter().position(|(other, place)| {
                    (place[0] == *before || place[1] == *after)
                        && (count_in(run, other).has_frames || !needs_frames)
                });
                renamed.map(|index| added.remove(index)).is_none()
            })?;
        Some(format!("{} lacks the step {step:?}, which every base run has", run.name))
    })
}

/// Each of `steps` that `others` lacks, with the nearest shared steps before and after it.
fn unshared<'a>(
    steps: &'a StepCounts,
    others: &StepCounts,
) -> Vec<(&'a String, [Option<&'a String>; 2])> {
    let is_shared = |step: &&String| others.contains_key(*step);
    let place = |index: usize| {
        [steps[..index].keys().rfind(is_shared), steps[index..].keys().find(is_shared)]
    };
    let own = steps.keys().enumerate().filter(|(_, step)| !is_shared(step));
    own.map(|(index, step)| (step, place(index))).collect()
}
