//! The figures of one stream of frames.

mod accumulator;
mod gap;
mod hitches;
mod jank;
mod latencies;
mod limit;
mod pacing;
mod screen;
mod share;
mod smoothness;

use std::{collections::BTreeMap, ops::RangeInclusive, sync::Arc, time::Duration};

use frametare_core::{
    Frame, PartPicker, SlowStretch, SortedTimes, Stream, Timing, Unit, timeline::Timeline,
};
use serde::Serialize;

use self::screen::HeldFrame;
pub(crate) use self::{
    accumulator::{NEIGHBOUR_FRAMES, StreamAccumulator},
    hitches::Hitches,
    limit::Holdback,
};
pub use self::{latencies::LatencySummary, limit::Limit};

/// The figures of one stream of frames. One that cannot be known is `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StreamSummary {
    /// Its name.
    #[serde(rename = "stream")]
    pub name: String,
    /// What its frame time is.
    pub frame_time: Timing,
    /// The time that a frame may take, where the source knows it.
    pub budget_ms: Option<f64>,
    /// The share of its frames that reached the screen late, where the source can tell.
    pub late_pct: Option<f64>,
    /// The longest time with no frame, from its first until the end of the span. Idle time and a shutdown do not count.
    pub max_gap_s: Option<f64>,
    /// The time until its first frame, or until the last of its slow first ones.
    pub startup_s: f64,
    /// The time in which the app waited for input. `None` if the source cannot see that.
    pub idle_s: Option<f64>,
    /// The time in freezes. `None` if it has none but may have, in a gap of unknown kind.
    pub frozen_s: Option<f64>,
    /// The time in gaps of unknown kind.
    pub unknown_s: f64,
    /// When its first frame in the span came, from the start of the recording.
    pub first_s: Option<f64>,
    /// How many frames took over twice the median of the 31 around them, and at least 8 ms more.
    pub hitches: Option<u64>,
    /// The time by which hitches pass those medians, for each second of the span.
    pub hitch_ms_per_s: Option<f64>,
    /// 1000 / the mean of the slowest 0.1% of frame times, their number rounded up.
    pub low01_fps: Option<f64>,
    /// The 99.9th percentile of the frame times.
    pub p999_ms: Option<f64>,
    /// How many hitches each cause made, by its name. Those with no known cause are left out.
    pub(crate) hitch_causes: BTreeMap<String, u64>,
    /// The presenting thread's mean time running in a frame, outside the calls that wait for the GPU.
    pub cpu_mean_ms: Option<f64>,
    /// Its mean time in the calls that wait for the GPU or the display.
    pub gpu_wait_mean_ms: Option<f64>,
    /// Its mean time in other waits.
    pub blocked_mean_ms: Option<f64>,
    /// Its mean time ready to run, with no core.
    pub core_wait_mean_ms: Option<f64>,
    /// Its mean time drawing the overlay. That is in none of the other parts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overlay_mean_ms: Option<f64>,
    /// What holds the usual frame back.
    pub limited_by: Option<Limit>,
    #[serde(skip)]
    pub(crate) holdback: Option<Holdback>,
    /// The GPU's mean busy time in a frame, where the source has it.
    pub gpu_mean_ms: Option<f64>,
    /// The share of frames in which the GPU was busy for 90% of the frame time or more.
    pub gpu_bound_pct: Option<f64>,
    /// How long after the present call the GPU finished a frame, on average.
    pub gpu_after_present_mean_ms: Option<f64>,
    /// The times to the display, and from input.
    #[serde(flatten)]
    pub latency: LatencySummary,
    /// The median time on screen, generated frames included.
    pub displayed_p50_ms: Option<f64>,
    /// The 95th percentile of the times on screen, generated frames included.
    pub displayed_p95_ms: Option<f64>,
    /// How many frames came from frame generation. They are in no other figure but those two.
    pub generated: Option<u64>,
    /// How many presents came in bursts. Hitches, janks and the lows go by those frames' times on screen.
    pub in_bursts: Option<u64>,
    /// How many frames a browser dropped while something moved.
    pub dropped_frames: Option<u64>,
    /// How many frames overlapped one of the recorder's polls on the app's main thread.
    pub polled: Option<u64>,
    /// How many of those the poll made slow.
    #[serde(skip)]
    pub(crate) held_up: u64,
    /// Whether it is known to be drawn by a software renderer.
    pub software_rendering: bool,
    /// The frames, less those of the warm-up.
    pub count: u64,
    /// Frames over time, never a mean of rates: 1000 / `mean_ms`, unless frame time is a latency.
    pub fps: Option<f64>,
    /// The mean frame time.
    pub mean_ms: Option<f64>,
    /// The median, by nearest rank like every percentile.
    pub p50_ms: Option<f64>,
    /// The 95th percentile.
    pub p95_ms: Option<f64>,
    /// The 99th percentile.
    pub p99_ms: Option<f64>,
    /// The longest frame time.
    pub max_ms: Option<f64>,
    /// 1000 / the mean of the slowest 1% of frame times, their number rounded up.
    pub low1_fps: Option<f64>,
    /// Frames longer than both 83.3 ms and twice the mean of the three before.
    pub jank: Option<u64>,
    /// The janks that are longer than 125 ms.
    pub big_jank: Option<u64>,
    /// The time in janks, as a share of the time in which the stream was drawing.
    pub stutter_pct: Option<f64>,
    /// The mean CPU time in the app's draw.
    pub draw_mean_ms: Option<f64>,
    /// The 95th percentile of the CPU time in the app's draw.
    pub draw_p95_ms: Option<f64>,
    /// The warm-up frames, which are in no other figure.
    pub warm_up: u64,
    /// The frames that were presented and never shown. They are in the other figures.
    pub not_displayed: Option<u64>,
    /// The further values that its frames have, by their field's key.
    pub(crate) values: BTreeMap<String, ValueSummary>,
    /// The stream itself.
    #[serde(skip)]
    pub stream: Arc<Stream>,
    /// Its number in the recording.
    #[serde(skip)]
    pub number: usize,
    /// When its first and its last frame in the span came, without the warm-up.
    #[serde(skip)]
    pub active: Option<RangeInclusive<Duration>>,
    /// When its first frame came, in the span or not.
    #[serde(skip)]
    pub first_ever: Option<Duration>,
    /// What it was doing at each moment of the whole recording.
    #[serde(skip)]
    pub timeline: Arc<Timeline>,
    /// The times between the starts of frames, where frame time is a latency.
    #[serde(skip)]
    pub(crate) vsync_intervals: Option<SortedTimes>,
    /// The frame times, with times on screen in the place of those in bursts. `None` if there are no bursts.
    #[serde(skip)]
    pub(crate) seen_times: Option<SortedTimes>,
    #[serde(skip)]
    pub(crate) hitch_details: Hitches,
    /// The longest first.
    #[serde(skip)]
    pub(crate) slow_stretches: Vec<SlowStretch>,
    #[serde(skip)]
    pub(crate) held_frame: Option<HeldFrame>,
}

/// The figures of one field of a stream's frames, without the warm-up.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct ValueSummary {
    /// The field's title.
    #[serde(skip)]
    pub title: String,
    pub unit: Unit,
    /// How many frames have a value.
    pub count: u64,
    pub mean: f64,
    pub max: f64,
}

impl StreamSummary {
    /// Whether it has enough frames to judge. A hitch is set against the 31 around it.
    pub fn has_animated(&self) -> bool {
        self.count >= 31
    }

    /// The figures of a few frames, which are in the order of presenting. The span runs from the first to the last.
    pub fn from_frames(stream: &Arc<Stream>, frames: &[Frame]) -> Self {
        let presents = || frames.iter().map(|frame| frame.at);
        let span = presents().min().unwrap_or_default()..=presents().max().unwrap_or_default();
        let mut accumulator = StreamAccumulator::new(stream.timing, &span);
        for frame in frames {
            accumulator.push_frame(frame, &[], &PartPicker::default());
        }
        accumulator.finish(0, stream, Arc::default(), &[], &span).0
    }
}
