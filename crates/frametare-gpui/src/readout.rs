//! The HUD's figures as plain data.

use std::time::Duration;

use frametare_core::{short_name, stats::millis};
use frametare_hud::{Finding, LiveBreakdown, LiveStall};
use serde::Serialize;

/// Which rate the HUD shows in large type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Headline {
    /// The rate that the draw times would allow: [`Readout::max_fps`].
    #[default]
    MaxFps,
    /// The rate of presents in the last second: [`Readout::fps`].
    Fps,
}

/// Every figure of one monitor, unrounded. A figure is `None` while there are no frames or samples
/// to compute it from.
///
/// Figures cover the frames that the app requested, after the first 8, with the HUD's own time
/// subtracted. The kept frames are the latest of those, up to the monitor's capacity.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Readout {
    /// MAX FPS: 1 / `frame_ms`, capped by `refresh_hz` where that is known. 0 with no frames.
    pub max_fps: f64,
    /// FPS: presents in the last second, as (n − 1) / span. 0 with fewer than two.
    pub fps: f64,
    /// INTERVAL: the mean time between presents in the last second. `None` with fewer than two.
    pub interval_ms: Option<f64>,
    /// FRAME: the mean draw time of the kept frames.
    pub frame_ms: Option<f64>,
    /// P95: the 95th percentile of the kept draw times, at rank ceil(0.95 n).
    pub p95_ms: Option<f64>,
    /// DROP: the percentage of kept frames whose draw was over budget.
    pub drop_percent: Option<f64>,
    /// INV: the mean number of the app's invalidations in a kept frame.
    pub invalidations: Option<f64>,
    /// CPU: this process's mean load over the last 3 s. 100 is one core. `None` if resources are
    /// not sampled.
    pub cpu_percent: Option<f64>,
    /// MEM: the memory attributed to this process, as a mean of the last 3 s. `None` if resources
    /// are not sampled.
    pub memory_bytes: Option<u64>,
    /// GPU: the load of this process's busiest engine over the last 3 s, 0 to 100. `None` if
    /// resources are not sampled, or the system has no such counter.
    pub gpu_percent: Option<f64>,
    /// GPU MEM: the bytes in the monitor's ledger. `None` without a ledger.
    pub gpu_memory_bytes: Option<u64>,
    /// The number of objects in the monitor's ledger. `None` without a ledger.
    pub gpu_objects: Option<u64>,
    /// The cause that cost the most time in the last 2 s. `None` if no frame was late and nothing
    /// stalled in that time.
    pub cause: Option<String>,
    /// LATE: the percentage of kept frames that reached the screen late.
    pub late_percent: Option<f64>,
    /// The mean time of each phase of the kept frames.
    pub phases: Option<PhaseTimes>,
    /// INPUT TO SCREEN: the mean time from an input to the end of the present that showed its
    /// effect. `None` if no kept frame responded to an input.
    pub input_to_present_ms: Option<f64>,
    /// The three types of view that took longest in any kept frame.
    pub slowest_views: Vec<ViewReadout>,
    /// The last eight stalls, the latest first.
    pub stalls: Vec<StallReadout>,
    /// The frame under the pointer. `None` unless the pointer is on a bar of the chart.
    pub pointed_frame: Option<FrameReadout>,
    /// Whether the details are open.
    pub details: bool,
    /// The HUD's own mean time in a kept frame. It has been subtracted from the figures above.
    pub tare_ms: Option<f64>,
    /// The time that a draw may take.
    pub budget_ms: f64,
    /// The refresh rate of the window's display. `None` if the platform does not report it.
    pub refresh_hz: Option<f64>,
    /// The number of the app's frames measured so far.
    pub frames: u64,
    /// The number of kept frames.
    pub kept_frames: usize,
    /// How many frames only the HUD asked for. They are in no other figure.
    pub hud_frames: u64,
    /// How many entries GPUI's journal overwrote before they were read. Some may have been frames.
    pub lost_entries: u64,
    /// Whether the app neither drew nor animated in the last second.
    pub idle: bool,
    /// Whether the HUD is in the window's current frame. It measures only while it is.
    pub shown: bool,
    /// Whether the HUD is folded to a one-line tag.
    pub folded: bool,
    /// The rate that the HUD shows in large type.
    pub headline: Headline,
}

/// The time in each phase of a frame, with the HUD's own time subtracted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PhaseTimes {
    /// Rendering views into elements, and asking for their layout.
    pub layout_ms: f64,
    /// Computing the layout, and positioning the elements.
    pub prepaint_ms: f64,
    /// Adding the elements' primitives to the scene.
    pub paint_ms: f64,
    /// Handing the frame to the display.
    pub present_ms: f64,
}

/// The time that the views of one type took in one frame.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ViewReadout {
    /// The views' type name, without its module path.
    pub name: &'static str,
    /// The views' self time, which excludes their child views.
    pub own_ms: f64,
}

/// A task, an action or an input handler that blocked the main thread.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct StallReadout {
    /// What blocked the main thread, such as `task: src/sync.rs:88`.
    pub source: String,
    /// How long the main thread was blocked, excluding draws and presents during the stall.
    pub length_ms: f64,
}

/// Where one frame's time went.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FrameReadout {
    /// The time from when the frame was due until it was presented.
    pub total_ms: f64,
    /// The part of `total_ms` that the main thread spent on other work.
    pub waited_ms: f64,
    /// The frame's own time, by phase.
    #[serde(flatten)]
    pub phases: PhaseTimes,
    /// The frame's four slowest types of view. GPUI times only views that take over 0.5 ms.
    pub views: Vec<ViewReadout>,
    /// The number of the app's invalidations that were merged into the frame.
    pub invalidations: u64,
    /// The time from the first input that the frame responded to until its present. `None` if it
    /// responded to no input.
    pub input_to_present_ms: Option<f64>,
    /// Why the frame was late. `None` if it was on time.
    pub cause: Option<String>,
}

/// A late frame or a stall. `Display` gives a line for a log.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SlowFrame {
    /// The cause in a few words, such as `draw: TableView`.
    pub cause: String,
    /// By how much the frame was late, or how long the stall was.
    pub lost_ms: f64,
    /// The late frame's breakdown. `None` for a stall.
    pub frame: Option<FrameReadout>,
}

impl PhaseTimes {
    pub(crate) fn new(times: [Duration; 4]) -> Self {
        let [layout_ms, prepaint_ms, paint_ms, present_ms] = times.map(millis);
        Self { layout_ms, prepaint_ms, paint_ms, present_ms }
    }
}

impl ViewReadout {
    pub(crate) fn new((name, own): (&'static str, Duration)) -> Self {
        Self { name: short_name(name), own_ms: millis(own) }
    }
}

impl StallReadout {
    pub(crate) fn new(stall: &LiveStall) -> Self {
        Self { source: stall.cause.to_string(), length_ms: millis(stall.length) }
    }
}

impl FrameReadout {
    pub(crate) fn new(frame: &LiveBreakdown) -> Self {
        let [layout, prepaint, paint] = frame.phases;
        Self {
            total_ms: millis(frame.total()),
            waited_ms: millis(frame.waited),
            phases: PhaseTimes::new([layout, prepaint, paint, frame.present]),
            views: frame
                .views
                .iter()
                .flatten()
                .map(|view| ViewReadout::new((view.name, view.own)))
                .collect(),
            invalidations: frame.invalidations,
            input_to_present_ms: frame.input_to_present.map(millis),
            cause: frame.late.map(|(_, cause)| cause.to_string()),
        }
    }
}

impl SlowFrame {
    pub(crate) fn from_finding(finding: &Finding) -> Option<Self> {
        let ((lost, cause), frame) = match finding {
            Finding::Frame { breakdown, .. } => {
                (breakdown.late?, Some(FrameReadout::new(breakdown)))
            }
            Finding::Stall(stall) => ((stall.length, stall.cause), None),
        };
        Some(Self { cause: cause.to_string(), lost_ms: millis(lost), frame })
    }
}

impl std::fmt::Display for SlowFrame {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let what = if self.frame.is_some() {
            "a frame was late by"
        } else {
            "the main thread stalled for"
        };
        write!(out, "{what} {:.0} ms ({})", self.lost_ms, self.cause)
    }
}
