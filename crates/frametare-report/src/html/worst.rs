//! The summary's worst frames, with the parts of their time.

use std::sync::Arc;

use frametare_core::{Breakdown, Outline, PartPicker, StackFrame, stats::millis};
use itertools::Itertools;
use serde::Serialize;

use super::lines::{parts_of, thread_parts};
use crate::{
    culprit::{Culprit, describe},
    findings::advice::{stripped_hint, thread_words},
    format::{fixed, ms},
    worst::WorstFrame,
};

/// A smaller difference between a frame's time and its parts is rounding.
const MIN_REMAINDER_MS: f64 = 0.5;

/// The times to zoom to, for something of this length that ended at `at_s`.
pub(super) fn zoom_around(at_s: f64, length_s: f64) -> [f64; 2] {
    let margin_s = (2.0 * length_s).clamp(0.25, 2.0);
    [at_s - length_s - margin_s, at_s + margin_s]
}

/// What a scan has about one of them.
#[derive(Default)]
pub(super) struct Found {
    pub breakdown: Option<Box<Breakdown>>,
    pub values: Vec<(usize, f64)>,
}

#[derive(Serialize)]
pub(super) struct WorstFrameView {
    took: String,
    at: String,
    cause: String,
    /// `None` if the recording has only one.
    stream: Option<String>,
    stream_number: usize,
    zoom: [f64; 2],
    parts: Vec<Part>,
    remarks: Vec<String>,
    stacks: Vec<StackView>,
}

#[derive(Serialize)]
struct StackView {
    /// `None` if it is the only one.
    title: Option<String>,
    /// The innermost first.
    groups: Vec<LineGroup>,
}

/// Lines in a row that are all the app's own, or all of libraries.
#[derive(Serialize)]
struct LineGroup {
    is_own: bool,
    lines: Vec<String>,
    /// What stands in their place, if they are folded away.
    folded: Option<String>,
}

impl StackView {
    fn new(title: Option<String>, frames: &[Arc<StackFrame>]) -> Self {
        let has_own = frames.iter().any(|frame| frame.is_own);
        let groups = frames.chunk_by(|one, next| one.is_own == next.is_own).map(|group| {
            let is_own = group[0].is_own;
            let modules = group.iter().map(|frame| &frame.module).unique().take(3).join(", ");
            let folded = format!("{} frames of libraries: {modules}", group.len());
            let folded = (has_own && !is_own && group.len() > 1).then_some(folded);
            LineGroup { is_own, lines: group.iter().map(|frame| describe(frame)).collect(), folded }
        });
        Self { title, groups: groups.collect() }
    }

    fn of(culprit: &Culprit) -> Vec<Self> {
        let (awaited, presenting) = (&culprit.awaited_frames, &culprit.presenting_frames);
        if awaited.is_empty() {
            return Vec::from_iter((!presenting.is_empty()).then(|| Self::new(None, presenting)));
        }
        let thread = culprit.thread.as_deref().map_or("another thread".into(), thread_words);
        vec![
            Self::new(Some(format!("It waited for {thread}")), awaited),
            Self::new(Some("The presenting thread waited here".into()), presenting),
        ]
    }
}

#[derive(Serialize)]
struct Part {
    name: &'static str,
    ms: f64,
    words: String,
}

impl WorstFrameView {
    pub fn new(listed: &WorstFrame, found: &Found, outline: &Outline) -> Self {
        let split = PartPicker::new(&outline.fields).pick(&found.values).split();
        let thread_parts =
            split.iter().flat_map(thread_parts).map(|(name, ms)| (name, f64::from(ms)));
        let mut parts = match &found.breakdown {
            Some(frame) => parts_of(frame).map(|(name, time)| (name, millis(time))).collect(),
            None => Vec::from_iter(thread_parts),
        };
        let remainder_ms = listed.ms - parts.iter().map(|(_, ms)| ms).sum::<f64>();
        let mut remarks = Vec::new();
        if !parts.is_empty() && remainder_ms > MIN_REMAINDER_MS {
            parts.push(("before it was asked for", remainder_ms));
        } else if remainder_ms < -MIN_REMAINDER_MS {
            remarks.push("The parts add up to more than the frame's time, since they began before the previous frame was presented.".into());
        }
        remarks.extend(found.breakdown.iter().flat_map(|frame| remarks_on(frame)));
        if let Some(call) = &listed.culprit.call {
            remarks.push(format!("It was blocked in {call}."));
        }
        if let Some(name) =
            listed.culprit.busy_thread.as_ref().filter(|_| listed.culprit.awaited_frames.is_empty())
        {
            remarks.push(format!("Meanwhile {} was busy.", thread_words(name)));
        }
        if let Some(name) = &listed.culprit.zone {
            remarks.push(format!("The time went by in the zone {name:?}."));
        }
        let stripped = listed.culprit.place().filter(|place| place.is_own && !place.has_name());
        remarks.extend(stripped.map(|place| stripped_hint(&place.module)));
        if let Some(name) = &listed.marker {
            remarks.push(format!("The marker {name:?} was set within it."));
        }
        if let Some(line) = listed.log_line {
            remarks.push(format!("It is on line {line} of the log."));
        }
        if let Some(time_s) = listed.log_time_s {
            remarks.push(format!("Its row in the log has the time {time_s} s."));
        }
        Self {
            took: ms(listed.ms),
            at: fixed(listed.at_s, 2) + " s",
            cause: listed.title(),
            stream: (outline.streams.len() > 1).then(|| listed.stream.clone()),
            stream_number: listed.key.0,
            zoom: zoom_around(listed.at_s, listed.ms / 1e3),
            parts: parts
                .into_iter()
                .map(|(name, time_ms)| Part { name, ms: time_ms, words: ms(time_ms) })
                .collect(),
            remarks,
            stacks: StackView::of(&listed.culprit),
        }
    }
}

fn remarks_on(frame: &Breakdown) -> impl Iterator<Item = String> {
    let mut views =
        frame.views.iter().map(|view| format!("{} {}", view.name, ms(millis(view.own))));
    let views =
        (!frame.views.is_empty()).then(|| format!("The slowest views: {}.", views.join(", ")));
    let invalidations =
        frame.stages.is_none().then(|| format!("Invalidations: {}.", frame.invalidations));
    let input =
        frame.input_to_present.map(|time| format!("From input to present: {}.", ms(millis(time))));
    [views, invalidations, input].into_iter().flatten()
}
