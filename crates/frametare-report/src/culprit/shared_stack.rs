//! The stack that most of one thread's samples share.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use frametare_core::{StackFrame, StackSample};
use itertools::Itertools;

/// A sample, and the part of the hitch that it stands for.
pub(super) type Weighted<'a> = (&'a StackSample, Duration);

pub(super) struct SharedStack<'a> {
    /// The innermost first.
    pub frames: &'a [Arc<StackFrame>],
    /// The place in it of the app's innermost function, or with none of the innermost of all.
    anchor: usize,
    /// Those that have that function.
    pub samples: Vec<Weighted<'a>>,
}

impl<'a> SharedStack<'a> {
    /// A function is shared if its samples stand for more than `enough`.
    pub fn find(samples: &[Weighted<'a>], enough: Duration) -> Option<Self> {
        let weights = add_up(samples.iter().flat_map(|(sample, weight)| {
            sample.stack.iter().map(|frame| (identity(frame), *weight)).unique()
        }));
        let is_shared = |frame: &StackFrame| weights.get(&identity(frame)) > Some(&enough);
        let innermost = |is_wanted: &dyn Fn(&StackFrame) -> bool| {
            heaviest(samples, |sample| {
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
        let at_location = samples.iter().filter_map(|&(sample, weight)| {
            let depth =
                depth_of(sample).filter(|depth| sample.stack[*depth].location == *location)?;
            let shared_callees =
                sample.stack[..depth].iter().rev().take_while(|frame| is_shared(frame)).count();
            // If most stacks are cut short, a whole one may be from another place.
            let shared_callers =
                sample.stack[depth..].iter().take_while(|frame| is_shared(frame)).count();
            Some((
                (shared_callees, shared_callers, weight),
                &sample.stack[depth - shared_callees..depth + shared_callers],
            ))
        });
        let ((anchor, ..), frames) = at_location.max_by_key(|(fullness, _)| *fullness)?;
        Some(Self { frames, anchor, samples })
    }

    /// The innermost function of the app's own.
    pub fn own(&self) -> Option<&'a StackFrame> {
        Some(&*self.frames[self.anchor]).filter(|frame| frame.is_own)
    }

    /// Whether a sample has the function that this stack points to.
    pub fn is_in(&self, sample: &StackSample) -> bool {
        sample.stack.iter().any(|frame| identity(frame) == identity(&self.frames[self.anchor]))
    }

    /// Whether its function is the app's own, and is called from the other's, in some of the same samples.
    pub fn is_called_by(&self, other: &Self) -> bool {
        let caller = identity(&other.frames[other.anchor]);
        self.own().is_some_and(|own| identity(own) != caller)
            && self.frames[self.anchor..].iter().any(|frame| identity(frame) == caller)
            && self.samples.iter().any(|(sample, _)| {
                other.samples.iter().any(|(others, _)| std::ptr::eq(*sample, *others))
            })
    }

    /// The text that over half of its samples have.
    pub fn of_most(&self, read: fn(&StackSample) -> Option<&String>) -> Option<String> {
        let (text, weight) = heaviest(&self.samples, read)?;
        (weight > total(&self.samples) / 2).then(|| text.clone())
    }
}

fn identity(frame: &StackFrame) -> (&str, &str) {
    (&frame.function, &frame.module)
}

pub(super) fn total(samples: &[Weighted]) -> Duration {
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
