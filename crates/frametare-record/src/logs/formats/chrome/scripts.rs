//! What the main thread of each page's process did, and in which of the page's functions.

mod functions;
mod profile;

use std::{collections::HashMap, sync::Arc};

use frametare_core::{Cause, StackFrame};

pub(super) use self::functions::short_address;
use self::{
    functions::{CallSite, Functions, MAX_NAME_CHARS},
    profile::Profile,
};
use super::{
    json::TraceEvent,
    spans::{MAX_US, Micros, Span, Spans},
};

/// A trace has very many shorter tasks.
const MIN_TASK_US: Micros = 1000;
/// A task that never ended was cut off by the trace's end, unless it ran for this long.
const MIN_HANG_US: Micros = 2_000_000;
const MAX_OPEN_TASKS: usize = 1024;
/// Of one frame. They cover 40 s at least.
const MAX_STACKS: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
enum Work {
    Script,
    Layout,
}

struct Task {
    times: Span,
    /// The outermost function, as its number.
    function: Option<u32>,
    work: Work,
}

/// The process, and the thread.
type ThreadId = (u32, u64);

#[derive(Default)]
pub(super) struct MainThread {
    pub in_scripts: Spans,
    pub in_layout: Spans,
    /// In either.
    pub busy: Spans,
    /// The outermost tasks that have a function, in the order of time.
    calls: Vec<(Span, u32)>,
    profiles: Vec<Profile>,
}

#[derive(Default)]
pub(super) struct Scripts {
    functions: Functions,
    tasks: HashMap<ThreadId, Vec<Task>>,
    /// Those that have begun and not ended.
    open: Vec<(ThreadId, Task)>,
    /// By the process and their id.
    profiles: HashMap<(u32, String), Profile>,
    main_thread_ids: HashMap<u32, u64>,
    /// By the process, once the trace has been read.
    main_threads: HashMap<u32, MainThread>,
    no_thread: MainThread,
}

impl Scripts {
    /// How many things with a name or an id are kept.
    pub fn name_count(&self) -> usize {
        self.functions.count() + self.profiles.len() + self.tasks.len() + self.main_thread_ids.len()
    }

    pub fn name_main_thread(&mut self, pid: u32, thread: u64) {
        self.main_thread_ids.insert(pid, thread);
    }

    /// Returns how many items were kept.
    pub fn take(&mut self, event: &TraceEvent, at: Micros) -> usize {
        let work = match &*event.name {
            "Profile" | "ProfileChunk" => {
                let id = (event.pid, event.id().chars().take(MAX_NAME_CHARS).collect());
                return self.profiles.entry(id).or_default().take(event, &mut self.functions);
            }
            "FunctionCall" | "EvaluateScript" | "v8.evaluateModule" | "RunMicrotasks"
            | "FireAnimationFrame" | "TimerFire" | "MajorGC" | "MinorGC" => Work::Script,
            "UpdateLayoutTree" | "Layout" | "PrePaint" | "Paint" | "Layerize" | "ParseHTML" => {
                Work::Layout
            }
            _ => return 0,
        };
        let (thread, times) =
            ((event.pid, event.thread), at..at + event.length_us.clamp(0.0, MAX_US) as Micros);
        let task = match &*event.phase {
            "X" if times.end - times.start >= MIN_TASK_US => {
                Task { times, function: self.function_of(event), work }
            }
            "B" if self.open.len() < MAX_OPEN_TASKS => {
                let function = self.function_of(event);
                self.open.push((thread, Task { times, function, work }));
                return 0;
            }
            "E" => match self
                .open
                .iter()
                .rposition(|(own, _)| *own == thread)
                .map(|place| self.open.remove(place).1)
            {
                Some(task) if at - task.times.start >= MIN_TASK_US => {
                    Task { times: task.times.start..at, ..task }
                }
                _ => return 0,
            },
            _ => return 0,
        };
        self.tasks.entry(thread).or_default().push(task);
        2
    }

    fn function_of(&mut self, event: &TraceEvent) -> Option<u32> {
        let site = event.data::<CallSite>().filter(|site| !site.url.is_empty())?;
        let name = if event.name == "FunctionCall" { &site.function_name } else { "(top level)" };
        Some(self.functions.number_of(name, &site.url, site.line_number))
    }

    /// The trace has been read, and ends at `end`. Workers have scripts too, and hold no frame up.
    pub fn finish(&mut self, end: Micros) {
        for (thread, task) in
            self.open.drain(..).filter(|(_, task)| end - task.times.start > MIN_HANG_US)
        {
            self.tasks
                .entry(thread)
                .or_default()
                .push(Task { times: task.times.start..end, ..task });
        }
        let is_main = |(pid, thread): ThreadId| {
            self.main_thread_ids.get(&pid).copied().unwrap_or(pid.into()) == thread
        };
        for ((pid, _), mut tasks) in self.tasks.drain().filter(|(thread, _)| is_main(*thread)) {
            tasks.sort_unstable_by_key(|task| (task.times.start, -task.times.end));
            let times = |work: Option<Work>| {
                tasks
                    .iter()
                    .filter(move |task| work.is_none_or(|work| work == task.work))
                    .map(|task| task.times.clone())
            };
            let mut calls = Vec::from_iter(
                tasks.iter().filter_map(|task| Some((task.times.clone(), task.function?))),
            );
            calls.dedup_by(|(inner, _), (outer, _)| inner.start < outer.end);
            let thread = MainThread {
                in_scripts: Spans::joined(times(Some(Work::Script)), 0),
                in_layout: Spans::joined(times(Some(Work::Layout)), 0),
                busy: Spans::joined(times(None), 0),
                calls,
                profiles: Vec::new(),
            };
            self.main_threads.insert(pid, thread);
        }
        for ((pid, _), profile) in self.profiles.drain() {
            if profile.thread().is_some_and(|thread| is_main((pid, thread))) {
                self.main_threads.entry(pid).or_default().profiles.push(profile);
            }
        }
    }

    pub fn main_thread(&self, pid: u32) -> &MainThread {
        self.main_threads.get(&pid).unwrap_or(&self.no_thread)
    }

    /// The longest stack that ran for most of `times`, and for how long. Without V8's samples, it is the function that the browser called.
    pub fn stack_in(&self, pid: u32, times: &Span) -> Option<(Micros, Vec<Arc<StackFrame>>)> {
        let thread = self.main_thread(pid);
        let sampled = thread.profiles.iter().flat_map(|profile| profile.stacks_in(times));
        let first = thread.calls.partition_point(|(call, _)| call.end <= times.start);
        let calls = thread.calls[first..].iter().take_while(|(call, _)| call.start < times.end);
        let called = calls.map(|(call, function)| {
            (call.end.min(times.end) - call.start.max(times.start), vec![*function])
        });
        let least_us = (times.end - times.start) / 2;
        // The profiler may have missed most of it.
        let (weight_us, stack) = shared_stack(sampled.take(MAX_STACKS).collect(), least_us)
            .or_else(|| shared_stack(called.take(MAX_STACKS).collect(), least_us))?;
        Some((weight_us, stack.into_iter().map(|number| self.functions.get(number)).collect()))
    }

    /// The place of the page's function that ran for most of `times`.
    pub fn cause_in(&self, pid: u32, times: &Span) -> Cause {
        let place = self.stack_in(pid, times).and_then(|(_, stack)| {
            let (address, line) =
                stack.iter().find(|frame| frame.is_own)?.location.as_ref()?.rsplit_once(':')?;
            Some(Cause::Task(address.into(), line.parse().ok()?))
        });
        let thread = self.main_thread(pid);
        place.unwrap_or(if thread.in_layout.length_in(times) > thread.in_scripts.length_in(times) {
            Cause::Layout
        } else {
            Cause::Cpu
        })
    }
}

/// Follows the calls inwards while one callee has over `least_us`. Stacks have their innermost function first.
fn shared_stack(
    mut stacks: Vec<(Micros, Vec<u32>)>,
    least_us: Micros,
) -> Option<(Micros, Vec<u32>)> {
    let (mut shared, mut shared_us) = (Vec::new(), None);
    loop {
        let mut weights = HashMap::<u32, Micros>::new();
        for (weight_us, stack) in &stacks {
            stack.last().inspect(|function| *weights.entry(**function).or_default() += weight_us);
        }
        let Some((function, weight_us)) =
            weights.into_iter().find(|(_, weight_us)| *weight_us > least_us)
        else {
            return Some((shared_us?, shared));
        };
        stacks.retain_mut(|(_, stack)| stack.pop() == Some(function));
        shared.insert(0, function);
        shared_us = Some(weight_us);
    }
}
