//! The longest hitches and late frames, with their causes.

use std::{cmp::Reverse, collections::BTreeMap, ops::RangeInclusive, time::Duration};

use frametare_core::{
    Breakdown, Cause, Hitch, Origin, Outline, Row, RowReader, ScanError, Wanted, log_details,
    stats::{median, millis, seconds},
};
use itertools::Itertools;
use serde::Serialize;

use crate::{StreamSummary, culprit::Culprit};

/// The most frames that a summary lists.
pub(crate) const MAX_WORST_FRAMES: usize = 20;
/// More than are listed, since a hitch takes its cause from here even if others were later.
const MAX_LATE_FRAMES: usize = 10 * MAX_WORST_FRAMES;

/// A hitch or a late frame.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct WorstFrame {
    /// Its stream's name.
    pub stream: String,
    /// When it was presented, from the start of the recording.
    pub at_s: f64,
    /// In a log with a clock: the time in its row of the file, in seconds.
    pub log_time_s: Option<f64>,
    /// In a log of lines: the number of its line, from 1.
    pub log_line: Option<u32>,
    /// Its frame time.
    pub ms: f64,
    /// What took the time, where that is known.
    pub cause: Option<Cause>,
    /// The time that the cause took, where the frame has such a part.
    pub cause_ms: Option<f64>,
    /// How much longer than usual it waited for a core, if that is a quarter of its extra time or more.
    pub core_wait_ms: Option<f64>,
    /// Whether the presenting thread waited while other threads ran.
    #[serde(skip)]
    pub is_on_other_thread: bool,
    /// The last marker that was set within it.
    pub marker: Option<String>,
    #[serde(flatten)]
    pub culprit: Culprit,
    /// Its stream's number, and its exact time of present.
    #[serde(skip)]
    pub key: (usize, Duration),
    /// Whether `ms` is still the sum of its parts, as for a late frame that is no hitch.
    #[serde(skip)]
    is_timed_by_parts: bool,
}

impl WorstFrame {
    fn new(key @ (stream, at): (usize, Duration), time: Duration, outline: &Outline) -> Self {
        let earlier = &outline.markers[..outline.markers.partition_point(|marker| marker.at < at)];
        let marker = earlier.last().filter(|marker| marker.at > at.saturating_sub(time));
        Self {
            stream: outline.streams[stream].name.clone(),
            at_s: seconds(at),
            log_time_s: estimated_log_time_s(at, time, outline),
            log_line: None,
            ms: millis(time),
            cause: None,
            cause_ms: None,
            core_wait_ms: None,
            is_on_other_thread: false,
            marker: marker.map(|marker| marker.name.clone()),
            culprit: Culprit::default(),
            key,
            is_timed_by_parts: false,
        }
    }

    pub fn from_hitch(hitch: &Hitch, stream: usize, outline: &Outline) -> Self {
        let plain = Self::new((stream, hitch.at), hitch.time, outline);
        let culprit = Culprit::find(hitch, stream, outline);
        let rounded_ms = |time| (millis(time) * 1e3).round() / 1e3;
        Self {
            log_time_s: hitch.log_place.time_s.or(plain.log_time_s),
            log_line: hitch.log_place.line,
            cause: culprit.cause.clone().or_else(|| hitch.cause.clone()),
            cause_ms: hitch.cause_time.map(rounded_ms),
            core_wait_ms: hitch.core_wait.map(rounded_ms),
            is_on_other_thread: hitch.is_on_other_thread || !culprit.awaited_frames.is_empty(),
            culprit,
            ..plain
        }
    }

    /// Its cause and its function or zone, such as `CPU: load_level`. Empty if neither is known.
    pub fn title(&self) -> String {
        let Culprit { function, zone, .. } = &self.culprit;
        let known = [self.cause.as_ref().map(Cause::to_string), function.clone().or(zone.clone())];
        known.iter().flatten().join(": ")
    }
}

/// Moves each listed hitch whose samples have changed its cause, in its stream's counts.
pub(crate) fn recount_causes(frames: &[WorstFrame], streams: &mut [StreamSummary]) {
    for stream in streams {
        for hitch in &stream.hitch_details.longest {
            let listed = frames.iter().find(|frame| frame.key == (stream.number, hitch.at));
            let Some(cause) = listed.and_then(|frame| frame.culprit.cause.as_ref()) else {
                continue;
            };
            let counts = &mut stream.hitch_causes;
            if let Some(count) =
                hitch.cause.as_ref().and_then(|old| counts.get_mut(&old.to_string()))
            {
                *count -= 1;
            }
            *counts.entry(cause.to_string()).or_default() += 1;
            counts.retain(|_, count| *count > 0);
        }
    }
}

/// Older imports have no places in the log, and only the clock's offset.
fn estimated_log_time_s(at: Duration, time: Duration, outline: &Outline) -> Option<f64> {
    let details = &outline.info.details;
    let offset_s: f64 = details.get(log_details::CLOCK_OFFSET_S)?.parse().ok()?;
    let is_of_start = details.get(log_details::CLOCK_MARKS).is_some_and(|marks| marks == "start");
    let time_s = offset_s + seconds(at) - if is_of_start { seconds(time) } else { 0.0 };
    Some((time_s * 1e6).round() / 1e6)
}

/// The late frames that took longest so far, the longest first.
#[derive(Default)]
pub(crate) struct LateFrames(Vec<LateFrame>);

struct LateFrame {
    key: (usize, Duration),
    time: Duration,
    cause: Cause,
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
        let hitches = streams.iter().flat_map(|stream| {
            stream.hitch_details.longest.iter().map(|hitch| (stream.number, hitch))
        });
        let hitches =
            hitches.sorted_by_key(|(_, hitch)| Reverse(hitch.time)).take(MAX_WORST_FRAMES);
        let hitches = hitches.map(|(stream, hitch)| WorstFrame::from_hitch(hitch, stream, outline));
        let mut frames = BTreeMap::from_iter(hitches.map(|frame| (frame.key, frame)));
        for LateFrame { key, time, cause } in self.0 {
            let frame = frames.entry(key).or_insert_with(|| WorstFrame {
                is_timed_by_parts: true,
                ..WorstFrame::new(key, time, outline)
            });
            frame.cause = Some(cause);
        }
        let longest_first =
            frames.into_values().sorted_by(|one, other| other.ms.total_cmp(&one.ms));
        longest_first.take(MAX_WORST_FRAMES).collect()
    }
}

/// Gives late frames the frame time that every figure and plot has. Returns whether there were any.
pub(crate) fn read_times_of_late_frames(
    frames: &mut [WorstFrame],
    recording: &mut dyn RowReader,
) -> Result<bool, ScanError> {
    let mut late = BTreeMap::from_iter(
        frames.iter_mut().filter(|frame| frame.is_timed_by_parts).map(|frame| (frame.key, frame)),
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
pub(crate) struct StackSummary {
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
    pub(crate) fn in_span(outline: &Outline, span: &RangeInclusive<Duration>) -> Option<Self> {
        let samples = outline.stacks.iter().filter(|sample| span.contains(&sample.at));
        let mut held_ms =
            Vec::from_iter(samples.clone().filter_map(|sample| sample.held.map(millis)));
        // Summing in rising order loses the least precision.
        held_ms.sort_by(f64::total_cmp);
        let has_sampled = !outline.stacks.is_empty() && outline.info.origin != Origin::Import;
        (outline.info.details.contains_key("stacks") || has_sampled).then(|| Self {
            samples: samples.count() as u64,
            stops: held_ms.len() as u64,
            held_ms: held_ms.iter().fold(0.0, |sum, ms| sum + ms),
            held_median_ms: median(&mut held_ms),
        })
    }
}
