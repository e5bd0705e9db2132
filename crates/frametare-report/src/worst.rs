//! The longest hitches and late frames, with their causes.

use std::{cmp::Reverse, collections::BTreeMap, ops::RangeInclusive, time::Duration};

use frametare_core::{
    Breakdown, Hitch, MAX_WORST_FRAMES, Outline, Row, RowReader, ScanError, Wanted, log_details,
    stats::{millis, seconds},
};
use serde::Serialize;

use crate::{StreamSummary, culprit::Culprit};

/// More than are listed, since a hitch takes its cause from here even if others were later.
const MAX_LATE_FRAMES: usize = 10 * MAX_WORST_FRAMES;

/// A hitch or a late frame.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct WorstFrame {
    /// Its stream's name.
    pub stream: String,
    /// When it was presented, from the start of the recording.
    pub at_s: f64,
    /// In a log with a clock: the time in its row of the file, in seconds.
    pub log_time_s: Option<f64>,
    /// Its frame time.
    pub ms: f64,
    /// What took the time, where that is known.
    pub cause: Option<String>,
    /// The innermost function of the app's own that most of its stack samples share.
    pub function: Option<String>,
    /// That function's `file:line`, where there was debug information.
    pub location: Option<String>,
    /// The system call that the thread was blocked in.
    pub call: Option<String>,
    /// Another thread of the app that was busy while this one was blocked.
    pub busy_thread: Option<String>,
    /// The names of the functions on the stack, the innermost first.
    pub stack: Option<Vec<String>>,
    #[serde(skip)]
    pub(crate) culprit: Option<Culprit>,
    /// Its stream's number, and its exact time of present.
    #[serde(skip)]
    pub(crate) key: (usize, Duration),
    /// Whether `ms` is still the sum of its parts, as for a late frame that is no hitch.
    #[serde(skip)]
    is_timed_by_parts: bool,
}

impl WorstFrame {
    fn new(key @ (stream, at): (usize, Duration), time: Duration, outline: &Outline) -> Self {
        Self {
            stream: outline.streams[stream].stream.name.clone(),
            at_s: seconds(at),
            log_time_s: log_time_s(at, time, outline),
            ms: millis(time),
            cause: None,
            function: None,
            location: None,
            call: None,
            busy_thread: None,
            stack: None,
            culprit: None,
            key,
            is_timed_by_parts: false,
        }
    }

    pub(crate) fn of_hitch(hitch: &Hitch, stream: usize, outline: &Outline) -> Self {
        let mut frame = Self::new((stream, hitch.at), hitch.time, outline);
        frame.cause = hitch.cause.map(|cause| cause.name().into());
        if let Some(culprit) = Culprit::of(hitch, stream, outline) {
            frame.function = culprit.own.as_ref().map(|own| own.function.clone());
            frame.location = culprit.own.as_ref().and_then(|own| own.location.clone());
            frame.call = culprit.call.clone();
            frame.busy_thread = culprit.busy_thread.clone();
            frame.stack = Some(culprit.stack.iter().map(|it| it.function.clone()).collect());
            frame.culprit = Some(culprit);
        }
        frame
    }

    /// Its cause and its function, such as `CPU: load_level`. Empty if neither is known.
    pub(crate) fn title(&self) -> String {
        let known = [&self.cause, &self.function].into_iter().flatten();
        Vec::from_iter(known.map(String::as_str)).join(": ")
    }
}

fn log_time_s(at: Duration, time: Duration, outline: &Outline) -> Option<f64> {
    let details = &outline.info.details;
    let offset_s: f64 = details.get(log_details::CLOCK_OFFSET_S)?.parse().ok()?;
    let is_of_start = details.get(log_details::CLOCK_MARKS).is_some_and(|it| it == "start");
    let time_s = offset_s + seconds(at) - if is_of_start { seconds(time) } else { 0.0 };
    Some((time_s * 1e6).round() / 1e6)
}

/// The late frames that took longest so far, the longest first.
#[derive(Default)]
pub(crate) struct LateFrames(Vec<LateFrame>);

struct LateFrame {
    key: (usize, Duration),
    time: Duration,
    cause: String,
}

impl LateFrames {
    pub fn push(&mut self, stream: usize, frame: &Breakdown) {
        let Some((_, cause)) = &frame.late else { return };
        let time = frame.total();
        let place = self.0.partition_point(|other| other.time >= time);
        if place < MAX_LATE_FRAMES {
            self.0.insert(place, LateFrame { key: (stream, frame.at), time, cause: cause.clone() });
            self.0.truncate(MAX_LATE_FRAMES);
        }
    }

    /// Merges them with the streams' hitches. A frame that is both is listed once.
    pub fn worst_frames(self, streams: &[StreamSummary], outline: &Outline) -> Vec<WorstFrame> {
        let hitches =
            streams.iter().flat_map(|it| it.longest_hitches.iter().map(|hitch| (it.number, hitch)));
        let mut hitches = Vec::from_iter(hitches);
        hitches.sort_by_key(|(_, hitch)| Reverse(hitch.time));
        let hitches = hitches.into_iter().take(MAX_WORST_FRAMES);
        let hitches = hitches.map(|(stream, hitch)| WorstFrame::of_hitch(hitch, stream, outline));
        let mut frames = BTreeMap::from_iter(hitches.map(|frame| (frame.key, frame)));
        for LateFrame { key, time, cause } in self.0 {
            let frame = frames.entry(key).or_insert_with(|| WorstFrame {
                is_timed_by_parts: true,
                ..WorstFrame::new(key, time, outline)
            });
            frame.cause = Some(cause);
        }
        let mut frames = Vec::from_iter(frames.into_values());
        frames.sort_by(|one, other| other.ms.total_cmp(&one.ms));
        frames.truncate(MAX_WORST_FRAMES);
        frames
    }
}

/// Gives late frames the frame time that every figure and plot has. Returns whether there were any.
pub(crate) fn read_times_of_late_frames(
    frames: &mut [WorstFrame],
    recording: &mut dyn RowReader,
) -> Result<bool, ScanError> {
    let mut late = BTreeMap::from_iter(
        frames.iter_mut().filter(|it| it.is_timed_by_parts).map(|it| (it.key, it)),
    );
    if late.is_empty() {
        return Ok(false);
    }
    recording.for_each(Wanted::FRAMES, |row| {
        if let Row::Frame(stream, frame, _) = row
            && let Some((listed, time)) = late.remove(&(stream, frame.at)).zip(frame.time)
        {
            (listed.ms, listed.is_timed_by_parts) = (millis(time), false);
        }
    })?;
    frames.sort_by(|one, other| other.ms.total_cmp(&one.ms));
    Ok(true)
}

/// What sampling stacks cost the app.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct StackSummary {
    /// How many samples were taken.
    pub samples: u64,
    /// For how many of them the thread was stopped.
    pub stops: u64,
    /// The time for which threads were stopped, in all.
    pub held_ms: f64,
    /// The median time of one stop.
    pub held_median_ms: Option<f64>,
}

impl StackSummary {
    /// `None` if stacks were not asked for.
    pub(crate) fn of(outline: &Outline, span: &RangeInclusive<Duration>) -> Option<Self> {
        let samples = outline.stacks.iter().filter(|sample| span.contains(&sample.at));
        let mut held_ms =
            Vec::from_iter(samples.clone().filter_map(|sample| sample.held.map(millis)));
        held_ms.sort_by(f64::total_cmp);
        (outline.info.details.contains_key("stacks") || !outline.stacks.is_empty()).then(|| Self {
            samples: samples.count() as u64,
            stops: held_ms.len() as u64,
            held_ms: held_ms.iter().fold(0.0, |sum, ms| sum + ms),
            held_median_ms: held_ms
                .get(frametare_core::stats::rank(held_ms.len(), 50) - 1)
                .copied(),
        })
    }
}
