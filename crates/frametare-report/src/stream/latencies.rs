//! How long a person waited: for a frame to be shown, and for an input to be answered.

use std::time::Duration;

use frametare_core::{Distribution, Latency, stats::millis};
use serde::Serialize;

/// A stream's latencies. One that was not measured is `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LatencySummary {
    /// The median time from the present call to the display.
    pub until_displayed_p50_ms: Option<f64>,
    /// Its 95th percentile.
    pub until_displayed_p95_ms: Option<f64>,
    /// How many frames answered a key press or a click.
    pub inputs: Option<u64>,
    /// The median time from such an input to the present of the first frame that began after it.
    pub input_to_frame_p50_ms: Option<f64>,
    /// Its 95th percentile.
    pub input_to_frame_p95_ms: Option<f64>,
    /// The longest.
    pub input_to_frame_max_ms: Option<f64>,
    /// The median time from such an input to the display.
    pub input_to_display_p50_ms: Option<f64>,
    /// Its 95th percentile.
    pub input_to_display_p95_ms: Option<f64>,
    /// The longest.
    pub input_to_display_max_ms: Option<f64>,
}

/// In the order of [`Latency`].
#[derive(Default)]
pub(super) struct Latencies([Distribution; 3]);

impl Latencies {
    #[inline]
    pub fn push(&mut self, latency: Latency, time: Duration) {
        self.0[latency as usize].push(time);
    }

    pub fn finish(self) -> LatencySummary {
        let all = self.0.map(Distribution::into_sorted);
        let percentile =
            |latency: Latency, percent| all[latency as usize].percentile(percent).map(millis);
        let counts = [Latency::InputToFrame, Latency::InputToDisplay]
            .map(|latency| all[latency as usize].count());
        LatencySummary {
            until_displayed_p50_ms: percentile(Latency::UntilDisplayed, 50),
            until_displayed_p95_ms: percentile(Latency::UntilDisplayed, 95),
            inputs: counts.into_iter().find(|count| *count > 0),
            input_to_frame_p50_ms: percentile(Latency::InputToFrame, 50),
            input_to_frame_p95_ms: percentile(Latency::InputToFrame, 95),
            input_to_frame_max_ms: percentile(Latency::InputToFrame, 100),
            input_to_display_p50_ms: percentile(Latency::InputToDisplay, 50),
            input_to_display_p95_ms: percentile(Latency::InputToDisplay, 95),
            input_to_display_max_ms: percentile(Latency::InputToDisplay, 100),
        }
    }
}
