//! The findings about memory: leaks, and steady growth.

use std::collections::BTreeMap;

use frametare_core::{
    ObjectGroup, Outline, Owner, Sampling, Unit,
    catalogue::{
        GPU_MEMORY, PROCESS_GPU_MEMORY, PROCESS_RESIDENT_MEMORY, UNSIZED_KIND, VULKAN_ALLOCATIONS,
        VULKAN_OBJECTS,
    },
};
use itertools::Itertools;

use super::{Finding, MAX_PER_KIND};
use crate::{Analysis, MemorySummary, MetricSummary, Summary, format::size, memory::GrowthSummary};

/// Growth is steady if the span is cut into so many blocks, and each after the second is higher than the one before.
const BLOCKS: u64 = 5;
/// A process loads for its first seconds. A ledger counts exactly, so less of it is enough.
const MIN_PROCESS_S: f64 = 10.0;
/// A group of GPU objects grows steadily if it gained in so many steps.
const MIN_RISES: usize = 3;
const MIN_GROWTH_BYTES: f64 = (2 << 20) as f64;
const MIN_GROWTH_SHARE: f64 = 0.02;

fn site_of(group: &ObjectGroup) -> String {
    match &*group.site {
        "" => String::new(),
        site if site.contains(':') => format!(" at {site}"),
        like => format!(" ({like})"),
    }
}

fn objects(group: &ObjectGroup) -> String {
    let label = if group.label.is_empty() { String::new() } else { format!(" {:?}", group.label) };
    format!("{} × {}{label}", group.count, group.kind)
}

fn leaked_bytes(ledger: &MemorySummary) -> f64 {
    ledger.leaks.iter().flatten().map(|leak| leak.group.bytes as f64).sum()
}

/// Whether these are Vulkan's allocations, and the images and buffers in them show at least half as much by `measure`.
fn is_repeat(
    summary: &Summary,
    ledger: &MemorySummary,
    measure: impl Fn(&MemorySummary) -> f64,
) -> bool {
    let objects = summary.ledgers.iter().find(|other| *other.names == VULKAN_OBJECTS);
    *ledger.names == VULKAN_ALLOCATIONS
        && objects.is_some_and(|objects| {
            measure(objects) > 0.0 && 2.0 * measure(objects) >= measure(ledger)
        })
}

pub(super) fn leaks(summary: &Summary) -> Vec<Finding> {
    let all =
        summary.ledgers.iter().filter(|ledger| !is_repeat(summary, ledger, leaked_bytes)).flat_map(
            |ledger| ledger.leaks.iter().flatten().map(move |leak| (ledger, &leak.group)),
        );
    let all = all.sorted_by_key(|(_, group)| std::cmp::Reverse(group.bytes));
    let unnamed = all.len().saturating_sub(MAX_PER_KIND);
    let named = all.take(MAX_PER_KIND).map(|(ledger, group)| {
        let amount = if group.kind == UNSIZED_KIND {
            "Memory of unknown size".into()
        } else {
            size(group.bytes as f64)
        };
        let next_step = format!(
            "{}: {}. Free them when they are no longer needed.",
            ledger.names.title,
            objects(group)
        );
        Finding::problem(&format!("{amount} leaked{}", site_of(group)), &next_step)
    });
    let more = (unnamed > 0).then(|| {
        Finding::problem(
            &format!("Smaller leaks: {unnamed} more"),
            "`frametare summary --all` lists them.",
        )
    });
    named.chain(more).collect()
}

pub(super) fn growth(analysis: &Analysis, outline: &Outline) -> Vec<Finding> {
    let summary = &analysis.summary;
    let gained_bytes = |ledger: &MemorySummary| {
        ledger.growth.iter().flatten().map(|rise| rise.growth.gain.bytes as f64).sum()
    };
    // The ledgers whose growth is not yet named, by their groups or by another ledger.
    let (mut unexplained, mut group_findings) = (Vec::new(), Vec::new());
    for ledger in summary.ledgers.iter().filter(|ledger| !is_repeat(summary, ledger, gained_bytes))
    {
        match growing_groups(ledger) {
            groups if groups.is_empty() => unexplained.push(ledger.names),
            groups => group_findings.extend(groups),
        }
    }
    let is_software = summary.frames.iter().any(|stream| stream.software_rendering);
    let findings = summary.metrics.iter().filter_map(|(name, figures)| {
        let metric = &figures.metric;
        let ledger = summary
            .ledgers
            .iter()
            .find(|ledger| metric.ledger.as_ref().is_some_and(|part| part.ledger == ledger.names));
        let is_of_process = (metric.owner == Owner::App || metric.name == GPU_MEMORY.name)
            && metric.sampling != Sampling::Gauge
            && summary.duration_s >= MIN_PROCESS_S;
        if metric.unit != Unit::Bytes
            || metric.is_ledger_kind()
            || !(ledger.is_some() || is_of_process)
        {
            return None;
        }
        if ledger.is_some_and(|ledger| !unexplained.contains(&ledger.names)) {
            return None;
        }
        let (from, to) = steady_rise(analysis, outline, figures)?;
        // A software renderer keeps its objects in the process's memory.
        let holds =
            |other: &&MemorySummary| ledger.map_or(is_software, |own| own.names == other.names);
        if summary
            .ledgers
            .iter()
            .filter(holds)
            .any(|ledger| 2.0 * leaked_bytes(ledger) >= to - from)
        {
            return None;
        }
        let what = ledger.map_or(title_of(name), |ledger| ledger.names.title);
        let evidence = format!("{what} grew steadily, from {} to {}", size(from), size(to));
        Some(Finding::problem(&evidence, &advice(ledger)))
    });
    group_findings.into_iter().chain(findings).take(MAX_PER_KIND).collect()
}

fn title_of(metric: &str) -> &str {
    let titles = [
        (GPU_MEMORY, "VRAM in use by all programs"),
        (PROCESS_GPU_MEMORY, "The app's GPU memory"),
        (PROCESS_RESIDENT_MEMORY, "Resident memory"),
    ];
    titles.into_iter().find(|(known, _)| known.name == metric).map_or(metric, |(_, title)| title)
}

/// The groups that were larger after each of several steps, and are not named as leaks. The largest gain is first.
fn growing_groups(ledger: &MemorySummary) -> Vec<Finding> {
    fn key(group: &ObjectGroup) -> (&str, &str, &str) {
        (&group.site, &group.label, &group.kind)
    }
    let mut rises_by_group = BTreeMap::<_, Vec<&GrowthSummary>>::new();
    for rise in ledger.growth.iter().flatten() {
        rises_by_group.entry(key(&rise.growth.gain)).or_default().push(rise);
    }
    for leak in ledger.leaks.iter().flatten() {
        rises_by_group.remove(&key(&leak.group));
    }
    let growing = rises_by_group.into_values().filter_map(|mut rises| {
        rises.sort_by(|one, other| one.to_s.total_cmp(&other.to_s));
        // A group that was freed in between starts its next rise from lower down.
        let is_kept = |[one, next]: &[&GrowthSummary; 2]| {
            next.growth.bytes_after >= one.growth.bytes_after.saturating_add(next.growth.gain.bytes)
        };
        let gain_bytes: f64 = rises.iter().map(|rise| rise.growth.gain.bytes as f64).sum();
        let is_steady = rises.len() >= MIN_RISES
            && rises.array_windows().all(is_kept)
            && gain_bytes >= MIN_GROWTH_BYTES;
        let group = &rises.first().filter(|_| is_steady)?.growth.gain;
        let evidence = format!(
            "{} grew steadily{}, by {} over {} steps",
            ledger.names.title,
            site_of(group),
            size(gain_bytes),
            rises.len()
        );
        let next_step = format!(
            "Each step kept more of {} {:?}. Free or evict the old ones.",
            group.kind, group.label
        );
        Some((gain_bytes, Finding::problem(&evidence, &next_step)))
    });
    let growing = growing.sorted_by(|one, other| other.0.total_cmp(&one.0));
    growing.map(|(_, finding)| finding).collect()
}

/// The least value of an early block and the most of the last, if the metric rose in each of the later blocks after the start-up.
fn steady_rise(
    analysis: &Analysis,
    outline: &Outline,
    metric: &MetricSummary,
) -> Option<(f64, f64)> {
    let interval = outline.info.interval;
    let (mut start, mut end) = analysis.span.range().clone().into_inner();
    if let Some(main) = analysis.summary.stream(None) {
        start = start.max(main.timeline.started_at());
        end = end.min(main.timeline.stopped_at().unwrap_or(end));
    }
    let slots = interval.slots_within(&(start..=end));
    let length = slots.end.saturating_sub(slots.start);
    let blocks = length.clamp(BLOCKS - 1, BLOCKS);
    let edge =
        |block| slots.start + (u128::from(length) * u128::from(block) / u128::from(blocks)) as u64;
    let stats = (0..blocks)
        .map(|block| analysis.slots[metric.number].stats(interval, edge(block)..edge(block + 1)));
    let stats = Vec::from_iter(stats);
    let means = stats.iter().map(|block| block.mean).collect::<Option<Vec<_>>>()?;
    // The app may still be loading in the first block, or it may come before the growth.
    let (first, second, last) = (means[0], means[1], *means.last()?);
    let least_rise = (last - second) / (4 * BLOCKS) as f64;
    let is_steady = first <= second + least_rise
        && means[1..].array_windows().all(|[one, next]| next - one >= least_rise);
    let is_loading = second - first > (last - second) / 2.0;
    (is_steady && last - second >= MIN_GROWTH_BYTES.max(MIN_GROWTH_SHARE * second))
        .then_some((stats[usize::from(is_loading)].min?, stats.last()?.max?))
}

fn advice(ledger: Option<&MemorySummary>) -> String {
    let largest =
        ledger.and_then(|ledger| ledger.growth.as_ref()?.first()).map(|row| &row.growth.gain);
    match largest {
        Some(gain) => format!("The largest gain is {}{}. Check that those are freed.", objects(gain), site_of(gain)),
        None => "That may be a leak, or a cache that is filling. Record for longer, or use a heap profiler.".into(),
    }
}
