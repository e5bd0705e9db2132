//! Adds a profile's samples up by function.

use std::{collections::HashMap, sync::Arc};

use frametare_core::{AppThread, Call, MAX_STACK_DEPTH, ProfileSample, StackFrame, stats::millis};
use itertools::Itertools;
use serde::Serialize;

use super::threads::ByThread;

/// Most samples repeat a stack, which is then walked only once.
const MAX_PENDING_STACKS: usize = 16_384;

/// What one function costs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FunctionSummary {
    /// Its name. Work that the app's own code did not call goes by its library, such as `[libGL.so.1]`.
    pub name: String,
    /// Its costliest `file:line`, where there was debug information.
    pub location: Option<String>,
    /// The thread that it ran on, or such as `4 worker threads`.
    pub thread: String,
    /// Its own CPU time, with that of the libraries that it calls.
    pub ms_per_frame: f64,
    /// With the app's own functions that it calls too.
    pub total_ms_per_frame: f64,
    /// How many samples `ms_per_frame` rests on.
    pub samples: u64,
    #[serde(skip)]
    pub(crate) is_own: bool,
    /// The file that it is in, if that has no name for it.
    #[serde(skip)]
    pub stripped_module: Option<String>,
}

/// The function of each call. Calls at different lines or depths have one function.
pub(crate) struct FunctionIndex {
    pub calls: Vec<IndexedCall>,
    /// One frame of each function.
    pub functions: Vec<Arc<StackFrame>>,
    /// Only those of calls.
    locations: Vec<String>,
}

#[derive(Clone, Copy)]
pub(crate) struct IndexedCall {
    pub caller: Option<u32>,
    pub function: u32,
    location: Option<u32>,
}

impl FunctionIndex {
    pub fn new(calls: &[Call]) -> Self {
        let (mut functions, mut locations) = (Vec::new(), Vec::new());
        let (mut function_numbers, mut location_numbers) = (HashMap::new(), HashMap::new());
        let calls = calls.iter().map(|Call { caller, frame }| {
            let function = function_numbers
                .entry((&frame.function, &frame.module, frame.is_own))
                .or_insert_with(|| {
                    functions.push(frame.clone());
                    functions.len() as u32 - 1
                });
            let location = frame.location.as_ref().map(|location| {
                *location_numbers.entry(location).or_insert_with(|| {
                    locations.push(location.clone());
                    locations.len() as u32 - 1
                })
            });
            IndexedCall { caller: *caller, function: *function, location }
        });
        Self { calls: calls.collect(), functions, locations }
    }

    /// The innermost first.
    pub fn stack(&self, innermost: u32) -> impl Iterator<Item = &IndexedCall> + Clone {
        let caller = |call: &&IndexedCall| Some(&self.calls[call.caller? as usize]);
        std::iter::successors(self.calls.get(innermost as usize), caller).take(MAX_STACK_DEPTH)
    }
}

/// Who pays for a sample.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Payer {
    Function(u32),
    Library(String),
}

#[derive(Default)]
struct Totals {
    own_ms: f64,
    total_ms: f64,
    samples: u64,
    threads: ByThread,
    locations_ms: HashMap<u32, f64>,
}

#[derive(Default)]
pub(super) struct FunctionTotals {
    /// The time and the number of samples, by call and thread.
    pending: HashMap<(u32, usize), (f64, u64)>,
    totals: HashMap<Payer, Totals>,
}

impl FunctionTotals {
    pub fn push(&mut self, sample: &ProfileSample, index: &FunctionIndex) {
        let (time_ms, count) = self.pending.entry((sample.call, sample.thread)).or_default();
        *time_ms += millis(sample.weight);
        *count += 1;
        if self.pending.len() == MAX_PENDING_STACKS {
            self.add_pending(index);
        }
    }

    fn add_pending(&mut self, index: &FunctionIndex) {
        let mut functions = Vec::new();
        // In one order, so that the sums come out the same each time.
        for ((call, thread), (time_ms, count)) in
            self.pending.drain().sorted_by_key(|(key, _)| *key)
        {
            let frame_of = |call: &IndexedCall| &index.functions[call.function as usize];
            let mut own_calls = index.stack(call).filter(|call| frame_of(call).is_own);
            functions.clear();
            functions.extend(own_calls.clone().map(|call| call.function));
            functions.sort_unstable();
            for function in functions.iter().dedup() {
                self.totals.entry(Payer::Function(*function)).or_default().total_ms += time_ms;
            }
            let own = own_calls.next();
            let payer = match (own, index.stack(call).next()) {
                (Some(own), _) => Payer::Function(own.function),
                (None, Some(innermost)) => Payer::Library(frame_of(innermost).module.clone()),
                (None, None) => continue,
            };
            let totals = self.totals.entry(payer).or_default();
            totals.own_ms += time_ms;
            totals.samples += count;
            totals.threads.add(thread, time_ms);
            if let Some(location) = own.and_then(|own| own.location) {
                *totals.locations_ms.entry(location).or_default() += time_ms;
            }
        }
    }

    /// With no frames there is no time per frame, and so no function.
    pub fn finish(
        mut self,
        index: &FunctionIndex,
        threads: &[Arc<AppThread>],
        frame_count: u64,
        max_listed: usize,
    ) -> Vec<FunctionSummary> {
        self.add_pending(index);
        let paying =
            self.totals.into_iter().filter(|(_, totals)| totals.samples > 0 && frame_count > 0);
        // A stub for calls into a library has no name in any build.
        let has_symbols = |module: &str| {
            index.functions.iter().any(|frame| frame.module == module && frame.location.is_some())
        };
        let summaries = paying.map(|(payer, totals)| {
            let (name, frame) = match payer {
                Payer::Function(number) => {
                    let frame = &index.functions[number as usize];
                    (frame.function.clone(), Some(frame))
                }
                Payer::Library(module) => (format!("[{}]", module.trim_matches(['[', ']'])), None),
            };
            let lines = totals.locations_ms.iter().sorted_by_key(|(location, _)| **location);
            let costliest = lines.max_by(|(_, one), (_, other)| one.total_cmp(other));
            FunctionSummary {
                name,
                location: costliest
                    .map(|(location, _)| index.locations[*location as usize].clone()),
                thread: totals.threads.words(threads),
                ms_per_frame: totals.own_ms / frame_count as f64,
                total_ms_per_frame: totals.total_ms.max(totals.own_ms) / frame_count as f64,
                samples: totals.samples,
                is_own: frame.is_some(),
                stripped_module: frame
                    .filter(|frame| !frame.has_name() && !has_symbols(&frame.module))
                    .map(|frame| frame.module.clone()),
            }
        });
        let order = |one: &FunctionSummary, other: &FunctionSummary| {
            other.ms_per_frame.total_cmp(&one.ms_per_frame).then_with(|| one.name.cmp(&other.name))
        };
        summaries.sorted_by(order).take(max_listed).collect()
    }
}
