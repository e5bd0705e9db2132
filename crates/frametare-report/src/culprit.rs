//! Which function a hitch's stack samples point to.
//!
//! Sampling starts only when a frame is overdue, so it also catches ordinary work that the hitch
//! pushed back. A function is therefore named only if it was seen for longer than its kind of time
//! usually takes in a whole frame. A thread that keeps blocking and waking often gives no sample, and
//! that time could be any function's, so it counts against each.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use frametare_core::{Hitch, HitchCause, Outline, StackFrame, StackSample};

/// The sampler gives up on a frame after about this long.
const LONGEST_SAMPLING: Duration = Duration::from_secs(33);

/// What the samples of one hitch agree on.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Culprit {
    /// The innermost first. It has only the functions that most samples share.
    pub stack: Vec<Arc<StackFrame>>,
    /// The innermost of those that is the app's own.
    pub own: Option<Arc<StackFrame>>,
    pub call: Option<String>,
    pub busy_thread: Option<String>,
}

/// A sample, and the part of the hitch that it stands for.
type Weighted<'a> = (&'a StackSample, Duration);

impl Culprit {
    pub fn of(hitch: &Hitch, stream: usize, outline: &Outline) -> Option<Self> {
        let start = hitch.at.saturating_sub(hitch.time);
        let samples = samples_of(hitch, outline.streams[stream].facts.pid?, &outline.stacks)?;
        let mut samples = Vec::from_iter(samples.map(|it| (it, it.weight.min(it.at - start))));
        let overdue = hitch.at.saturating_sub(samples.first()?.0.overdue_since.max(start));
        let unsampled = overdue.min(LONGEST_SAMPLING).saturating_sub(total(&samples));
        samples.retain(|(sample, _)| fits(sample, hitch.cause));
        let enough = hitch.usual.max(total(&samples).saturating_add(unsampled) / 2);
        let shared = shared_functions(&samples, enough);
        let is_shared = |frame: &StackFrame| shared.contains(&identity(frame));

        let innermost = |is_wanted: &dyn Fn(&StackFrame) -> bool| {
            heaviest(&samples, |it| {
                it.stack.iter().find(|frame| is_wanted(frame)).map(|it| identity(it))
            })
        };
        let (anchor, _) =
            innermost(&|it| it.is_own && is_shared(it)).or_else(|| innermost(&is_shared))?;
        let depth_of =
            |it: &StackSample| it.stack.iter().position(|frame| identity(frame) == anchor);
        let samples =
            Vec::from_iter(samples.iter().copied().filter(|(it, _)| depth_of(it).is_some()));
        let (location, _) = heaviest(&samples, |it| Some(&it.stack[depth_of(it)?].location))?;
        let at_location = samples.iter().filter_map(|(it, weight)| {
            let depth = depth_of(it).filter(|depth| it.stack[*depth].location == *location)?;
            let shared_callees =
                it.stack[..depth].iter().rev().take_while(|it| is_shared(it)).count();
            // If most stacks are cut short, a whole one may be from another place.
            let shared_callers = it.stack[depth..].iter().take_while(|it| is_shared(it)).count();
            Some((
                (shared_callees, shared_callers, *weight),
                &it.stack[depth - shared_callees..depth + shared_callers],
            ))
        });
        let ((shared_callees, ..), stack) = at_location.max_by_key(|(fullness, _)| *fullness)?;

        let of_most = |read: fn(&StackSample) -> Option<&String>| {
            let (text, weight) = heaviest(&samples, read)?;
            (weight > total(&samples) / 2).then(|| text.clone())
        };
        Some(Self {
            own: Some(stack[shared_callees].clone()).filter(|frame| frame.is_own),
            stack: stack.into(),
            call: of_most(|it| it.call.as_ref()),
            busy_thread: of_most(|it| it.busy_thread.as_ref()),
        })
    }

    /// Each function with its place, the innermost first.
    pub fn lines(&self) -> Vec<String> {
        self.stack.iter().map(|frame| describe(frame)).collect()
    }
}

/// Such as `load (src/load.c:12)`, or with no debug information `load (game)`.
pub(crate) fn describe(StackFrame { function, module, location, .. }: &StackFrame) -> String {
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
    let [first, end] = [start, hitch.at].map(|time| all.partition_point(|it| it.at <= time));
    let during = all[first..end].iter().filter(move |it| it.pid == pid);
    let overdue = |sample: &StackSample| (sample.thread, sample.overdue_since);
    let mut candidates = BTreeSet::from_iter(during.clone().map(overdue));
    // A thread that is still overdue afterwards did not present this frame.
    for later in all[end..].iter().take(64).filter(|it| it.pid == pid) {
        candidates.remove(&overdue(later));
    }
    if candidates.len() > 1 {
        candidates.retain(|(_, since)| *since >= start);
    }
    let (thread, _) = *candidates.first()?;
    let is_clear = candidates.iter().all(|(other, _)| *other == thread);
    is_clear.then(|| during.filter(move |it| candidates.contains(&overdue(it))))
}

fn fits(sample: &StackSample, cause: Option<HitchCause>) -> bool {
    match cause {
        None => true,
        Some(HitchCause::Cpu) => !sample.is_in_graphics_call && sample.call.is_none(),
        Some(HitchCause::Blocked) => !sample.is_in_graphics_call && sample.call.is_some(),
        Some(HitchCause::Gpu | HitchCause::ShaderCompilation) => sample.is_in_graphics_call,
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

fn shared_functions<'a>(
    samples: &[Weighted<'a>],
    enough: Duration,
) -> BTreeSet<(&'a str, &'a str)> {
    let mut weights = BTreeMap::<_, Duration>::new();
    for (sample, weight) in samples {
        for function in BTreeSet::from_iter(sample.stack.iter().map(|frame| identity(frame))) {
            let sum = weights.entry(function).or_default();
            *sum = sum.saturating_add(*weight);
        }
    }
    weights
        .into_iter()
        .filter(|(_, weight)| *weight > enough)
        .map(|(function, _)| function)
        .collect()
}

/// The value of `read` that stands for the most time, and that time.
fn heaviest<'a, T: Ord>(
    samples: &[Weighted<'a>],
    read: impl Fn(&'a StackSample) -> Option<T>,
) -> Option<(T, Duration)> {
    let mut weights = BTreeMap::<_, Duration>::new();
    for (value, weight) in samples.iter().filter_map(|(it, weight)| Some((read(it)?, weight))) {
        let sum = weights.entry(value).or_default();
        *sum = sum.saturating_add(*weight);
    }
    weights.into_iter().max_by_key(|(_, weight)| *weight)
}
