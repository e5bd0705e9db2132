//! The arithmetic behind every frametare figure.
//!
//! There is no I/O, thread or clock in this crate. A point in time is an argument: a
//! [`Duration`](std::time::Duration) since an origin that the caller chooses and keeps.

mod grade;
mod history;
mod resources;
pub mod stats;
mod tare;

pub use grade::Grade;
pub use history::{FrameFigures, FrameHistory, UNKNOWN_DISPLAY_BUDGET};
pub use resources::{ResourceMeans, ResourceSample, Resources};
pub use tare::{AppDraw, Draw, Presenter, Tare, WARM_UP_FRAMES};
