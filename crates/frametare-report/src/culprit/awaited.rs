//! Which of the app's other threads a blocked frame was waiting for.
//!
//! The holder of a lock is known. Any other is a thread that was in one function for most of the
//! wait, and had left it just afterwards.

use std::time::Duration;

use frametare_core::{SampleRole, StackSample};
use itertools::Itertools;

use super::shared_stack::{SharedStack, Weighted, total};

/// The calls in which threads wait for each other.
const THREAD_WAITS: [&str; 11] = [
    "futex",
    "futex_waitv",
    "futex_wait",
    "poll",
    "ppoll",
    "select",
    "pselect6",
    "epoll_wait",
    "epoll_pwait",
    "read",
    "sched_yield",
];
/// A thread that is in the same function at so many of the four looks after the frame is at work of its own.
const LOOKS_OF_BACKGROUND: usize = 3;

pub(super) fn is_for_thread(call: &str) -> bool {
    THREAD_WAITS.contains(&call)
}

/// `others` are the samples of the other threads during the hitch, and `afterwards` those just after it.
pub(super) fn find<'a>(
    others: &[Weighted<'a>],
    afterwards: &[&StackSample],
    enough: Duration,
    may_be_any: bool,
) -> Option<SharedStack<'a>> {
    let holding =
        others.iter().copied().filter(|(sample, _)| sample.role == SampleRole::LockHolder);
    let of_holder = SharedStack::find(&holding.collect_vec(), enough);
    if of_holder.is_some() || !may_be_any {
        return of_holder;
    }
    // Workers may take turns at one job, so those of one pool count together too.
    let by_thread = others.iter().copied().into_group_map_by(|(sample, _)| sample.thread);
    let by_pool = others.iter().copied().into_group_map_by(|(sample, _)| pool_of(sample));
    let candidates = |groups: Vec<Vec<Weighted<'a>>>, is_pool: bool| {
        let stacks = groups.into_iter().filter_map(move |samples| {
            let enough = if is_pool { enough.max(total(&samples) / 2) } else { enough };
            SharedStack::find(&samples, enough)
        });
        stacks.filter(|stack| stack.own().is_some() && !goes_on(stack, afterwards))
    };
    // Of two, the deeper stack says more: the other may be a scheduler's loop.
    let rank = |stack: &SharedStack| {
        (total(&stack.samples), stack.frames.len(), stack.samples[0].0.thread)
    };
    (candidates(by_thread.into_values().collect(), false).max_by_key(rank))
        .or_else(|| candidates(by_pool.into_values().collect(), true).max_by_key(rank))
}

fn pool_of(sample: &StackSample) -> Option<String> {
    Some(sample.thread_name.as_ref()?.replace(char::is_numeric, ""))
}

fn goes_on(stack: &SharedStack, afterwards: &[&StackSample]) -> bool {
    let thread = stack.samples[0].0.thread;
    let own = afterwards.iter().filter(|sample| sample.thread == thread);
    // A look whose sample came late stands for the one before it too.
    let (same, other): (Vec<&StackSample>, Vec<_>) =
        own.partition(|sample| sample.call.is_none() && stack.is_in(sample));
    same.len() >= LOOKS_OF_BACKGROUND || (same.len() >= 2 && other.is_empty())
}
