//! The late frames that took longest.

use std::cmp::Reverse;

use frametare_core::{Breakdown, stats::millis};
use serde::Serialize;

pub(super) const MAX_WORST_FRAMES: usize = 10;

/// The worst so far, each with its stream's number.
#[derive(Default)]
pub(super) struct WorstFrames(pub Vec<(usize, Box<Breakdown>)>);

impl WorstFrames {
    pub fn push(&mut self, stream: usize, frame: Box<Breakdown>) {
        if frame.late.is_some() {
            self.0.push((stream, frame));
            self.0.sort_by_key(|(stream, frame)| (Reverse(frame.total()), *stream));
            self.0.truncate(MAX_WORST_FRAMES);
        }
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
    /// `None` where the source has stages, and no views.
    invalidations: Option<u64>,
    input_ms: Option<f64>,
}

impl WorstFrame {
    pub fn new(stream: String, frame: &Breakdown) -> Self {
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
            cause: frame.late.clone().unwrap_or_default().1,
            stream,
            at_s: frame.at.as_secs_f64(),
            total_ms: millis(frame.total()),
            parts: parts.into_iter().map(|(name, time)| (name, millis(time))).collect(),
            views: frame.views.iter().map(|view| (view.name.clone(), millis(view.own))).collect(),
            invalidations: frame.stages.is_none().then_some(frame.invalidations),
            input_ms: frame.input_to_present.map(millis),
        }
    }
}
