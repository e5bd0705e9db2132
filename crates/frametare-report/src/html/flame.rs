//! A profile for the page's flame graph: one tree of functions, and its times in each of many short stretches.

use std::{
    collections::{BTreeMap, HashMap},
    ops::RangeInclusive,
    time::Duration,
};

use frametare_core::{
    Row, RowReader, ScanError, Wanted,
    stats::{millis, seconds},
};
use itertools::Itertools;
use serde::Serialize;

use crate::{
    Summary,
    costs::{FunctionIndex, pool_name},
};

/// Lighter calls count as their callers' own time.
const MAX_NODES: usize = 3000;
/// With more samples than this, stretches are long, so that they repeat their stacks and the page stays small.
const MAX_DETAILED_SAMPLES: u64 = 50_000;
const DETAILED_STRETCHES: u32 = 2000;
const COARSE_STRETCHES: u32 = 60;
const MIN_STRETCH: Duration = Duration::from_millis(10);
/// A stretch's times are rounded to about this share of their sum.
const UNITS_PER_STRETCH: u64 = 200_000;
const MAX_THREAD_GROUPS: usize = 64;

/// Its caller, which comes before it, and its function.
type Node = (Option<u32>, u32);

#[derive(Serialize)]
pub(super) struct Flame {
    /// Each one's name, where it is, and whether it is the app's own.
    functions: Vec<(String, String, bool)>,
    nodes: Vec<Node>,
    /// The threads of a pool are one.
    threads: Vec<String>,
    /// Where each stretch begins, and where the last ends.
    edges_s: Vec<f64>,
    /// How many frames of the main stream end in each stretch.
    frames: Vec<u32>,
    /// For each stretch, what [`packed`] gives.
    times: Vec<(u64, Vec<i64>)>,
}

impl Flame {
    /// `None` without a profile.
    pub fn read(
        recording: &mut dyn RowReader,
        summary: &Summary,
        span: &RangeInclusive<Duration>,
    ) -> Result<Option<Self>, ScanError> {
        if summary.functions.is_empty() {
            return Ok(None);
        }
        let index = FunctionIndex::new(&recording.outline().calls);
        let (mut weights_ms, mut sample_count) = (vec![0.0; index.calls.len()], 0);
        recording.for_each(Wanted::PROFILE, |row| {
            if let Row::Profile(sample) = row
                && span.contains(&sample.at)
            {
                weights_ms[sample.call as usize] += millis(sample.weight) as f32;
                sample_count += 1;
            }
        })?;
        let (nodes, node_of_call) = heaviest_nodes(&index, &weights_ms);
        let edges = edges(summary, span, sample_count);
        let stretch_of = |at: Duration| {
            span.contains(&at).then(|| edges[1..edges.len() - 1].partition_point(|edge| *edge < at))
        };
        let (threads, group_of_thread) = thread_groups(recording);

        let main = summary.frames.first().map(|stream| stream.number);
        let mut frames = vec![0; edges.len() - 1];
        let mut times = vec![BTreeMap::<_, u64>::new(); frames.len()];
        recording.for_each(Wanted::PROFILE | Wanted::FRAMES, |row| match row {
            Row::Frame(stream, frame, _) if Some(stream) == main && frame.time.is_some() => {
                stretch_of(frame.at).into_iter().for_each(|stretch| frames[stretch] += 1);
            }
            Row::Profile(sample) => {
                let Some((stretch, node)) =
                    stretch_of(sample.at).zip(node_of_call[sample.call as usize])
                else {
                    return;
                };
                let time_us =
                    times[stretch].entry([group_of_thread[sample.thread], node]).or_default();
                *time_us = time_us
                    .saturating_add(sample.weight.as_micros().try_into().unwrap_or(u64::MAX));
            }
            _ => {}
        })?;

        let used = nodes.iter().map(|(_, function)| *function).sorted().dedup().collect_vec();
        let locations: HashMap<_, _> =
            summary.functions.iter().map(|one| (&one.name, &one.location)).collect();
        let functions = used.iter().map(|function| {
            let frame = &index.functions[*function as usize];
            let location = locations
                .get(&frame.function)
                .and_then(|location| location.as_ref())
                .filter(|_| frame.is_own);
            (frame.function.clone(), location.unwrap_or(&frame.module).clone(), frame.is_own)
        });
        let nodes = nodes.iter().map(|(caller, function)| {
            (*caller, used.partition_point(|other| other < function) as u32)
        });
        Ok(Some(Self {
            functions: functions.collect(),
            nodes: nodes.collect(),
            threads,
            edges_s: edges.into_iter().map(seconds).collect(),
            frames,
            times: times.iter().map(packed).collect(),
        }))
    }
}

/// A unit in microseconds, and triples: a thread, its node less the one before, and the units in it. Small numbers keep the page small.
fn packed(times_us: &BTreeMap<[u32; 2], u64>) -> (u64, Vec<i64>) {
    let unit_us =
        (times_us.values().fold(0, |sum, us| us.saturating_add(sum)) / UNITS_PER_STRETCH).max(1);
    let mut previous = 0;
    let triples = times_us.iter().flat_map(|([thread, node], us)| {
        let step = i64::from(*node) - i64::from(std::mem::replace(&mut previous, *node));
        [i64::from(*thread), step, (us.saturating_add(unit_us / 2) / unit_us) as i64]
    });
    (unit_us, triples.collect())
}

/// Merges the calls that differ only in their lines, and keeps the heaviest. Also returns each call's nearest node.
fn heaviest_nodes(index: &FunctionIndex, weights_ms: &[f32]) -> (Vec<Node>, Vec<Option<u32>>) {
    let mut totals_ms = weights_ms.to_vec();
    for (number, call) in index.calls.iter().enumerate().rev() {
        if let Some(caller) = call.caller {
            totals_ms[caller as usize] += totals_ms[number];
        }
    }
    let least_ms = totals_ms
        .iter()
        .copied()
        .k_largest_by(MAX_NODES + 1, f32::total_cmp)
        .nth(MAX_NODES)
        .unwrap_or(0.0);
    let (mut nodes, mut numbers) = (Vec::new(), HashMap::new());
    // Each has the call's nearest node, and whether that is its own.
    let mut of_calls = Vec::<(Option<u32>, bool)>::with_capacity(index.calls.len());
    for (call, total_ms) in index.calls.iter().zip(totals_ms) {
        let (caller, is_kept) =
            call.caller.map_or((None, true), |caller| of_calls[caller as usize]);
        // A stack that has no node at all would vanish.
        let is_heavy = total_ms > least_ms
            || (caller.is_none() && total_ms > 0.0 && nodes.len() < 2 * MAX_NODES);
        let key = (caller, call.function);
        if is_kept && is_heavy {
            numbers.entry(key).or_insert_with(|| {
                nodes.push(key);
                nodes.len() as u32 - 1
            });
        }
        let own = numbers.get(&key).copied().filter(|_| is_kept);
        of_calls.push((own.or(caller), own.is_some()));
    }
    (nodes, of_calls.into_iter().map(|(node, _)| node).collect())
}

/// Even stretches, cut again at the steps and at the ends of the worst frames. There are two edges or more.
fn edges(summary: &Summary, span: &RangeInclusive<Duration>, sample_count: u64) -> Vec<Duration> {
    let (start, end) = (*span.start(), *span.end());
    let count =
        if sample_count <= MAX_DETAILED_SAMPLES { DETAILED_STRETCHES } else { COARSE_STRETCHES };
    let length = ((end - start) / count).max(MIN_STRETCH);
    let even = (1..count).map(|number| start.saturating_add(length.saturating_mul(number)));
    let of_worst = summary.worst_frames.iter().flat_map(|frame| {
        let [from_s, to_s] = super::worst::zoom_around(frame.at_s, frame.ms / 1e3);
        [from_s, frame.at_s - frame.ms / 1e3, frame.at_s, to_s]
    });
    let of_steps = summary.steps.iter().take(COARSE_STRETCHES as usize).map(|step| step.from_s);
    let others = of_worst.chain(of_steps).filter_map(|at_s| Duration::try_from_secs_f64(at_s).ok());
    let inner = even.chain(others).filter(|edge| start < *edge && *edge < end).sorted().dedup();
    [start].into_iter().chain(inner).chain([end]).collect()
}

/// The names of the groups, and each thread's group.
fn thread_groups(recording: &dyn RowReader) -> (Vec<String>, Vec<u32>) {
    let threads = &recording.outline().threads;
    let pools = threads
        .iter()
        .map(|thread| pool_name(&thread.name))
        .unique()
        .take(MAX_THREAD_GROUPS)
        .collect_vec();
    let place_of =
        |name: &str| pools.iter().position(|pool| *pool == pool_name(name)).unwrap_or(pools.len());
    let groups = Vec::from_iter(threads.iter().map(|thread| place_of(&thread.name) as u32));
    let names = pools.iter().map(|pool| {
        let members =
            threads.iter().map(|thread| &thread.name).filter(|name| pool_name(name) == *pool);
        match members.unique().collect_vec()[..] {
            [only] => only.clone(),
            ref all if *pool == "thread" => format!("{} unnamed threads", all.len()),
            ref all => format!("{} {pool} threads", all.len()),
        }
    });
    (names.chain(["other threads".into()]).collect(), groups)
}
