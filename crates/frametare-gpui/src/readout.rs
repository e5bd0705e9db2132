//! The HUD's figures as plain data.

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
