//! The data model of frametare, and the arithmetic behind every figure.
//!
//! A source delivers [`Event`]s, a [`Pipeline`] turns them into [`Row`]s, and a [`RowReader`] gives
//! the rows of a recording or a log back one at a time. [`hud`] and [`device`] are apart from the model.
//!
//! There is no I/O, thread or clock in this crate. A point in time is an argument: a
//! [`Duration`](std::time::Duration) since an origin that the caller chooses and keeps.
//!
//! ```
//! use std::time::Duration;
//!
//! use frametare_core::{Event, Missing, Pipeline, PublishInterval, Row, Sample, metric};
//!
//! let (mut pipeline, mut slots) = (Pipeline::new(PublishInterval::default()), Vec::new());
//! let keep = &mut |row| {
//!     if let Row::Published(_, published) = row {
//!         slots.push(published.value);
//!     }
//! };
//! let sample = Sample::polled(Duration::from_millis(400), 1, 0, 12.5);
//! pipeline.push_event(Event::Sample(metric::PROCESS_CPU.into(), sample), keep);
//! pipeline.close_slots(Duration::from_secs(2), keep);
//! assert_eq!(slots, [Ok(12.5), Err(Missing::NoSample)]); // A value is never repeated.
//! ```

mod arrivals;
mod cause;
mod census;
mod census_picker;
mod compat;
mod derivation;
pub mod device;
mod distribution;
mod event;
mod facts;
pub mod format;
pub mod frame_field;
mod frame_stats;
mod hitch_cause;
mod hitches;
pub mod hud;
mod info;
mod interval;
mod ledger_names;
pub mod log_details;
pub mod metric;
mod metric_stats;
mod named;
mod outline;
mod pipeline;
mod publisher;
mod raw;
mod record;
mod row;
mod row_reader;
mod stack;
pub mod stats;
mod watched;

pub use cause::{Breakdown, Cause, Phase, STAGES, Stall, StallWatch, ViewTime, short_name};
pub use census::{
    Census, Group, Grown, MAX_CENSUS_GROUPS, MAX_CENSUS_LABELS, OTHER_LABELS, Occasion,
};
pub use compat::{Entry, Frames, Record, Recording, RecordingRows, Series, upgrade};
pub use derivation::{DerivationCheck, Mismatch};
pub use distribution::{Distribution, SortedTimes};
pub use event::Event;
pub use facts::{
    EndCause, Ending, LedgerPart, LossFacts, Measure, MetricFacts, NoteFacts, NoteKind, Owner,
    PublishRule, RecordKinds, Sampling, StreamFacts,
};
pub use frame_field::FrameField;
pub use frame_stats::{FrameAccumulator, FrameStats, StreamFigures};
pub use hitch_cause::{FrameParts, HitchCause, PartPicker};
pub use hitches::{Hitch, HitchFinder, Hitches, MAX_WORST_FRAMES};
#[doc(no_inline)]
pub use hud::*;
pub use info::{Info, Origin, State};
pub use interval::{PublishInterval, SourceInterval};
pub use metric::{Metric, Scope, Unit};
pub use metric_stats::{MetricAccumulator, MetricStats};
pub use outline::{MetricOutline, Outline, StreamOutline};
pub use pipeline::{MAX_FRAME_FIELDS, MAX_METRICS, MAX_STREAMS, Pipeline};
pub use publisher::{Missing, Published};
pub use raw::{Policy, RawAccumulator, RawEvent, RawStats};
pub use record::{Dropped, Frame, Marker, Note, Sample, Stream, Timing};
pub use row::{Row, UntilError};
pub use row_reader::{RowReader, ScanError, Visitor, Wanted};
pub use stack::{MAX_STACK_DEPTH, MAX_STACK_SAMPLES, StackFrame, StackSample};
pub use watched::{MAX_WATCH_SILENCE, WatchedSpan};
