//! The frame rate of a stream whose frame time is a latency, so that its frames overlap or leave room between them.

use std::time::Duration;

use frametare_core::{Distribution, Frame, Timing, timeline::rest_before};

#[derive(Default)]
pub(super) struct Pacing {
    previous: Option<Frame>,
    /// The times between the starts of frames.
    pub intervals: Distribution,
    /// The time that the frames span, without idle time.
    pub drawing_time: Duration,
}

impl Pacing {
    pub fn push(&mut self, frame: &Frame) {
        let mut added = frame.time.unwrap_or_default();
        if let Some(previous) = self.previous.replace(*frame)
            && let Some(interval) = interval_between_starts(&previous, frame)
        {
            self.intervals.push(interval);
            added = frame.at.saturating_sub(previous.at);
        }
        self.drawing_time = self.drawing_time.saturating_add(added);
    }
}

/// `None` if the window was idle between the two frames.
fn interval_between_starts(previous: &Frame, frame: &Frame) -> Option<Duration> {
    let start = |frame: &Frame| frame.at.checked_sub(frame.time?);
    let has_rested = rest_before(previous.at, frame, Timing::FromIntendedVsync).is_some();
    start(frame).filter(|_| !has_rested)?.checked_sub(start(previous)?)
}
