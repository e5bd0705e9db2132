//! The figures of one stream of frames.

use std::{collections::BTreeMap, ops::RangeInclusive, time::Duration};

use frametare_core::{
    Breakdown, Frame, FrameAccumulator, FrameStats, Outline, SortedTimes, StreamFacts,
    StreamFigures, Timing, Unit,
    stats::{millis, seconds},
};
use serde::Serialize;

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
    #[serde(skip)]
    pub(crate) jank_share_pct: Option<f64>,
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
    active: Option<RangeInclusive<Duration>>,
    breakdowns: u64,
    late: u64,
    /// By the field's number.
    values: BTreeMap<usize, ValueTotals>,
}

impl StreamAccumulator {
    pub fn new(timing: Timing) -> Self {
        Self {
            frames: FrameAccumulator::new(timing),
            first_ever: None,
            first_in_span: None,
            gap_from: None,
            max_gap: Duration::ZERO,
            active: None,
            breakdowns: 0,
            late: 0,
            values: BTreeMap::new(),
        }
    }

    #[inline]
    pub fn push_frame(
        &mut self,
        frame: &Frame,
        values: &[(usize, f64)],
        span: &RangeInclusive<Duration>,
    ) {
        let first = *self.first_ever.get_or_insert(frame.at);
        if !span.contains(&frame.at) {
            return;
        }
        self.first_in_span.get_or_insert(frame.at);
        let gap_from = self.gap_from.replace(frame.at).unwrap_or(first.max(*span.start()));
        self.max_gap = self.max_gap.max(frame.at.saturating_sub(gap_from));
        self.frames.push(frame);
        if frame.warm_up {
            return;
        }
        self.active = Some(self.active.as_ref().map_or(frame.at, |it| *it.start())..=frame.at);
        for &(field, value) in values {
            let totals =
                self.values.entry(field).or_insert(ValueTotals { count: 0, sum: 0.0, max: value });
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
        let values = self.values.into_iter().map(|(field, ValueTotals { count, sum, max })| {
            let field = &outline.fields[field];
            let title = field.title.to_string();
            (
                field.key(),
                ValueSummary { title, unit: field.unit, count, mean: sum / count as f64, max },
            )
        });
        let StreamFigures { stats, low01_fps, hitches, jank_share_pct, times, .. } =
            self.frames.finish();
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
            stats,
            values: values.collect(),
            facts: stream.facts,
            number,
            active: self.active,
            first_ever: self.first_ever,
            jank_share_pct,
        };
        (summary, times)
    }
}
