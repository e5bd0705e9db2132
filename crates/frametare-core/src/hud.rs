//! The HUD's logic: its histories, its attribution of late frames, and the tare.
//!
//! It is here, and not in `frametare-gpui`, so that its tests need no GPUI.

mod attribution;
mod grade;
mod history;
mod resources;
mod slowness;
mod tare;

pub use attribution::{Activity, Attribution, Finding, LiveBreakdown, STALL_THRESHOLD};
pub use grade::Grade;
pub use history::{FrameFigures, FrameHistory, UNKNOWN_DISPLAY_BUDGET};
pub use resources::{ResourceMeans, ResourceSample, Resources};
pub use slowness::{SlownessFigures, SlownessHistory};
pub use tare::{AppDraw, Draw, Presenter, Tare, WARM_UP_FRAMES};
