//! V8's samples of one thread's stack.

use std::collections::HashMap;

use frametare_core::MAX_STACK_DEPTH;
use serde::Deserialize;

use super::functions::{CallSite, Functions};
use crate::logs::formats::chrome::{
    json::TraceEvent,
    spans::{MAX_US, Micros, Span},
};

/// V8 takes five samples a millisecond. One in this time is kept, and stands for all of it.
const KEPT_INTERVAL_US: Micros = 4000;

#[derive(Default)]
pub(super) struct Profile {
    /// Its thread, and when it began. The event with those may come after the samples.
    start: Option<(u64, Micros)>,
    /// Each with its function's number, and its caller.
    nodes: HashMap<u32, (u32, Option<u32>)>,
    /// From the start, as are the next two.
    runs: Vec<(Span, u32)>,
    now: Micros,
    kept_until: Micros,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Chunk {
    start_time: Option<f64>,
    cpu_profile: Samples,
    time_deltas: Vec<f32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Samples {
    nodes: Vec<Node>,
    samples: Vec<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    id: u32,
    parent: Option<u32>,
    call_frame: CallSite,
}

impl Profile {
    pub fn thread(&self) -> Option<u64> {
        self.start.map(|(thread, _)| thread)
    }

    /// Returns how many items were kept.
    pub fn take(&mut self, event: &TraceEvent, functions: &mut Functions) -> usize {
        let Some(chunk) = event.data::<Chunk>() else { return 0 };
        let count = self.runs.len() + self.nodes.len();
        if let Some(start_us) = chunk.start_time.filter(|_| event.name == "Profile") {
            self.start = Some((event.thread, start_us.clamp(0.0, MAX_US) as Micros));
        }
        for Node { id, parent, call_frame: site } in chunk.cpu_profile.nodes {
            if !["(root)", "(program)", "(idle)"].contains(&&*site.function_name) {
                // Here lines are counted from 0.
                self.nodes.insert(
                    id,
                    (
                        functions.number_of(
                            &site.function_name,
                            &site.url,
                            site.line_number.saturating_add(1),
                        ),
                        parent,
                    ),
                );
            }
        }
        for (node, delta_us) in chunk.cpu_profile.samples.into_iter().zip(chunk.time_deltas) {
            self.now = self.now.saturating_add(delta_us as Micros).clamp(0, MAX_US as Micros);
            if self.now - self.kept_until >= KEPT_INTERVAL_US {
                let from = std::mem::replace(&mut self.kept_until, self.now)
                    .max(self.now - 4 * KEPT_INTERVAL_US);
                match self.runs.last_mut() {
                    Some((run, own)) if (run.end, *own) == (from, node) => run.end = self.now,
                    _ if self.nodes.contains_key(&node) => self.runs.push((from..self.now, node)),
                    _ => {}
                }
            }
        }
        self.runs.len() + self.nodes.len() - count
    }

    /// What ran within `times`: for how long, and the numbers of its functions, the innermost first.
    pub fn stacks_in(&self, times: &Span) -> impl Iterator<Item = (Micros, Vec<u32>)> {
        let start = self.start.map_or(0, |(_, start)| start);
        let (from, to) = (times.start - start, times.end - start);
        let runs = self.runs[self.runs.partition_point(|(run, _)| run.end <= from)..].iter();
        runs.take_while(move |(run, _)| run.start < to).map(move |(run, node)| {
            let nodes = std::iter::successors(self.nodes.get(node), |(_, caller)| {
                self.nodes.get(&(*caller)?)
            });
            let stack = nodes.take(MAX_STACK_DEPTH).map(|(function, _)| *function);
            (run.end.min(to) - run.start.max(from), stack.collect())
        })
    }
}
