//! Finds the end of a start-up. An app presents a splash or an empty window, and then loads.

use std::time::Duration;

use super::FREEZE;
use crate::{Frame, stats::median};

/// So many frames after the first can be part of the start-up.
pub const START_UP_FRAMES: usize = 4;
/// They are set against the median of so many.
const USUAL_FRAMES: usize = 31;

#[derive(Clone, Debug, Default)]
pub(super) struct StartUp {
    /// When the first frame began, or was presented if it has no time.
    first_at: Option<Duration>,
    warm_at: Duration,
    /// The presents and the times of the frames that can be part of it.
    candidates: Vec<(Duration, Duration)>,
    times: Vec<Duration>,
    is_over: bool,
}

impl StartUp {
    #[inline]
    pub fn push(&mut self, frame: &Frame, follows_rest: bool) {
        if self.times.len() < USUAL_FRAMES {
            self.push_early(frame, follows_rest);
        }
    }

    fn push_early(&mut self, frame: &Frame, follows_rest: bool) {
        self.first_at.get_or_insert(frame.at.saturating_sub(frame.time.unwrap_or_default()));
        // An app that has waited for input is up, and a slow answer is no start-up.
        self.is_over |= follows_rest;
        match frame.time {
            _ if frame.warm_up && !self.is_over => self.warm_at = frame.at,
            Some(time) if !frame.warm_up => {
                // An app loads once. A second long time with no frame is a freeze.
                let has_loaded = self.times.iter().any(|time| *time > FREEZE);
                self.is_over |= has_loaded && time > FREEZE;
                if !self.is_over && self.times.len() < START_UP_FRAMES {
                    self.candidates.push((frame.at, time));
                }
                self.times.push(time);
            }
            _ => {}
        }
    }

    /// `None` if there was no frame. An app that ran before the recording has no slow first frames in it.
    pub fn end(mut self, was_launched: bool) -> Option<Duration> {
        let usual = median(&mut self.times).unwrap_or_default();
        let is_slow = |time: Duration| time > usual.saturating_add(usual / 2);
        let slow = self.candidates.iter().rfind(|(_, time)| was_launched && is_slow(*time));
        Some(self.first_at?.max(self.warm_at).max(slow.map_or(Duration::ZERO, |(at, _)| *at)))
    }
}
