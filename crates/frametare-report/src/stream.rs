//! The figures of one stream of frames.

use std::{collections::BTreeMap, ops::RangeInclusive, time::Duration};

use frametare_core::{
    Breakdown, Distribution, Frame, FrameAccumulator, FrameField, FrameStats, Hitch, Outline,
    PartPicker, SortedTimes, StreamFacts, StreamFigures, Timing, Unit,
    frame_field::{BLOCKED, CPU_TIME, GENERATED_COUNT, GPU_TIME, GPU_WAIT},
    stats::{millis, seconds},
};
use serde::Serialize;

/// A frame is GPU-bound if the GPU was busy for this share of its time, or more.
const GPU_BOUND_SHARE: f32 = 0.9;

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
    /// The longest time with no frame, from its first until the end of the span. Idle time counts.
    pub max_gap_s: Option<f64>,
    /// When its first frame in the span came, from the start of the recording.
    pub first_s: Option<f64>,
    /// How many frames took over twice the median of the 31 around them, and at least 8 ms more.
    pub hitches: Option<u64>,
    /// The time by which hitches pass those medians, for each second of the span.
    pub hitch_ms_per_s: Option<f64>,
    /// 1000 / the mean of the slowest 0.1% of frame times, their number rounded up.
    pub low01_fps: Option<f64>,
    /// The 99.9th percentile of the frame times.
    pub p999_ms: Option<f64>,
    /// How many hitches each cause made. Those with no known cause are left out.
    pub hitch_causes: BTreeMap<&'static str, u64>,
    /// The presenting thread's mean time running in a frame, outside the calls that wait for the GPU.
    pub cpu_mean_ms: Option<f64>,
    /// Its mean time in the calls that wait for the GPU or the display.
    pub gpu_wait_mean_ms: Option<f64>,
    /// Its mean time in neither.
    pub blocked_mean_ms: Option<f64>,
    /// The GPU's mean busy time in a frame, where the source has it.
    pub gpu_mean_ms: Option<f64>,
    /// The share of frames in which the GPU was busy for 90% of the frame time or more.
    pub gpu_bound_pct: Option<f64>,
    /// The median time on screen, generated frames included.
    pub displayed_p50_ms: Option<f64>,
    /// The 95th percentile of the times on screen, generated frames included.
    pub displayed_p95_ms: Option<f64>,
    /// How many frames came from frame generation. They are in no other figure but those two.
    pub generated: Option<u64>,
    /// Whether it is known to be drawn by a software renderer.
    pub software_rendering: bool,
    /// Its other figures.
    #[serde(flatten)]
    pub stats: FrameStats,
    /// The further values that its frames have, by their field's key.
    pub values: BTreeMap<String, ValueSummary>,
    /// What a reader needs to know about it.
    #[serde(skip)]
    pub facts: StreamFacts,
    /// Its number in the recording.
    #[serde(skip)]
    pub number: usize,
    /// When its first and its last frame in the span came, without the warm-up.
    #[serde(skip)]
    pub active: Option<RangeInclusive<Duration>>,
    /// When its first frame came, in the span or not.
    #[serde(skip)]
    pub first_ever: Option<Duration>,
    /// When its longest frame came.
    #[serde(skip)]
    pub(crate) longest_at: Duration,
    #[serde(skip)]
    pub(crate) jank_share_pct: Option<f64>,
    #[serde(skip)]
    pub(crate) longest_hitches: Vec<Hitch>,
}

/// The figures of one field of a stream's frames, without the warm-up.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ValueSummary {
    /// The field's title.
    #[serde(skip)]
    pub title: String,
    /// What its values are in.
    pub unit: Unit,
    /// How many frames have a value.
    pub count: u64,
    /// The mean value.
    pub mean: f64,
    /// The greatest value.
    pub max: f64,
}

struct ValueTotals {
    count: u64,
    sum: f64,
    max: f64,
}

pub(crate) struct StreamAccumulator {
    frames: FrameAccumulator,
    /// The time of the stream's first frame, in the span or not.
    first_ever: Option<Duration>,
    first_in_span: Option<Duration>,
    /// The start of the gap that is open.
    gap_from: Option<Duration>,
    max_gap: Duration,
    /// The longest frame's time, and when it came.
    longest: (Option<Duration>, Duration),
    active: Option<RangeInclusive<Duration>>,
    breakdowns: u64,
    late: u64,
    /// How many frames have both a time and a GPU time, and how many of those are GPU-bound.
    gpu_timed: u64,
    gpu_bound: u64,
    /// By the field's number.
    values: BTreeMap<usize, ValueTotals>,
    displayed_times: Distribution,
}

impl StreamAccumulator {
    pub fn new(timing: Timing) -> Self {
        Self {
            frames: FrameAccumulator::new(timing),
            first_ever: None,
            first_in_span: None,
            gap_from: None,
            max_gap: Duration::ZERO,
            longest: (None, Duration::ZERO),
            active: None,
            breakdowns: 0,
            late: 0,
            gpu_timed: 0,
            gpu_bound: 0,
            values: BTreeMap::new(),
            displayed_times: Distribution::default(),
        }
    }

    /// For a part of the span that `whole` is of. It needs only the frames of that part.
    pub fn for_part_of(whole: &StreamSummary) -> Self {
        Self { first_ever: whole.first_ever, ..Self::new(whole.frame_time) }
    }

    #[inline]
    pub fn push_frame(
        &mut self,
        frame: &Frame,
        values: &[(usize, f64)],
        picker: &PartPicker,
        span: &RangeInclusive<Duration>,
    ) {
        let first = *self.first_ever.get_or_insert(frame.at);
        if !span.contains(&frame.at) {
            return;
        }
        self.first_in_span.get_or_insert(frame.at);
        let gap_from = self.gap_from.replace(frame.at).unwrap_or(first.max(*span.start()));
        self.max_gap = self.max_gap.max(frame.at.saturating_sub(gap_from));
        let parts = picker.pick(values);
        self.frames.push_with_parts(frame, parts);
        if frame.warm_up {
            return;
        }
        self.active = Some(self.active.as_ref().map_or(frame.at, |it| *it.start())..=frame.at);
        if frame.time > self.longest.0 {
            self.longest = (frame.time, frame.at);
        }
        if let Some((gpu_ms, time)) = parts.gpu_ms().zip(frame.time) {
            self.gpu_timed += 1;
            // At exactly 90%, rounding must not decide.
            self.gpu_bound += u64::from(
                gpu_ms * (1.0 + 4.0 * f32::EPSILON) >= GPU_BOUND_SHARE * millis(time) as f32,
            );
        }
        for &(field, value) in values {
            let totals =
                self.values.entry(field).or_insert(ValueTotals { count: 0, sum: 0.0, max: value });
            if picker.is_displayed_time(field) {
                self.displayed_times.push(Duration::from_nanos((value * 1e6).round() as u64));
            }
            totals.count += 1;
            totals.sum += value;
            totals.max = totals.max.max(value);
        }
    }

    /// The breakdown must lie in the span.
    pub fn push_breakdown(&mut self, breakdown: &Breakdown) {
        self.breakdowns += 1;
        self.late += u64::from(breakdown.late.is_some());
    }

    /// From its first frame to its last.
    pub fn active(&self) -> Option<RangeInclusive<Duration>> {
        self.active.clone()
    }

    pub fn finish(
        self,
        number: usize,
        outline: &Outline,
        span: &RangeInclusive<Duration>,
    ) -> (StreamSummary, SortedTimes) {
        let stream = &outline.streams[number];
        let first = self.first_ever.filter(|first| first <= span.end());
        let last_gap_from = first.map(|first| self.gap_from.unwrap_or(first.max(*span.start())));
        let max_gap = last_gap_from.map(|from| self.max_gap.max(span.end().saturating_sub(from)));
        let generated =
            self.values.iter().find(|(field, _)| *outline.fields[**field] == GENERATED_COUNT);
        let generated = generated.map(|(_, totals)| totals.sum as u64);
        let displayed_times = self.displayed_times.into_sorted();
        let values = self.values.into_iter().map(|(field, ValueTotals { count, sum, max })| {
            let field = &outline.fields[field];
            let title = field.title.to_string();
            (
                field.key(),
                ValueSummary { title, unit: field.unit, count, mean: sum / count as f64, max },
            )
        });
        let values = BTreeMap::from_iter(values);
        let mean_of = |field: FrameField| values.get(&field.key()).map(|value| value.mean);
        let StreamFigures {
            stats,
            low01_fps,
            hitches,
            hitches_by_cause,
            longest_hitches,
            jank_share_pct,
            times,
            ..
        } = self.frames.finish();
        let span_s = Some(seconds(span.end().saturating_sub(*span.start()))).filter(|it| *it > 0.0);
        let summary = StreamSummary {
            stream: stream.stream.name.clone(),
            frame_time: stream.stream.timing,
            budget_ms: stream.stream.budget.map(millis),
            late_pct: (self.breakdowns > 0)
                .then(|| 100.0 * self.late as f64 / self.breakdowns as f64),
            max_gap_s: max_gap.map(seconds),
            first_s: self.first_in_span.map(seconds),
            hitches: hitches.map(|it| it.count),
            hitch_ms_per_s: hitches.zip(span_s).map(|(it, span_s)| millis(it.excess) / span_s),
            low01_fps,
            p999_ms: times.p999().map(millis),
            hitch_causes: hitches_by_cause
                .iter()
                .map(|(cause, it)| (cause.name(), it.count))
                .collect(),
            cpu_mean_ms: mean_of(CPU_TIME),
            gpu_wait_mean_ms: mean_of(GPU_WAIT),
            blocked_mean_ms: mean_of(BLOCKED),
            gpu_mean_ms: mean_of(GPU_TIME),
            gpu_bound_pct: (self.gpu_timed > 0)
                .then(|| 100.0 * self.gpu_bound as f64 / self.gpu_timed as f64),
            displayed_p50_ms: displayed_times.percentile(50).map(millis),
            displayed_p95_ms: displayed_times.percentile(95).map(millis),
            generated,
            software_rendering: stream.facts.is_software,
            longest_hitches,
            stats,
            values,
            facts: stream.facts,
            number,
            active: self.active,
            first_ever: self.first_ever,
            longest_at: self.longest.1,
            jank_share_pct,
        };
        (summary, times)
    }
}
