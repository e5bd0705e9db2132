//! The HUD's figures as plain data.

use std::time::Duration;

use frametare_core::{Cause, Finding, LiveBreakdown, Stall, short_name, stats::millis};
use serde::Serialize;

/// Which rate the HUD shows in large type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Headline {
    /// [`Readout::max_fps`].
    #[default]
    MaxFps,
    /// [`Readout::fps`].
    Fps,
}

/// Every figure of one monitor, unrounded. `None` means that there is nothing to tell it from.
///
/// The frames are those that the app asked for, after the first 8, each less the HUD's time in it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Readout {
    /// MAX FPS: 1 / `frame_ms`, capped by `refresh_hz` where that is known. 0 with no frames.
    pub max_fps: f64,
    /// FPS: presents in the last second, as (n − 1) / span. 0 with fewer than two.
    pub fps: f64,
    /// INTERVAL: the mean time between those presents.
    pub interval_ms: Option<f64>,
    /// FRAME: the mean draw of the kept frames.
    pub frame_ms: Option<f64>,
    /// P95: the kept draw of rank ceil(0.95 n).
    pub p95_ms: Option<f64>,
    /// DROP: the share of kept frames over budget.
    pub drop_percent: Option<f64>,
    /// INV: the mean number of the app's invalidations in a kept frame.
    pub invalidations: Option<f64>,
    /// CPU: this process over the last 3 s. 100 is one core.
    pub cpu_percent: Option<f64>,
    /// MEM: the memory that this process answers for, over the last 3 s.
    pub memory_bytes: Option<u64>,
    /// GPU: this process's busiest engine over the last 3 s, 0 to 100.
    pub gpu_percent: Option<f64>,
    /// GPU MEM: the bytes in the ledger that the monitor was given.
    pub gpu_memory_bytes: Option<u64>,
    /// The number of objects in it.
    pub gpu_objects: Option<u64>,
    /// The line that names a cause: what lost most time in the last 2 s, if anything was late or stalled.
    pub cause: Option<String>,
    /// LATE: the share of kept frames that reached the screen late.
    pub late_percent: Option<f64>,
    /// The mean of each part of a kept frame.
    pub phases: Option<PhaseTimes>,
    /// INPUT TO SCREEN: the mean time from an input to the end of the present that answered it.
    pub input_to_present_ms: Option<f64>,
    /// The three types of view that took longest in any kept frame.
    pub slowest_views: Vec<ViewReadout>,
    /// The last eight stalls, the latest first.
    pub stalls: Vec<StallReadout>,
    /// The frame that the pointer is on.
    pub pointed_frame: Option<FrameReadout>,
    /// Whether the details are open.
    pub details: bool,
    /// The HUD's own mean time in a kept frame. It has been taken off the figures above.
    pub tare_ms: Option<f64>,
    /// The budget that frames are held to.
    pub budget_ms: f64,
    /// The refresh rate of the window's display, where the platform reports it.
    pub refresh_hz: Option<f64>,
    /// How many frames have counted so far.
    pub frames: u64,
    /// How many of them are kept.
    pub kept_frames: usize,
    /// How many frames only the HUD asked for. They are in no other figure.
    pub hud_frames: u64,
    /// How many entries GPUI's journal overwrote before they were read. Some may have been frames.
    pub lost_entries: u64,
    /// Whether the app drew nothing in the last second.
    pub idle: bool,
    /// Whether the HUD is in the window's current frame. It measures only while it is.
    pub shown: bool,
    /// Whether it is folded to a tag.
    pub folded: bool,
    /// Which rate is its headline.
    pub headline: Headline,
}

/// The parts of a frame, less the HUD's time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PhaseTimes {
    /// Rendering views into elements, and asking for their layout.
    pub layout_ms: f64,
    /// Working the layout out, and placing the elements.
    pub prepaint_ms: f64,
    /// Filling the scene.
    pub paint_ms: f64,
    /// Handing it to the display.
    pub present_ms: f64,
}

/// The views of one type in one frame.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ViewReadout {
    /// The type, without its modules.
    pub name: &'static str,
    /// Their time, less that of the views within them.
    pub own_ms: f64,
}

/// A task, an action or an input handler that held the main thread.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct StallReadout {
    /// Such as `task: src/sync.rs:88`.
    pub source: String,
    /// For how long, less the draws and presents within it.
    pub length_ms: f64,
}

/// Where one frame's time went.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FrameReadout {
    /// From when it was due until it was presented.
    pub total_ms: f64,
    /// How much of that the main thread spent on something else.
    pub waited_ms: f64,
    /// The rest.
    #[serde(flatten)]
    pub phases: PhaseTimes,
    /// Its four slowest types of view. GPUI times only those over 0.5 ms.
    pub views: Vec<ViewReadout>,
    /// The app's invalidations that were merged into it.
    pub invalidations: u64,
    /// From the first input that it answered.
    pub input_to_present_ms: Option<f64>,
    /// Why it was late, if it was.
    pub cause: Option<String>,
}

/// A late frame or a stall. `Display` gives a line for a log.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SlowFrame {
    /// In a few words, such as `draw: TableView`.
    pub cause: String,
    /// By how much the frame was late, or how long the stall was.
    pub lost_ms: f64,
    /// `None` for a stall.
    pub frame: Option<FrameReadout>,
}

impl PhaseTimes {
    pub(crate) fn of(times: [Duration; 4]) -> Self {
        let [layout_ms, prepaint_ms, paint_ms, present_ms] = times.map(millis);
        Self { layout_ms, prepaint_ms, paint_ms, present_ms }
    }
}

impl ViewReadout {
    pub(crate) fn of((name, own): (&'static str, Duration)) -> Self {
        Self { name: short_name(name), own_ms: millis(own) }
    }
}

impl StallReadout {
    pub(crate) fn of(stall: &Stall<Cause>) -> Self {
        Self { source: stall.source.to_string(), length_ms: millis(stall.length) }
    }
}

impl FrameReadout {
    pub(crate) fn of(frame: &LiveBreakdown) -> Self {
        let [layout, prepaint, paint] = frame.phases;
        Self {
            total_ms: millis(frame.total()),
            waited_ms: millis(frame.waited),
            phases: PhaseTimes::of([layout, prepaint, paint, frame.present]),
            views: frame
                .views
                .iter()
                .flatten()
                .map(|view| ViewReadout::of((view.name, view.own)))
                .collect(),
            invalidations: frame.invalidations,
            input_to_present_ms: frame.input_to_present.map(millis),
            cause: frame.late.map(|(_, cause)| cause.to_string()),
        }
    }
}

impl SlowFrame {
    pub(crate) fn of(finding: &Finding) -> Option<Self> {
        let ((lost, cause), frame) = match finding {
            Finding::Frame { breakdown, .. } => {
                (breakdown.late?, Some(FrameReadout::of(breakdown)))
            }
            Finding::Stall(stall) => ((stall.length, stall.source), None),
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
