//! The figures of a running recording's last seconds, for the overlay and the terminal. They are a summary's, of that span.

use std::{collections::HashMap, time::Duration};

use frametare_core::{
    Cause, Frame, Hitch, Info, MemoryRows, Origin, PartPicker, Row, State, UNKNOWN_DISPLAY_BUDGET,
    stats::millis,
    timeline::{Activity, Timeline, TimelineBuilder},
};
use itertools::Itertools;

use crate::{
    Limit, StreamSummary,
    format::printable,
    stream::{Hitches, StreamAccumulator},
    worst::WorstFrame,
};

/// The spans of the frame rate, of the limit, and of the other figures.
const RATE_SPAN: Duration = Duration::from_secs(1);
const LIMIT_SPAN: Duration = Duration::from_secs(3);
const KEPT_SPAN: Duration = Duration::from_secs(10);
/// Frames reach the recorder up to this long after their presents.
const MAX_DELAY: Duration = Duration::from_millis(500);
/// A window that seldom draws keeps older frames, and one that draws thousands a second keeps a shorter span.
const MIN_ROWS: usize = 256;
const MAX_ROWS: usize = 8192;
/// With fewer frames before it, a frame cannot be judged as a hitch again.
const NEIGHBOURS: usize = 16;
/// For this long a hitch is not replaced by one of under a third of its length, so that it can be read.
const HOLD_TIME: Duration = Duration::from_secs(5);
const HELD_RATIO: u32 = 3;
/// Samples and zones are kept for a hitch that is this long.
const CAUSE_SPAN: Duration = Duration::from_secs(45);

/// The rows that those figures need.
pub struct LiveFrames {
    recording: MemoryRows,
    parts: PartPicker,
    has_dropped_rows: bool,
    /// For each stream, its last hitch and the one before. The last may turn out to be none as more frames come.
    hitches: HashMap<usize, Vec<LastHitch>>,
    last_stall: Option<LastHitch>,
}

/// One stream's figures now. One that cannot be known is `None`.
#[derive(Clone, Debug, PartialEq)]
pub struct LiveFigures {
    /// What it is doing.
    pub activity: Activity,
    /// Of the last second.
    pub fps: Option<f64>,
    /// Of the last ten seconds.
    pub p95_ms: Option<f64>,
    /// Of the last ten seconds.
    pub low1_fps: Option<f64>,
    /// The time that a frame may take.
    pub budget: Duration,
    /// The oldest first.
    pub frame_times: Vec<Duration>,
    /// A few words on what has held the usual frame back, in the last three seconds.
    pub limit: Option<String>,
    /// However long ago it was. A far longer one of the last five seconds comes first.
    pub last_hitch: Option<LastHitch>,
}

/// A hitch, a freeze or a stall.
#[derive(Clone, Debug, PartialEq)]
pub struct LastHitch {
    /// When it ended.
    pub at: Duration,
    /// How long it was.
    pub length: Duration,
    /// What took the time.
    pub cause: Option<Cause>,
    /// Its function or its zone.
    pub function: Option<String>,
}

impl LastHitch {
    /// Such as `182 ms, 3 s ago: CPU, rebuild_navmesh`.
    pub fn describe(&self, now: Duration) -> String {
        let length = match millis(self.length) {
            ms @ ..9999.5 => format!("{ms:.0} ms"),
            ms => format!("{:.0} s", ms / 1e3),
        };
        let age = match now.saturating_sub(self.at).as_secs() {
            seconds @ ..100 => format!("{seconds} s"),
            seconds @ ..6000 => format!("{} min", seconds / 60),
            seconds => format!("{} h", seconds / 3600),
        };
        let known = [self.cause.as_ref().map(Cause::to_string), self.function.clone()];
        let known = printable(&known.iter().flatten().join(", "));
        format!("{length}, {age} ago{}{known}", if known.is_empty() { "" } else { ": " })
    }
}

impl Default for LiveFrames {
    fn default() -> Self {
        Self {
            recording: MemoryRows::new(Info::new(Origin::Desktop), State::Sealed, Duration::ZERO),
            parts: PartPicker::default(),
            has_dropped_rows: false,
            hitches: HashMap::new(),
            last_stall: None,
        }
    }
}

impl LiveFrames {
    /// Takes what the recording says of itself.
    pub fn set_info(&mut self, info: &Info) {
        self.recording.outline.info = info.clone();
    }

    /// Takes the recording's next row.
    pub fn push(&mut self, row: &Row) {
        match row {
            Row::Stall(stall) => {
                let (at, length, cause) = (stall.at, stall.length, Some(stall.cause.clone()));
                self.last_stall = Some(LastHitch { at, length, cause, function: None });
            }
            Row::Field(_, field) => {
                self.parts.declare(field);
                self.recording.push(row.clone());
            }
            Row::Stream(..)
            | Row::Frame(..)
            | Row::Late(..)
            | Row::Breakdown(..)
            | Row::Rest(..)
            | Row::Stack(_)
            | Row::Thread(..)
            | Row::Zone(..)
            | Row::ZoneSpan(_)
            | Row::ProcessEnd(_)
            | Row::Loss(_) => self.recording.push(row.clone()),
            _ => {}
        }
    }

    /// The figures of the stream of this name. If that has no frames, they are the main stream's.
    pub fn figures(&mut self, name: Option<&str>, now: Duration) -> Option<LiveFigures> {
        self.forget_old_rows(now);
        let outline = &self.recording.outline;
        let recent = self.frames().filter(|(_, frame, _)| frame.at + KEPT_SPAN >= now);
        let (recent, all) = (
            recent.counts_by(|(stream, ..)| stream),
            self.frames().counts_by(|(stream, ..)| stream),
        );
        let number = all.keys().copied().max_by_key(|number| {
            let stream = &outline.streams[*number];
            let is_named = name == Some(&stream.name) && stream.closed_at.is_none();
            (
                is_named,
                recent.contains_key(number),
                !stream.is_fallback,
                recent.get(number),
                all[number],
                *number,
            )
        })?;

        let frames = Vec::from_iter(self.frames().filter(|(stream, ..)| *stream == number));
        let (last_at, timeline) = (frames.last()?.1.at, self.timeline(number));
        let [of_rate, of_limit, of_all] = [RATE_SPAN, LIMIT_SPAN, KEPT_SPAN].map(|length| {
            let from =
                last_at.saturating_sub(length).max(timeline.started_at() + Duration::from_nanos(1));
            self.summary(number, &frames, from)
        });
        let is_drawing = now < last_at + RATE_SPAN + MAX_DELAY;
        let frame_times = frames
            .iter()
            .filter(|(_, frame, _)| !frame.warm_up)
            .filter_map(|(_, frame, _)| frame.time)
            .collect();
        let judged_from = match self.has_dropped_rows {
            true => frames.get(NEIGHBOURS).map_or(last_at, |(_, frame, _)| frame.at),
            false => timeline.started_at(),
        };
        let whole = self.summary(number, &frames, Duration::ZERO);
        let Hitches { latest, longest, .. } = &whole.hitch_details;
        let held = longest.iter().find(|long| {
            long.at > judged_from.max(now.saturating_sub(HOLD_TIME))
                && latest.as_ref().is_some_and(|latest| long.time > HELD_RATIO * latest.time)
        });
        let latest = held.or(latest.as_ref()).filter(|hitch| hitch.at > judged_from);
        let latest = latest.map(|hitch| self.explain(hitch, number));
        let limit = limit_words(&of_limit).or_else(|| self.usual_late_cause(number, last_at));

        let hitches = self.hitches.entry(number).or_default();
        hitches.retain(|hitch| hitch.at <= judged_from);
        hitches.extend(latest);
        hitches.drain(..hitches.len().saturating_sub(2));
        Some(LiveFigures {
            activity: timeline.activity_before(now),
            fps: of_rate.fps.filter(|_| is_drawing),
            p95_ms: of_all.p95_ms,
            low1_fps: of_all.low1_fps,
            budget: budget(&of_limit),
            frame_times,
            limit: limit.filter(|_| is_drawing && of_limit.count >= 5),
            last_hitch: self
                .last_stall
                .iter()
                .chain(hitches.last())
                .max_by_key(|hitch| hitch.at)
                .cloned(),
        })
    }

    fn frames(&self) -> impl Iterator<Item = StreamFrame<'_>> {
        self.recording.rows.iter().filter_map(|row| match row {
            Row::Frame(stream, frame, values) => Some((*stream, frame, &values[..])),
            _ => None,
        })
    }

    fn forget_old_rows(&mut self, now: Duration) {
        let MemoryRows { rows, outline } = &mut self.recording;
        let is_recent =
            |row: &Row| matches!(row, Row::Frame(_, frame, _) if frame.at + KEPT_SPAN >= now);
        let old_count = rows.iter().position(is_recent).unwrap_or(rows.len());
        let excess = old_count
            .clamp(rows.len().saturating_sub(MAX_ROWS), rows.len().saturating_sub(MIN_ROWS));
        self.has_dropped_rows |= excess > 0;
        rows.drain(..excess);
        outline.stacks.retain(|sample| sample.at + CAUSE_SPAN >= now);
        outline.zone_spans.retain(|span| span.to + CAUSE_SPAN >= now);
        outline.losses.retain(|loss| loss.at + CAUSE_SPAN >= now);
        outline.duration = now;
    }

    fn timeline(&self, number: usize) -> Timeline {
        let (outline, mut builder) = (&self.recording.outline, TimelineBuilder::default());
        outline.declarations().for_each(|row| builder.push(&row));
        self.recording.rows.iter().for_each(|row| builder.push(row));
        builder.finish(outline).swap_remove(number)
    }

    fn summary(&self, number: usize, frames: &[StreamFrame], from: Duration) -> StreamSummary {
        let outline = &self.recording.outline;
        let (stream, span) = (&outline.streams[number], from..=outline.duration.max(from));
        let mut accumulator = StreamAccumulator::new(stream.timing, &span);
        for (_, frame, values) in frames {
            accumulator.push_frame(frame, values, &self.parts);
        }
        accumulator.finish(number, stream, Default::default(), &outline.fields, &span).0
    }

    /// The commonest cause of the last late frames, if a tenth of the frames were late. A HUD and Android give those.
    fn usual_late_cause(&self, number: usize, last_at: Duration) -> Option<String> {
        let causes = Vec::from_iter(self.recording.rows.iter().filter_map(|row| match row {
            Row::Breakdown(stream, frame)
                if *stream == number && frame.at + LIMIT_SPAN >= last_at =>
            {
                Some(frame.late.as_ref().map(|(_, cause)| cause))
            }
            _ => None,
        }));
        let late = causes.iter().flatten().sorted().dedup_with_count();
        let (_, cause) = late.max().filter(|(count, _)| 10 * count >= causes.len())?;
        Some(printable(&cause.to_string()))
    }

    fn explain(&self, hitch: &Hitch, number: usize) -> LastHitch {
        let WorstFrame { cause, culprit, .. } =
            WorstFrame::from_hitch(hitch, number, &self.recording.outline);
        let of_breakdown = self.recording.rows.iter().find_map(|row| match row {
            Row::Breakdown(stream, frame) if (*stream, frame.at) == (number, hitch.at) => {
                frame.late.clone()
            }
            _ => None,
        });
        let cause = of_breakdown.map(|(_, cause)| cause).or(cause);
        LastHitch {
            at: hitch.at,
            length: hitch.time,
            cause,
            function: culprit.function.or(culprit.zone),
        }
    }
}

type StreamFrame<'a> = (usize, &'a Frame, &'a [(usize, f64)]);

/// A limiter's rate is what the app wants. A display that paces it below 60 Hz is showing each frame twice.
fn budget(stream: &StreamSummary) -> Duration {
    let paced = stream.holdback.and_then(|holdback| {
        let time = Duration::from_secs_f64(1.0 / holdback.paced_fps?);
        Some(time).filter(|time| holdback.limit == Limit::Waiting || *time < UNKNOWN_DISPLAY_BUDGET)
    });
    stream.stream.budget.or(paced).unwrap_or(UNKNOWN_DISPLAY_BUDGET)
}

fn limit_words(stream: &StreamSummary) -> Option<String> {
    let Some(holdback) = stream.holdback else { return stream.limited_by.map(|_| "GPU".into()) };
    let name = match holdback.limit {
        Limit::Cpu => "CPU",
        Limit::Gpu if holdback.is_gpu_timed => "GPU",
        Limit::Gpu => "GPU or display",
        Limit::Display => "display",
        Limit::Waiting if holdback.paced_fps.is_some() => "limiter",
        Limit::Waiting => "waiting",
        Limit::NoFreeCore => "no free core",
    };
    Some(match holdback.paced_fps {
        Some(fps) => format!("{name}, {fps} fps"),
        None => format!("{name}, {:.*} ms", usize::from(holdback.time_ms < 9.95), holdback.time_ms),
    })
}

#[cfg(test)]
mod tests {
    use frametare_core::Pipeline;
    use test_support::recordings::{frames, ms};

    use super::*;

    #[test]
    fn a_small_hitch_replaces_a_long_one_only_after_five_seconds() {
        let times_ms = [&[5; 100][..], &[200], &[5; 100], &[20], &[5; 100]].concat();
        let (mut live, info) = (LiveFrames::default(), Info::new(Origin::Desktop));
        let mut pipeline = Pipeline::new(info.interval);
        for event in frames("main", &times_ms) {
            pipeline.push(event, &mut |row| live.push(&row));
        }
        let lengths = [2000, 6000]
            .map(|now_ms| live.figures(None, ms(now_ms)).unwrap().last_hitch.unwrap().length);
        assert_eq!(lengths, [ms(200), ms(20)]);
    }
}
