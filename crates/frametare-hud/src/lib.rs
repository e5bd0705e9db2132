//! The logic of a performance HUD, with no toolkit or graphics API. `frametare-gpui` feeds it and
//! draws its figures. The overlay shares its chart, colours and text.
//!
//! | Type | Takes | Gives |
//! | --- | --- | --- |
//! | [`Tare`] | A window's draws, and the HUD's own requests and time | The app's part of each draw |
//! | [`FrameHistory`] | The app's draws and presents | FPS, the mean and P95 of draws, and the chart's bars |
//! | [`Attribution`] | What the main thread did | Late frames and stalls, each with its cause |
//! | [`SlownessHistory`] | Those frames and stalls | The cause to show, and the details |
//! | [`ResourceMeans`] | Samples of CPU, memory and GPU | Their means, without the load of the HUD's own frames |
//!
//! There is no I/O, thread or clock in this crate. A point in time is an argument: a
//! [`Duration`](std::time::Duration) since an origin that the caller chooses and keeps.
//!
//! ```
//! use std::time::Duration;
//!
//! use frametare_hud::{Draw, Tare};
//!
//! let (ms, mut tare) = (Duration::from_millis, Tare::default());
//! tare.charge(ms(8), ms(1)); // At 8 ms, the HUD spent 1 ms in this draw.
//! let draw = tare.weigh(Draw { start: ms(0), end: ms(10), invalidations: 1 });
//! assert_eq!(draw.map(|draw| draw.net), Some(ms(9)));
//! ```

mod activity;
mod attribution;
mod chart;
mod grade;
mod history;
pub mod palette;
mod resources;
mod slowness;
mod spans;
mod tare;
pub mod text;
mod views;

pub use activity::{Activity, Finding, LiveBreakdown, LiveCause, LiveStall};
pub use attribution::{Attribution, STALL_THRESHOLD};
pub use chart::{Bar, Chart};
pub use grade::Grade;
pub use history::{FrameFigures, FrameHistory};
pub use resources::{ResourceMeans, ResourceSample};
pub use slowness::{SlownessFigures, SlownessHistory};
pub use tare::{AppDraw, Draw, Presenter, Tare, WARM_UP_FRAMES};
