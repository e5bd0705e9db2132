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
    /// `exact_interval` is by the device's clock alone. The times of frames move as that is matched to the recording's.
    pub fn push(&mut self, frame: &Frame, exact_interval: Option<Duration>) {
        let mut added = frame.time.unwrap_or_default();
        if let Some(previous) = self.previous.replace(*frame)
            && let Some(interval) = interval_between_starts(&previous, frame, exact_interval)
        {
            self.intervals.push(interval);
            added = frame.at.saturating_sub(previous.at);
        }
        self.drawing_time = self.drawing_time.saturating_add(added);
    }
}

/// `None` if the window was idle between the two frames.
fn interval_between_starts(
    previous: &Frame,
    frame: &Frame,
    exact: Option<Duration>,
) -> Option<Duration> {
    let start = |frame: &Frame| frame.began(Timing::FromIntendedVsync);
    let has_rested = rest_before(previous.at, frame, Timing::FromIntendedVsync).is_some();
    exact.or_else(|| start(frame)?.checked_sub(start(previous)?)).filter(|_| !has_rested)
}
