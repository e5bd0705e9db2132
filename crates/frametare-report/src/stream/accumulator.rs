//! Computes a stream's figures from one frame at a time, without keeping the frames.

use std::{collections::BTreeMap, ops::RangeInclusive, sync::Arc, time::Duration};

use frametare_core::{
    Breakdown, BurstFinder, Distribution, Frame, FrameField, IdleEvidence, Latency, PartPicker,
    SortedTimes, Stream, TimedFrame, Timing,
    frame_field::{
        DROPPED_COUNT, GENERATED_COUNT, GPU_AFTER_PRESENT, GPU_TIME, OVERLAY_TIME, POLL_DELAY,
    },
    stats::{millis, seconds},
    timeline::{Activity, Timeline},
};

use super::{
    StreamSummary, ValueSummary,
    gap::LongestGap,
    latencies::Latencies,
    limit::{Limit, SplitTotals},
    pacing::Pacing,
    screen::HeldFrames,
    share::Share,
    smoothness::Smoothness,
};

/// How far the frames that decide on a hitch and on a burst reach, with room to spare.
pub(crate) const NEIGHBOUR_FRAMES: usize = 64;

#[derive(Default)]
pub(crate) struct StreamAccumulator {
    count: u64,
    warm_up: u64,
    not_displayed: Option<u64>,
    total_time: Duration,
    draws: Distribution,
    displayed_times: Distribution,
    latencies: Latencies,
    /// Only where frame time is a latency.
    pacing: Option<Pacing>,
    bursts: BurstFinder,
    smoothness: Smoothness,
    late: Share,
    split: SplitTotals,
    /// By the field's number.
    values: BTreeMap<usize, ValueTotals>,
    /// The time of the stream's first frame, in the span or not.
    first_ever: Option<Duration>,
    gap: LongestGap,
    held_frames: HeldFrames,
    /// From its first frame to its last.
    pub active: Option<RangeInclusive<Duration>>,
}

struct ValueTotals {
    count: u64,
    sum: f64,
    max: f64,
}

impl StreamAccumulator {
    /// Frames outside `span` count only as the neighbours of those in it.
    pub fn new(timing: Timing, span: &RangeInclusive<Duration>) -> Self {
        let pacing = (timing == Timing::FromIntendedVsync).then(Pacing::default);
        let smoothness = Smoothness::within(span);
        Self { gap: LongestGap::new(timing), pacing, smoothness, ..Self::default() }
    }

    /// For a part of the span of `whole`. It needs only the frames of that part, and [`NEIGHBOUR_FRAMES`] on each side.
    pub fn for_part_of(whole: &StreamSummary, span: &RangeInclusive<Duration>) -> Self {
        Self { first_ever: whole.first_ever, ..Self::new(whole.frame_time, span) }
    }

    #[inline]
    pub fn push_frame(&mut self, frame: &Frame, values: &[(usize, f64)], picker: &PartPicker) {
        self.first_ever.get_or_insert(frame.at);
        let is_in_span = self.smoothness.hitch_finder.judges(frame.at);
        if let Some(time) = frame.time.filter(|_| !frame.warm_up) {
            let timed = TimedFrame { at: frame.at, time, parts: picker.pick(values) };
            if let Some(split) = timed.parts.split().filter(|_| is_in_span) {
                self.split.push(&split, timed.parts.gpu_work_ms());
            }
            self.bursts.push(&timed, |judged| self.smoothness.push(judged));
        }
        if !is_in_span {
            return;
        }
        self.gap.push(frame);
        if let Some(pacing) = &mut self.pacing {
            pacing.push(frame, picker.vsync_interval(values));
            // Android gave it no time of completion.
            if frame.time.is_none() && frame.requested.is_some() {
                return;
            }
        }
        if frame.warm_up {
            self.warm_up += 1;
            return;
        }
        self.count += 1;
        let active_from = self.active.as_ref().map_or(frame.at, |active| *active.start());
        self.active = Some(active_from..=frame.at);
        if let Some(time) = frame.time {
            self.total_time = self.total_time.saturating_add(time);
            self.held_frames.push_frame(frame.at, time);
        }
        if let Some(draw) = frame.draw {
            self.draws.push(draw);
        }
        if let Some(displayed) = frame.displayed {
            *self.not_displayed.get_or_insert(0) += u64::from(!displayed);
        }
        for &(field, value) in values {
            let as_time = || Duration::from_nanos((value * 1e6).round() as u64);
            if let Some(latency) = picker.latency(field) {
                self.latencies.push(latency, as_time());
            } else if picker.is_displayed_time(field) {
                let on_screen = as_time();
                self.displayed_times.push(on_screen);
                self.held_frames.push_displayed(
                    frame.at,
                    frame.time.unwrap_or_default(),
                    on_screen,
                );
            }
            let totals =
                self.values.entry(field).or_insert(ValueTotals { count: 0, sum: 0.0, max: value });
            totals.count += 1;
            totals.sum += value;
            totals.max = totals.max.max(value);
        }
    }

    /// The breakdown must lie in the span.
    pub fn push_breakdown(&mut self, breakdown: &Breakdown) {
        self.late.push(breakdown.late.is_some());
        if let Some(time) = breakdown.input_to_present {
            self.latencies.push(Latency::InputToFrame, time);
        }
    }

    fn value_summaries(&self, fields: &[Arc<FrameField>]) -> BTreeMap<String, ValueSummary> {
        let measures = self.values.iter().filter(|(number, _)| !fields[**number].is_place_in_log());
        let summaries = measures.map(|(&number, &ValueTotals { count, sum, max })| {
            let field = &fields[number];
            let (title, mean) = (field.title.to_string(), sum / count as f64);
            (field.key(), ValueSummary { title, unit: field.unit, count, mean, max })
        });
        summaries.collect()
    }

    /// The figures, and the frame times. `number` is the stream's, and `fields` are the recording's.
    ///
    /// A log's or a block's end is known only now, so `span` may be any part of the first that has all its frames.
    pub fn finish(
        mut self,
        number: usize,
        stream: &Arc<Stream>,
        timeline: Arc<Timeline>,
        fields: &[Arc<FrameField>],
        span: &RangeInclusive<Duration>,
    ) -> (StreamSummary, SortedTimes) {
        let first_ever = self.first_ever.filter(|first| first <= span.end());
        let max_gap = first_ever.map(|first| self.gap.finish(first, span, &timeline));
        let time_s = |activity| seconds(timeline.time_in(span, activity));
        let frozen_s = time_s(Activity::Frozen);
        let unknown =
            timeline.within(span).iter().filter(|gap| matches!(gap.activity, Activity::Unknown(_)));
        let may_have_frozen =
            unknown.clone().any(|gap| gap.counts_as_freeze() && !gap.length_in(span).is_zero());
        let unknown_s = seconds(unknown.map(|gap| gap.length_in(span)).sum());
        let values = self.value_summaries(fields);
        let mean_of = |field: FrameField| values.get(&field.key()).map(|value| value.mean);
        let sum_of = |wanted: FrameField| {
            let (_, totals) = self.values.iter().find(|(field, _)| *fields[**field] == wanted)?;
            Some(totals.sum as u64)
        };
        self.bursts.finish(|judged| self.smoothness.push(judged));
        let Smoothness {
            frame_times,
            seen_times,
            in_bursts,
            held_up,
            janks,
            hitch_finder,
            mut hitches,
            gpu_bound,
        } = self.smoothness;
        let slow_stretches = hitch_finder.finish(|hitch| hitches.add(hitch));
        let hitch_details = hitches.take_hitches(&timeline);

        let [times, draws, displayed_times] =
            [frame_times, self.draws, self.displayed_times].map(Distribution::into_sorted);
        let seen_times = seen_times.map(Distribution::into_sorted);
        let has_times = times.count() > 0;
        let drawing_time =
            self.pacing.as_ref().map_or(self.total_time, |pacing| pacing.drawing_time);
        let vsync_intervals = self.pacing.map(|pacing| pacing.intervals.into_sorted());
        let intervals = vsync_intervals.as_ref().unwrap_or(&times);
        let fps = |mean_ms: Option<f64>| mean_ms.filter(|ms| *ms > 0.0).map(|ms| 1000.0 / ms);
        let seen = seen_times.as_ref().unwrap_or(intervals);
        let low_fps = |one_in| fps(seen.mean_of_longest_ms(seen.count().div_ceil(one_in)));
        let span_s = seconds(span.end().saturating_sub(*span.start()));

        let [cpu_mean_ms, gpu_wait_mean_ms, blocked_mean_ms, core_wait_mean_ms] =
            self.split.means_ms();
        let usual_ms = hitch_details.mean_of_others_ms(&times);
        let is_gpu_bound = gpu_bound.percent().is_some_and(|percent| percent >= 50.0);
        let holdback = usual_ms.and_then(|mean_ms| {
            self.split.holdback(mean_ms, &times, is_gpu_bound, stream.is_software)
        });

        let summary = StreamSummary {
            name: stream.name.clone(),
            frame_time: stream.timing,
            budget_ms: stream.budget.map(millis),
            late_pct: self.late.percent(),
            max_gap_s: max_gap.map(seconds),
            startup_s: time_s(Activity::Starting),
            idle_s: (stream.idle_evidence != IdleEvidence::None).then(|| time_s(Activity::Idle)),
            frozen_s: (frozen_s > 0.0 || !may_have_frozen).then_some(frozen_s),
            unknown_s,
            first_s: self.gap.presents.map(|presents| seconds(*presents.start())),
            hitches: has_times.then_some(hitches.count),
            hitch_ms_per_s: (has_times && span_s > 0.0).then(|| millis(hitches.excess) / span_s),
            low01_fps: low_fps(1000),
            p999_ms: times.p999().map(millis),
            hitch_causes: hitches.counts_by_cause,
            cpu_mean_ms,
            gpu_wait_mean_ms,
            blocked_mean_ms,
            core_wait_mean_ms,
            overlay_mean_ms: mean_of(OVERLAY_TIME),
            limited_by: is_gpu_bound
                .then_some(Limit::Gpu)
                .or(holdback.map(|holdback| holdback.limit)),
            holdback,
            gpu_mean_ms: mean_of(GPU_TIME),
            gpu_bound_pct: gpu_bound.percent(),
            gpu_after_present_mean_ms: mean_of(GPU_AFTER_PRESENT),
            latency: self.latencies.finish(),
            displayed_p50_ms: displayed_times.percentile(50).map(millis),
            displayed_p95_ms: displayed_times.percentile(95).map(millis),
            generated: sum_of(GENERATED_COUNT),
            in_bursts: Some(in_bursts).filter(|count| *count > 0),
            dropped_frames: sum_of(DROPPED_COUNT),
            polled: values.get(&POLL_DELAY.key()).map(|value| value.count),
            held_up,
            software_rendering: stream.is_software,
            count: self.count,
            fps: fps(intervals.mean_ms()),
            mean_ms: times.mean_ms(),
            p50_ms: times.percentile(50).map(millis),
            p95_ms: times.percentile(95).map(millis),
            p99_ms: times.percentile(99).map(millis),
            max_ms: times.percentile(100).map(millis),
            low1_fps: low_fps(100),
            jank: has_times.then_some(janks.count),
            big_jank: has_times.then_some(janks.big_count),
            stutter_pct: janks.stutter_pct(drawing_time),
            draw_mean_ms: draws.mean_ms(),
            draw_p95_ms: draws.percentile(95).map(millis),
            warm_up: self.warm_up,
            not_displayed: self.not_displayed,
            values,
            stream: stream.clone(),
            number,
            active: self.active,
            first_ever: self.first_ever,
            timeline,
            vsync_intervals,
            seen_times,
            hitch_details,
            slow_stretches,
            held_frame: self.held_frames.finish(),
        };
        (summary, times)
    }
}
