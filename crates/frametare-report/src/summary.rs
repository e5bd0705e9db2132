//! Every figure of a recording. Its JSON form is a contract: keys are added, and never renamed.

use std::{cmp::Reverse, collections::BTreeMap, ops::RangeInclusive, time::Duration};

use frametare_core::{
    FrameStats, Frames, MetricStats, Origin, RawEvent, RawStats, Recording, Scope, State, Timing,
    Unit,
    metric::{APP_LEDGER, VULKAN_ALLOCATIONS, VULKAN_OBJECTS},
    stats::{millis, seconds},
};
use serde::Serialize;

use crate::{CauseSummary, MemorySummary, Span, StallSummary, slowness};

/// The figures of a recording, or of a span of it. `Display` gives the table for people.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The version of this JSON form.
    pub format: u32,
    /// How the recording ended.
    pub state: State,
    /// What kind of evidence it is.
    pub origin: Origin,
    /// The length of the span.
    pub duration_s: f64,
    /// Where in the recording the span starts.
    pub from_s: f64,
    /// The length of a slot.
    pub interval_s: f64,
    /// How many records were lost, in the whole recording.
    pub dropped: u64,
    /// Each window, swapchain or layer; the one with most frames first.
    pub frames: Vec<StreamSummary>,
    /// The main thread's stalls. `None` where the source cannot see them.
    pub stalls: Option<StallSummary>,
    /// Why frames were late or the main thread stalled; the costliest first.
    pub causes: Vec<CauseSummary>,
    /// Each metric, by name.
    pub metrics: BTreeMap<String, MetricSummary>,
    /// How each of a device's channels delivered, by name.
    pub raw: BTreeMap<String, RawStats>,
    /// GPU memory by kind, its growth and its leaks, if the app has a ledger.
    pub gpu_memory: Option<MemorySummary>,
    /// The same for the images and buffers that the Vulkan layer saw.
    pub vulkan_memory: Option<MemorySummary>,
    /// The same for the device memory that it saw.
    pub vulkan_allocations: Option<MemorySummary>,
    /// The markers in the span.
    pub markers: Vec<MarkerSummary>,
    /// What a reader should know before trusting the figures.
    pub warnings: Vec<String>,
    /// What was run, where, and with which settings and tool.
    pub details: BTreeMap<String, String>,
}

/// The figures of one stream of frames.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct StreamSummary {
    /// Its name.
    pub stream: String,
    /// What its frame time is.
    pub frame_time: Timing,
    /// The time that a frame may take, where the source knows it.
    pub budget_ms: Option<f64>,
    /// The share of its frames that reached the screen late, where the source can tell.
    pub late_pct: Option<f64>,
    /// The longest time with no frame, from its first until the end of the span. A rest counts.
    pub max_gap_s: Option<f64>,
    /// Its figures.
    #[serde(flatten)]
    pub stats: FrameStats,
}

/// The figures of one metric.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MetricSummary {
    /// What its values are in.
    pub unit: Unit,
    /// What it describes.
    pub scope: Scope,
    /// Its figures.
    #[serde(flatten)]
    pub stats: MetricStats,
}

/// A named moment.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MarkerSummary {
    /// When, from the start of the recording.
    pub at_s: f64,
    /// The user's words.
    pub name: String,
}

impl Summary {
    /// The figures of `span`.
    pub fn of(recording: &Recording, Span(span): &Span) -> Self {
        let mut frames: Vec<_> = (recording.streams.iter())
            .map(|frames| StreamSummary {
                stream: frames.stream.name.clone(),
                frame_time: frames.stream.timing,
                budget_ms: frames.stream.budget.map(millis),
                late_pct: slowness::late_percent(frames, span),
                max_gap_s: max_gap(frames, span).map(seconds),
                stats: FrameStats::of_stream(
                    frames.stream.timing,
                    frames.frames.iter().filter(|frame| span.contains(&frame.at)),
                ),
            })
            .collect();
        frames.sort_by_key(|stream| Reverse(stream.stats.count));
        let metrics = recording.metrics.iter().map(|series| {
            let stats = MetricStats::of(series, recording.info.interval, span);
            (
                series.metric.name.to_string(),
                MetricSummary { unit: series.metric.unit, scope: series.metric.scope, stats },
            )
        });
        let markers = recording.markers.iter().filter(|marker| span.contains(&marker.at));
        Self {
            format: 1,
            state: recording.state,
            origin: recording.info.origin,
            duration_s: seconds(*span.end() - *span.start()),
            from_s: seconds(*span.start()),
            interval_s: seconds(recording.info.interval.get()),
            dropped: recording
                .dropped
                .iter()
                .fold(0, |total, dropped| dropped.count.saturating_add(total)),
            frames,
            stalls: slowness::stalls(recording, span),
            causes: slowness::causes(recording, span),
            metrics: metrics.collect(),
            raw: channels(recording, span)
                .into_iter()
                .map(|(name, events)| (name.into(), RawStats::of(&events)))
                .collect(),
            gpu_memory: MemorySummary::of(recording, &APP_LEDGER, span),
            vulkan_memory: MemorySummary::of(recording, &VULKAN_OBJECTS, span),
            vulkan_allocations: MemorySummary::of(recording, &VULKAN_ALLOCATIONS, span),
            markers: markers
                .map(|marker| MarkerSummary { at_s: seconds(marker.at), name: marker.name.clone() })
                .collect(),
            warnings: warnings(recording),
            details: recording.info.details.clone(),
        }
    }
}

fn max_gap(frames: &Frames, span: &RangeInclusive<Duration>) -> Option<Duration> {
    let start =
        frames.frames.first().filter(|first| first.at <= *span.end())?.at.max(*span.start());
    let times = frames
        .frames
        .iter()
        .map(|frame| frame.at)
        .filter(|at| span.contains(at))
        .chain([*span.end()]);
    times.scan(start, |last, at| Some(at.saturating_sub(std::mem::replace(last, at)))).max()
}

pub(crate) fn channels<'a>(
    recording: &'a Recording,
    span: &RangeInclusive<Duration>,
) -> BTreeMap<&'a str, Vec<&'a RawEvent>> {
    let mut channels = BTreeMap::<&str, Vec<_>>::new();
    for event in recording.raw.iter().filter(|event| span.contains(&event.arrived)) {
        channels.entry(&event.channel).or_default().push(event);
    }
    channels
}

/// What a reader should know before trusting a recording.
pub fn warnings(recording: &Recording) -> Vec<String> {
    let unsealed =
        "the recording is unsealed: it was cut short or changed, or is still being written";
    let mut losses = BTreeMap::<&str, u64>::new();
    for dropped in &recording.dropped {
        let total = losses.entry(&dropped.reason).or_default();
        *total = total.saturating_add(dropped.count);
    }
    ((recording.state == State::Unsealed).then(|| unsealed.to_owned()).into_iter())
        .chain(
            losses.iter().map(|(reason, count)| format!("{count} records were dropped: {reason}")),
        )
        .chain(slowness::silent_since(recording, recording.duration).map(|at| {
            format!(
                "the main thread was silent from {:.1} s on: it hung, or the app had gone",
                seconds(at)
            )
        }))
        .chain(recording.notes.iter().map(|note| note.text.clone()))
        .collect()
}
