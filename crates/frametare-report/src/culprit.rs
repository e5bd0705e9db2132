//! Which function, thread and zone a hitch's samples point to.
//!
//! Sampling starts only when a frame is overdue, so it also catches ordinary work that the hitch
//! pushed back. A function is therefore named only if it was seen for longer than its kind of time
//! usually takes in a whole frame. Time that gave no sample could be any function's, so it counts against each.

mod awaited;
mod shared_stack;
mod zone;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use frametare_core::{Cause, Hitch, Origin, Outline, SampleRole, StackFrame, StackSample};
use itertools::Itertools;
use serde::Serialize;

use self::shared_stack::{SharedStack, Weighted, total};

/// The sampler gives up on a frame after about this long.
const MAX_SAMPLING_TIME: Duration = Duration::from_secs(33);
/// The looks after a frame are over by then, on a busy machine too.
const MAX_TIME_AFTERWARDS: Duration = Duration::from_millis(500);

/// What the samples and the zones of one hitch agree on. The default says nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Culprit {
    /// The innermost function of the app's own that most samples share. It may be on a thread that the frame waited for.
    pub function: Option<String>,
    /// That function's `file:line`, where there was debug information.
    pub location: Option<String>,
    /// The thread that it ran on, or with no function the zone's.
    pub thread: Option<String>,
    /// The names of the functions that most of that thread's samples share, the innermost first.
    pub function_stack: Option<Vec<String>>,
    /// The innermost zone that explains the hitch.
    pub zone: Option<String>,
    /// The system call that the presenting thread was blocked in.
    pub call: Option<String>,
    /// Another thread of the app that was busy while the presenting thread was blocked.
    pub busy_thread: Option<String>,
    /// As `function_stack`, of the presenting thread.
    pub stack: Option<Vec<String>>,
    /// Those functions.
    #[serde(skip)]
    pub presenting_frames: Vec<Arc<StackFrame>>,
    /// Those of `function_stack`, if that is of another thread.
    #[serde(skip)]
    pub awaited_frames: Vec<Arc<StackFrame>>,
    /// The cause, where the samples know better than the frame's times.
    #[serde(skip)]
    pub cause: Option<Cause>,
}

/// The samples of one hitch.
#[derive(Default)]
struct Samples<'a> {
    presenting: Vec<Weighted<'a>>,
    others: Vec<Weighted<'a>>,
    afterwards: Vec<&'a StackSample>,
    /// The time for which the frame was overdue.
    overdue: Duration,
}

impl Culprit {
    pub fn find(hitch: &Hitch, stream: usize, outline: &Outline) -> Self {
        let samples =
            outline.streams[stream].pid.and_then(|pid| Samples::of(hitch, pid, &outline.stacks));
        let found = samples.and_then(|samples| Self::in_samples(hitch, &samples));
        let (mut culprit, thread_id) =
            found.map_or_else(Default::default, |(found, id)| (found, Some(id)));
        // A log's stacks are not samples of what the thread was doing.
        culprit.cause = culprit.cause.filter(|_| outline.info.origin != Origin::Import);
        let thread_id =
            thread_id.filter(|_| culprit.call.is_none() || !culprit.awaited_frames.is_empty());
        if let Some((zone, thread)) = zone::find(hitch, thread_id, outline) {
            culprit.zone = Some(zone);
            if culprit.function.is_none() {
                culprit.thread = Some(thread);
            }
        }
        culprit
    }

    /// With the id of the function's thread.
    fn in_samples(hitch: &Hitch, samples: &Samples) -> Option<(Self, u32)> {
        let own = samples.presenting_stack(hitch)?;
        let call = own.of_most(|sample| sample.call.as_ref());
        let is_in_driver = own.samples.iter().all(|(sample, _)| sample.is_in_graphics_call);
        let may_follow = matches!(
            hitch.cause,
            None | Some(Cause::Cpu | Cause::Blocked | Cause::ShaderCompilation)
        );
        let wait = call.as_deref().filter(|_| may_follow && !is_in_driver);
        let awaited = wait.and_then(|call| {
            // Short sleeps are a way of waiting too, and the hooks tell those from long ones.
            let may_be_any = awaited::is_for_thread(call)
                || (hitch.is_on_other_thread && call.contains("sleep"));
            awaited::find(
                &samples.others,
                &samples.afterwards,
                hitch.usual.max(samples.overdue / 2),
                may_be_any,
            )
        });
        let named = awaited.as_ref().unwrap_or(&own);
        let is_blocked = named.of_most(|sample| sample.call.as_ref()).is_some();
        let was_followed = awaited.is_some()
            || !samples.afterwards.is_empty()
            || wait.is_some_and(|call| !awaited::is_for_thread(call));
        let cause = match hitch.cause {
            None => Some(if is_blocked { Cause::Blocked } else { Cause::Cpu }),
            // On a busy machine, the thread that is waited for gets little of a core.
            Some(Cause::Blocked) if awaited.is_some() && !is_blocked => Some(Cause::Cpu),
            // Threads that were busy all along do not make a wait theirs.
            Some(Cause::Cpu) if hitch.is_on_other_thread && is_blocked && was_followed => {
                Some(Cause::Blocked)
            }
            _ => None,
        };
        let cause = cause.filter(|_| !is_in_driver);
        let names =
            |stack: &SharedStack| stack.frames.iter().map(|frame| frame.function.clone()).collect();
        let (heaviest, _) = named.samples.iter().max_by_key(|(_, weight)| *weight)?;
        let awaited_name =
            heaviest.thread_name.clone().filter(|_| awaited.is_some() && !is_blocked);
        let culprit = Self {
            function: named.own().map(|own| own.function.clone()),
            location: named.own().and_then(|own| own.location.clone()),
            thread: heaviest.thread_name.clone(),
            function_stack: Some(names(named)),
            zone: None,
            call,
            busy_thread: awaited_name.or_else(|| own.of_most(|sample| sample.busy_thread.as_ref())),
            stack: Some(names(&own)),
            presenting_frames: own.frames.to_vec(),
            awaited_frames: awaited.as_ref().map(|stack| stack.frames.to_vec()).unwrap_or_default(),
            cause,
        };
        Some((culprit, heaviest.thread))
    }

    /// Those of `function_stack`.
    pub fn frames(&self) -> &[Arc<StackFrame>] {
        if self.awaited_frames.is_empty() { &self.presenting_frames } else { &self.awaited_frames }
    }

    /// The app's own function, or else the innermost.
    pub fn place(&self) -> Option<&StackFrame> {
        let frames = self.frames();
        frames.iter().find(|frame| frame.is_own).or(frames.first()).map(|frame| &**frame)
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

impl<'a> Samples<'a> {
    /// `None` if it is not known which thread presented the hitch.
    fn of(hitch: &Hitch, pid: u32, all: &'a [StackSample]) -> Option<Self> {
        let start = hitch.at.saturating_sub(hitch.time);
        let [first, end, last] = [start, hitch.at, hitch.at.saturating_add(MAX_TIME_AFTERWARDS)]
            .map(|time| all.partition_point(|sample| sample.at <= time));
        let presents =
            |sample: &&StackSample| sample.pid == pid && sample.role == SampleRole::Presenting;
        let overdue = |sample: &StackSample| (sample.thread, sample.overdue_since);
        let mut candidates =
            BTreeSet::from_iter(all[first..end].iter().filter(presents).map(overdue));
        // A thread that is still overdue afterwards did not present this frame.
        for later in all[end..].iter().take(1024).filter(presents).take(64) {
            candidates.remove(&overdue(later));
        }
        if candidates.len() > 1 {
            candidates.retain(|(_, since)| *since >= start);
        }
        let (thread, since) = *candidates.first()?;
        candidates.iter().all(|(other, _)| *other == thread).then_some(())?;

        let overdue = hitch.at.saturating_sub(since.max(start)).min(MAX_SAMPLING_TIME);
        let mut samples = Self { overdue, ..Self::default() };
        let is_of_hitch = |sample: &&StackSample| {
            sample.pid == pid && candidates.contains(&(thread, sample.overdue_since))
        };
        for sample in all[first..last].iter().filter(is_of_hitch) {
            let weighted = (sample, sample.weight.min(sample.at - start));
            match sample.role {
                SampleRole::Afterwards => samples.afterwards.push(sample),
                _ if sample.at > hitch.at => {}
                SampleRole::Presenting if sample.thread == thread => {
                    samples.presenting.push(weighted)
                }
                SampleRole::Presenting => {}
                SampleRole::Running | SampleRole::LockHolder => samples.others.push(weighted),
            }
        }
        Some(samples)
    }

    fn presenting_stack(&self, hitch: &Hitch) -> Option<SharedStack<'a>> {
        let unsampled = self.overdue.saturating_sub(total(&self.presenting));
        let among = |fits: fn(&StackSample) -> bool, least: Duration| {
            let samples =
                self.presenting.iter().copied().filter(|(sample, _)| fits(sample)).collect_vec();
            SharedStack::find(
                &samples,
                hitch.usual.max(total(&samples).saturating_add(unsampled) / 2).max(least),
            )
        };
        let running: fn(&StackSample) -> bool =
            |sample| !sample.is_in_graphics_call && sample.call.is_none();
        let blocked: fn(&StackSample) -> bool =
            |sample| !sample.is_in_graphics_call && sample.call.is_some();
        let in_driver: fn(&StackSample) -> bool = |sample| sample.is_in_graphics_call;
        let any: fn(&StackSample) -> bool = |_| true;
        // A thread that wakes all the time is seldom seen in the state that took most of its time.
        let (first, second) = match hitch.cause {
            None => (any, any),
            Some(Cause::Cpu) if !hitch.is_on_other_thread => (running, any),
            Some(Cause::Cpu | Cause::Blocked) => (blocked, any),
            Some(
                Cause::GpuOrDisplay
                | Cause::Gpu
                | Cause::Display
                | Cause::ShaderCompilation
                | Cause::DriverThread,
            ) => (in_driver, blocked),
            // Where the thread happened to be is not to blame.
            Some(_) => return None,
        };
        match (among(first, Duration::ZERO), among(second, self.overdue / 2)) {
            // A function's samples may be split between the states, so that only its caller has most of either.
            (Some(outer), Some(inner)) if inner.is_called_by(&outer) => Some(inner),
            (first, second) => first.or(second),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_that_both_runs_and_sleeps_is_named_and_not_its_caller() {
        let sample = |function: &str, call: Option<&str>, ms| {
            let frame = |name: &str| StackFrame {
                function: name.into(),
                is_own: true,
                ..StackFrame::default()
            };
            StackSample {
                stack: vec![frame(function).into(), frame("update").into()],
                call: call.map(String::from),
                weight: Duration::from_millis(ms),
                ..StackSample::default()
            }
        };
        let all = [
            sample("write_log", None, 150),
            sample("write_log", Some("nanosleep"), 160),
            sample("close_log", None, 96),
        ];
        let presenting = all.iter().map(|sample| (sample, sample.weight)).collect();
        let samples =
            Samples { presenting, overdue: Duration::from_millis(470), ..Samples::default() };
        let hitch = Hitch {
            at: Duration::from_millis(530),
            time: Duration::from_millis(530),
            excess: Duration::from_millis(500),
            cause: Some(Cause::Cpu),
            usual: Duration::from_millis(30),
            cause_time: None,
            is_on_other_thread: false,
            core_wait: None,
            log_place: Default::default(),
        };
        assert_eq!(samples.presenting_stack(&hitch).unwrap().own().unwrap().function, "write_log");
    }
}
