//! A performance HUD for GPUI apps that subtracts its own draw time from what it measures.
//!
//! ```
//! use frametare_gpui::fps_monitor;
//! use gpui::{Context, Window, div, prelude::*};
//!
//! struct Editor;
//!
//! impl Render for Editor {
//!     fn render(&mut self, window: &mut Window, cx: &mut Context<Self>) -> impl IntoElement {
//!         div().relative().size_full().child("your app").child(fps_monitor(window, cx))
//!     }
//! }
//! ```
//!
//! A click folds the HUD, and a right click switches its headline between MAX FPS and FPS. The
//! strip at its bottom opens the details, and pointing at the chart shows one frame.
//! [`Readout`] defines every figure. Under `frametare record`, a window that has shown the HUD also
//! sends its frames, and [`record`] does that with no HUD.

mod activity;
mod display;
mod feed;
mod hud;
mod meter;
mod monitor;
mod overlay;
mod pacing;
mod panel;
mod readout;
#[cfg_attr(target_family = "wasm", path = "recording_web.rs")]
mod recording;
mod registry;
#[cfg_attr(target_family = "wasm", path = "sampler_web.rs")]
mod sampler;

pub use monitor::FpsMonitor;
pub use overlay::FpsOverlay;
pub use readout::{
    FrameReadout, Headline, PhaseTimes, Readout, SlowFrame, StallReadout, ViewReadout,
};
pub use recording::record;
pub use registry::fps_monitor;
