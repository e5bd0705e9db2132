//! The figures by which steps are compared. A step is matched by its name.

use frametare_report::{StepSummary, StreamSummary, figures};
use indexmap::IndexMap;
use itertools::Itertools;

use super::run::{Measured, Run};
use crate::figure::{self, Figure};

pub(super) const MAX_STEP_NAMES: usize = 100;
/// More figures would leave each too small a share of the false alarms that are allowed.
const FRAME_KEYS: [&str; 2] = ["mean_ms", "p99_ms"];

/// A step with fewer frames may have none in the next run by chance.
const MIN_SURE_FRAMES: u64 = 5;

/// By the step's name, in the order of their first time.
pub(super) type StepCounts = IndexMap<String, StepCount>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct StepCount {
    times: usize,
    times_with_frames: usize,
    frames: u64,
}

pub(super) fn counts(steps: &[StepSummary]) -> StepCounts {
    let mut counts = StepCounts::new();
    for step in steps {
        let count = counts.entry(step.name.clone()).or_default();
        count.times += 1;
        let frames = step.frames.iter().map(|stream| stream.count).sum::<u64>();
        count.times_with_frames += usize::from(frames > 0);
        count.frames += frames;
    }
    counts.truncate(MAX_STEP_NAMES);
    counts
}

fn count_in(run: &Run, step: &str) -> StepCount {
    run.steps.get(step).copied().unwrap_or_default()
}

fn always_draws(runs: &[&Run], step: &str) -> bool {
    runs.iter()
        .map(|run| count_in(run, step))
        .all(|count| count.times > 0 && count.frames >= MIN_SURE_FRAMES * count.times as u64)
}

/// Names a shared step that a new run has more or less often than every base run. The whole run's figures are
/// then of other work.
pub(super) fn other_mix(base: &[&Run], new: &[&Run]) -> Option<String> {
    new.iter().find_map(|run| {
        run.steps.keys().find_map(|step| {
            // A step that draws has not been done where it drew nothing.
            let is_drawn = always_draws(base, step);
            let times_in = |run: &Run| {
                let count = count_in(run, step);
                if is_drawn { count.times_with_frames } else { count.times }
            };
            let base_times = base.iter().map(|run| times_in(run));
            let (least, most) =
                base_times.minmax().into_option().filter(|(least, _)| *least > 0)?;
            let times = times_in(run);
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
) -> Vec<Repeat> {
    let wanted = figure::of_frames().filter(|figure| FRAME_KEYS.contains(&figure.definition.key));
    let measured = wanted.filter_map(|figure| {
        let read = |stream| figure.read(figures::OF_STREAM, stream).as_f64();
        let (value, blocks) = (read(stream)?, blocks.iter().map(read).collect::<Option<_>>());
        Some(Repeat::new(step, figure, value, blocks.unwrap_or_default(), stream.count as f64))
    });
    measured.collect()
}

/// A figure of one time that a step came.
pub(super) struct Repeat {
    measured: Measured,
    /// How many frames or slots it rests on.
    weight: f64,
}

impl Repeat {
    pub fn new(step: &str, figure: Figure, value: f64, blocks: Vec<f64>, weight: f64) -> Self {
        let measured = Measured {
            name: format!("steps[{step}].{}", figure.name()),
            step: Some(step.into()),
            figure,
            is_main: true,
            value,
            blocks,
            loss: None,
            shortfall: None,
        };
        Self { measured, weight }
    }
}

/// A step that comes several times has the weighted mean of its figures, and each time counts as one block.
pub(super) fn merge_repeats(repeats: impl Iterator<Item = Repeat>) -> Vec<Measured> {
    let mut by_name = IndexMap::<_, Vec<_>>::new();
    for repeat in repeats {
        by_name.entry(repeat.measured.name.clone()).or_default().push(repeat);
    }
    let merged = by_name.into_values().map(|mut repeats| {
        if repeats.len() == 1 {
            return repeats.swap_remove(0).measured;
        }
        let weight = repeats.iter().map(|repeat| repeat.weight).sum::<f64>();
        let value =
            repeats.iter().map(|repeat| repeat.measured.value * (repeat.weight / weight)).sum();
        let blocks = repeats.iter().map(|repeat| repeat.measured.value).collect();
        Measured { value, blocks, ..repeats.swap_remove(0).measured }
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
        let is_empty = |step: &&String| {
            run.steps.get(*step).is_some_and(|count| count.frames == 0) && always_draws(base, step)
        };
        if let Some(step) = expected.keys().find(is_empty) {
            return Some(format!(
                "in {}, the step {step:?} has no frames, and in every base run it has",
                run.name
            ));
        }
        let mut added = unshared(&run.steps, &expected);
        let (step, _) =
            unshared(&expected, &run.steps).into_iter().find(|(step, [before, after])| {
                let needs_frames = base.iter().all(|run| count_in(run, step).frames > 0);
                let renamed = added.iter().position(|(other, place)| {
                    (place[0] == *before || place[1] == *after)
                        && (count_in(run, other).frames > 0 || !needs_frames)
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
