//! The summary's worst frames, with the parts of their time.

use std::{collections::BTreeMap, time::Duration};

use frametare_core::{
    Breakdown, Frame, Outline,
    frame_field::{BLOCKED, CPU_TIME, GPU_WAIT},
    stats::millis,
};
use serde::Serialize;

pub(super) const MAX_WORST_FRAMES: usize = 10;

/// Collects what a scan has about each of them, by stream and time of present.
pub(super) struct WorstFrames<'a>(BTreeMap<(usize, Duration), Found<'a>>);

struct Found<'a> {
    listed: &'a crate::WorstFrame,
    breakdown: Option<Box<Breakdown>>,
    values: Vec<(usize, f64)>,
}

impl<'a> WorstFrames<'a> {
    pub fn new(listed: &'a [crate::WorstFrame]) -> Self {
        let found = |listed| Found { listed, breakdown: None, values: Vec::new() };
        Self(listed.iter().take(MAX_WORST_FRAMES).map(|it| (it.key, found(it))).collect())
    }

    pub fn push(&mut self, stream: usize, frame: Box<Breakdown>) {
        if let Some(found) = self.0.get_mut(&(stream, frame.at)) {
            found.breakdown = Some(frame);
        }
    }

    pub fn push_values(&mut self, stream: usize, frame: &Frame, values: Vec<(usize, f64)>) {
        if let Some(found) = self.0.get_mut(&(stream, frame.at)) {
            found.values = values;
        }
    }

    pub fn finish(self, outline: &Outline) -> Vec<WorstFrame> {
        let frames =
            self.0.into_values().map(|Found { listed, breakdown, values }| {
                match breakdown.filter(|it| it.late.is_some()) {
                    Some(breakdown) => WorstFrame::of_late(listed, &breakdown),
                    None => WorstFrame::of_hitch(listed, &values, outline),
                }
            });
        frames.collect()
    }
}

#[derive(Clone, Serialize)]
pub(super) struct WorstFrame {
    cause: String,
    pub stream: String,
    at_s: f64,
    pub total_ms: f64,
    parts: Vec<(&'static str, f64)>,
    views: Vec<(String, f64)>,
    /// `None` where the source has no views.
    invalidations: Option<u64>,
    input_ms: Option<f64>,
}

impl WorstFrame {
    fn of_hitch(listed: &crate::WorstFrame, values: &[(usize, f64)], outline: &Outline) -> Self {
        let parts = [("blocked", BLOCKED), ("running", CPU_TIME), ("GPU wait", GPU_WAIT)];
        let parts = parts.into_iter().filter_map(|(name, field)| {
            Some((name, values.iter().find(|(number, _)| *outline.fields[*number] == field)?.1))
        });
        Self {
            cause: Some(listed.title()).filter(|it| !it.is_empty()).unwrap_or("not known".into()),
            stream: listed.stream.clone(),
            at_s: listed.at_s,
            total_ms: listed.ms,
            parts: parts.collect(),
            views: Vec::new(),
            invalidations: None,
            input_ms: None,
        }
    }

    fn of_late(listed: &crate::WorstFrame, frame: &Breakdown) -> Self {
        let [layout, prepaint, paint] = frame.phases;
        let parts = match frame.stages {
            Some(stages) => frametare_core::STAGES.into_iter().zip(stages).collect(),
            None => vec![
                ("waited", frame.waited),
                ("layout", layout),
                ("prepaint", prepaint),
                ("paint", paint),
                ("present", frame.present),
            ],
        };
        Self {
            cause: listed.title(),
            stream: listed.stream.clone(),
            at_s: frame.at.as_secs_f64(),
            total_ms: millis(frame.total()),
            parts: parts.into_iter().map(|(name, time)| (name, millis(time))).collect(),
            views: frame.views.iter().map(|view| (view.name.clone(), millis(view.own))).collect(),
            invalidations: frame.stages.is_none().then_some(frame.invalidations),
            input_ms: frame.input_to_present.map(millis),
        }
    }
}
