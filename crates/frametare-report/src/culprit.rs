//! Which function a hitch's stack samples point to.
//!
//! Sampling starts only when a frame is overdue, so it also catches ordinary work that the hitch
//! pushed back. A function is therefore named only if it was seen for longer than its kind of time
//! usually takes in a whole frame. A thread that keeps blocking and waking often gives no sample, and
//! that time could be any function's, so it counts against each.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use frametare_core::{Cause, Hitch, Outline, StackFrame, StackSample};
use itertools::Itertools;
use serde::Serialize;

/// The sampler gives up on a frame after about this long.
const MAX_SAMPLING_TIME: Duration = Duration::from_secs(33);

/// What the samples of one hitch agree on. The default says nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Culprit {
    /// The innermost function of the app's own that most samples share.
    pub function: Option<String>,
    /// That function's `file:line`, where there was debug information.
    pub location: Option<String>,
    /// The system call that the thread was blocked in.
    pub call: Option<String>,
    /// Another thread of the app that was busy while this one was blocked.
    pub busy_thread: Option<String>,
    /// The names of the functions that most samples share, the innermost first.
    pub stack: Option<Vec<String>>,
    /// Each of those functions with its place.
    #[serde(skip)]
    pub lines: Vec<String>,
    /// The line of the app's own function, or else the innermost line.
    #[serde(skip)]
    pub place: Option<String>,
}

/// A sample, and the part of the hitch that it stands for.
type Weighted<'a> = (&'a StackSample, Duration);

impl Culprit {
    pub fn find(hitch: &Hitch, stream: usize, outline: &Outline) -> Option<Self> {
        let start = hitch.at.saturating_sub(hitch.time);
        let samples = samples_of(hitch, outline.streams[stream].pid?, &outline.stacks)?;
        let mut samples =
            Vec::from_iter(samples.map(|sample| (sample, sample.weight.min(sample.at - start))));
        let overdue = hitch.at.saturating_sub(samples.first()?.0.overdue_since.max(start));
        let unsampled = overdue.min(MAX_SAMPLING_TIME).saturating_sub(total(&samples));
        samples.retain(|(sample, _)| fits(sample, hitch.cause.as_ref()));
        let enough = hitch.usual.max(total(&samples).saturating_add(unsampled) / 2);
        let weights = add_up(samples.iter().flat_map(|(sample, weight)| {
            sample.stack.iter().map(|frame| (identity(frame), *weight)).unique()
        }));
        let is_shared = |frame: &StackFrame| weights.get(&identity(frame)) > Some(&enough);

        let innermost = |is_wanted: &dyn Fn(&StackFrame) -> bool| {
            heaviest(&samples, |sample| {
                sample.stack.iter().find(|frame| is_wanted(frame)).map(|frame| identity(frame))
            })
        };
        let (anchor, _) = innermost(&|frame| frame.is_own && is_shared(frame))
            .or_else(|| innermost(&is_shared))?;
        let depth_of =
            |sample: &StackSample| sample.stack.iter().position(|frame| identity(frame) == anchor);
        let samples = Vec::from_iter(
            samples.iter().copied().filter(|(sample, _)| depth_of(sample).is_some()),
        );
        let (location, _) =
            heaviest(&samples, |sample| Some(&sample.stack[depth_of(sample)?].location))?;
        let at_location = samples.iter().filter_map(|(sample, weight)| {
            let depth =
                depth_of(sample).filter(|depth| sample.stack[*depth].location == *location)?;
            let shared_callees =
                sample.stack[..depth].iter().rev().take_while(|frame| is_shared(frame)).count();
            // If most stacks are cut short, a whole one may be from another place.
            let shared_callers =
                sample.stack[depth..].iter().take_while(|frame| is_shared(frame)).count();
            Some((
                (shared_callees, shared_callers, *weight),
                &sample.stack[depth - shared_callees..depth + shared_callers],
            ))
        });
        let ((shared_callees, ..), stack) = at_location.max_by_key(|(fullness, _)| *fullness)?;

        let of_most = |read: fn(&StackSample) -> Option<&String>| {
            let (text, weight) = heaviest(&samples, read)?;
            (weight > total(&samples) / 2).then(|| text.clone())
        };
        let own = Some(&stack[shared_callees]).filter(|frame| frame.is_own);
        Some(Self {
            function: own.map(|own| own.function.clone()),
            location: own.and_then(|own| own.location.clone()),
            stack: Some(stack.iter().map(|frame| frame.function.clone()).collect()),
            lines: stack.iter().map(|frame| describe(frame)).collect(),
            place: own.or(stack.first()).map(|frame| describe(frame)),
            call: of_most(|sample| sample.call.as_ref()),
            busy_thread: of_most(|sample| sample.busy_thread.as_ref()),
        })
    }
}

/// Such as `load (src/load.c:12)`, or with no debug information `load (game)`.
fn describe(StackFrame { function, module, location, .. }: &StackFrame) -> String {
    match location {
        Some(location) => format!("{function} ({location})"),
        None if function.starts_with(module) => function.clone(),
        None => format!("{function} ({module})"),
    }
}

/// The samples of the thread that presented the hitch. `None` if that is not known.
fn samples_of<'a>(
    hitch: &Hitch,
    pid: u32,
    all: &'a [StackSample],
) -> Option<impl Iterator<Item = &'a StackSample>> {
    let start = hitch.at.saturating_sub(hitch.time);
    let [first, end] =
        [start, hitch.at].map(|time| all.partition_point(|sample| sample.at <= time));
    let during = all[first..end].iter().filter(move |sample| sample.pid == pid);
    let overdue = |sample: &StackSample| (sample.thread, sample.overdue_since);
    let mut candidates = BTreeSet::from_iter(during.clone().map(overdue));
    // A thread that is still overdue afterwards did not present this frame.
    for later in all[end..].iter().take(64).filter(|sample| sample.pid == pid) {
        candidates.remove(&overdue(later));
    }
    if candidates.len() > 1 {
        candidates.retain(|(_, since)| *since >= start);
    }
    let (thread, _) = *candidates.first()?;
    let is_clear = candidates.iter().all(|(other, _)| *other == thread);
    is_clear.then(|| during.filter(move |sample| candidates.contains(&overdue(sample))))
}

fn fits(sample: &StackSample, cause: Option<&Cause>) -> bool {
    match cause {
        None => true,
        Some(Cause::Cpu) => !sample.is_in_graphics_call && sample.call.is_none(),
        Some(Cause::Blocked) => !sample.is_in_graphics_call && sample.call.is_some(),
        Some(Cause::Gpu | Cause::ShaderCompilation) => sample.is_in_graphics_call,
        // Where the thread happened to be is not to blame.
        Some(_) => false,
    }
}

fn identity(frame: &StackFrame) -> (&str, &str) {
    (&frame.function, &frame.module)
}

fn total(samples: &[Weighted]) -> Duration {
    samples.iter().map(|(_, weight)| *weight).fold(Duration::ZERO, Duration::saturating_add)
}

/// The time that each key stands for.
fn add_up<T: Ord>(weights: impl Iterator<Item = (T, Duration)>) -> BTreeMap<T, Duration> {
    let mut sums = BTreeMap::<T, Duration>::new();
    for (key, weight) in weights {
        let sum = sums.entry(key).or_default();
        *sum = sum.saturating_add(weight);
    }
    sums
}

/// The value of `read` that stands for the most time, and that time.
fn heaviest<'a, T: Ord>(
    samples: &[Weighted<'a>],
    read: impl Fn(&'a StackSample) -> Option<T>,
) -> Option<(T, Duration)> {
    let weights = samples.iter().filter_map(|(sample, weight)| Some((read(sample)?, *weight)));
    add_up(weights).into_iter().max_by_key(|(_, weight)| *weight)
}
