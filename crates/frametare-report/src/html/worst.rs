//! The summary's worst frames, with the parts of their time.

use std::{collections::BTreeMap, time::Duration};

use frametare_core::{Breakdown, Frame, Outline, stats::millis};
use serde::Serialize;

use super::lines::{THREAD_PARTS, parts_of};
use crate::format::fixed;

/// A smaller difference between a frame's time and its parts is rounding.
const LEAST_REMAINDER_MS: f64 = 0.5;

/// The times to zoom to, for something of this length that ended at `at_s`.
pub(super) fn zoom_around(at_s: f64, length_s: f64) -> [f64; 2] {
    let margin_s = (2.0 * length_s).clamp(0.25, 2.0);
    [at_s - length_s - margin_s, at_s + margin_s]
}

/// Collects what a scan has about each of them, by stream and time of present.
pub(super) struct WorstFrames<'a> {
    listed: &'a [crate::WorstFrame],
    found: BTreeMap<(usize, Duration), Found>,
}

#[derive(Default)]
struct Found {
    breakdown: Option<Box<Breakdown>>,
    values: Vec<(usize, f64)>,
}

impl<'a> WorstFrames<'a> {
    pub fn new(listed: &'a [crate::WorstFrame]) -> Self {
        Self { listed, found: listed.iter().map(|it| (it.key, Found::default())).collect() }
    }

    pub fn push(&mut self, stream: usize, frame: Box<Breakdown>) {
        if let Some(found) = self.found.get_mut(&(stream, frame.at)) {
            found.breakdown = Some(frame);
        }
    }

    pub fn push_values(&mut self, stream: usize, frame: &Frame, values: Vec<(usize, f64)>) {
        if let Some(found) = self.found.get_mut(&(stream, frame.at)) {
            found.values = values;
        }
    }

    pub fn finish(self, outline: &Outline) -> Vec<WorstFrame> {
        self.listed
            .iter()
            .map(|listed| WorstFrame::of(listed, &self.found[&listed.key], outline))
            .collect()
    }
}

#[derive(Serialize)]
pub(super) struct WorstFrame {
    took: String,
    at: String,
    cause: String,
    /// `None` if the recording has only one.
    stream: Option<String>,
    zoom: [f64; 2],
    parts: Vec<Part>,
    remarks: Vec<String>,
    stack: Vec<String>,
}

#[derive(Serialize)]
struct Part {
    name: &'static str,
    ms: f64,
    words: String,
}

fn ms(ms: f64) -> String {
    fixed(ms, 1) + " ms"
}

impl WorstFrame {
    fn of(listed: &crate::WorstFrame, found: &Found, outline: &Outline) -> Self {
        let of_thread = THREAD_PARTS.iter().filter_map(|(name, field)| {
            Some((
                *name,
                found.values.iter().find(|(number, _)| *outline.fields[*number] == *field)?.1,
            ))
        });
        let mut parts = match &found.breakdown {
            Some(frame) => parts_of(frame).map(|(name, time)| (name, millis(time))).collect(),
            None => Vec::from_iter(of_thread),
        };
        let remainder_ms = listed.ms - parts.iter().map(|(_, ms)| ms).sum::<f64>();
        let mut remarks = Vec::new();
        if !parts.is_empty() && remainder_ms > LEAST_REMAINDER_MS {
            parts.push(("before it was asked for", remainder_ms));
        } else if remainder_ms < -LEAST_REMAINDER_MS {
            remarks.push("The parts add up to more than the frame's time, since they began before the previous frame was presented.".into());
        }
        remarks.extend(found.breakdown.iter().flat_map(|frame| remarks_on(frame)));
        remarks.extend(listed.call.iter().map(|call| format!("It was blocked in {call}.")));
        remarks.extend(
            listed.busy_thread.iter().map(|name| format!("The thread {name} was busy meanwhile.")),
        );
        remarks.extend(
            listed
                .log_time_s
                .iter()
                .map(|time_s| format!("Its row in the log has the time {time_s} s.")),
        );
        Self {
            took: ms(listed.ms),
            at: fixed(listed.at_s, 2) + " s",
            cause: listed.title(),
            stream: (outline.streams.len() > 1).then(|| listed.stream.clone()),
            zoom: zoom_around(listed.at_s, listed.ms / 1e3),
            parts: parts
                .into_iter()
                .map(|(name, time_ms)| Part { name, ms: time_ms, words: ms(time_ms) })
                .collect(),
            remarks,
            stack: listed.culprit.iter().flat_map(|culprit| culprit.lines()).collect(),
        }
    }
}

fn remarks_on(frame: &Breakdown) -> impl Iterator<Item = String> {
    let views = frame.views.iter().map(|view| format!("{} {}", view.name, ms(millis(view.own))));
    let views = (!frame.views.is_empty())
        .then(|| format!("The slowest views: {}.", Vec::from_iter(views).join(", ")));
    let invalidations =
        frame.stages.is_none().then(|| format!("Invalidations: {}.", frame.invalidations));
    let input =
        frame.input_to_present.map(|time| format!("From input to present: {}.", ms(millis(time))));
    [views, invalidations, input].into_iter().flatten()
}
