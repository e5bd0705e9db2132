//! The records and the arithmetic behind every frametare figure.
//!
//! There is no I/O, thread or clock in this crate. A point in time is an argument: a
//! [`Duration`](std::time::Duration) since an origin that the caller chooses and keeps.
//!
//! ```
//! use std::time::Duration;
//!
//! use frametare_core::{Entry, Missing, Pipeline, PublishInterval, Record, Sample, metric};
//!
//! let (mut pipeline, mut slots) = (Pipeline::new(PublishInterval::default()), Vec::new());
//! let keep = &mut |entry| {
//!     if let Entry::Published(_, published) = entry {
//!         slots.push(published.value);
//!     }
//! };
//! let sample = Sample::polled(Duration::from_millis(400), 1, 0, 12.5);
//! pipeline.push(Record::Sample(metric::PROCESS_CPU.into(), sample), keep);
//! pipeline.advance(Duration::from_secs(2), keep);
//! assert_eq!(slots, [Ok(12.5), Err(Missing::NoSample)]); // A value is never repeated.
//! ```

mod attribution;
mod cause;
mod census;
mod census_picker;
mod frame_stats;
mod grade;
mod history;
mod interval;
pub mod metric;
mod metric_stats;
mod named;
mod pipeline;
mod publisher;
mod raw;
mod record;
mod recording;
mod resources;
mod slowness;
pub mod stats;
mod tare;

pub use attribution::{Activity, Attribution, Finding, LiveBreakdown, STALL_THRESHOLD};
pub use cause::{Breakdown, Cause, Phase, STAGES, Stall, StallWatch, ViewTime, short_name};
pub use census::{
    Census, Group, Grown, MAX_CENSUS_GROUPS, MAX_CENSUS_LABELS, OTHER_LABELS, Occasion,
};
pub use frame_stats::FrameStats;
pub use grade::Grade;
pub use history::{FrameFigures, FrameHistory, UNKNOWN_DISPLAY_BUDGET};
pub use interval::{PublishInterval, SourceInterval};
pub use metric::{Metric, Scope, Unit};
pub use metric_stats::MetricStats;
pub use pipeline::{Entry, MAX_METRICS, MAX_STREAMS, Pipeline};
pub use publisher::{Missing, Published};
pub use raw::{Policy, RawEvent, RawStats};
pub use record::{Dropped, Frame, Marker, Note, Record, Sample, Stream, Timing};
pub use recording::{Frames, Info, Origin, Recording, Series, State};
pub use resources::{ResourceMeans, ResourceSample, Resources};
pub use slowness::{SlownessFigures, SlownessHistory};
pub use tare::{AppDraw, Draw, Presenter, Tare, WARM_UP_FRAMES};
