//! The data model of frametare, and the arithmetic behind every figure.
//!
//! A source delivers [`Event`]s, a [`Pipeline`] turns them into [`Row`]s, and a [`RowReader`] gives
//! the rows of a recording or a log back one at a time. [`catalogue`] names frametare's own metrics.
//!
//! There is no I/O, thread or clock in this crate. A point in time is an argument: a
//! [`Duration`](std::time::Duration) since an origin that the caller chooses and keeps.
//!
//! ```
//! use std::time::Duration;
//!
//! use frametare_core::{Event, Missing, Pipeline, PublishInterval, Row, Sample, catalogue};
//!
//! let (mut pipeline, mut slots) = (Pipeline::new(PublishInterval::default()), Vec::new());
//! let keep = &mut |row| {
//!     if let Row::Published(_, published) = row {
//!         slots.push(published.value);
//!     }
//! };
//! let sample = Sample::polled(Duration::from_millis(400), 1, 0, 12.5);
//! pipeline.push(Event::Sample(catalogue::PROCESS_CPU.into(), sample), keep);
//! pipeline.close_slots(Duration::from_secs(2), keep);
//! assert_eq!(slots, [Ok(12.5), Err(Missing::NoSample)]); // A value is never repeated.
//! ```

mod app_end;
mod arrivals;
mod breakdown;
mod bursts;
pub mod catalogue;
mod cause;
mod census;
mod census_picker;
pub mod command_line;
mod derivation;
pub mod device;
mod distribution;
mod ending;
mod event;
pub mod format;
pub mod frame_field;
mod frame_parts;
mod hitch_cause;
mod hitches;
mod info;
mod interval;
mod late_value;
mod ledger_names;
pub mod log_details;
mod loss;
mod loss_merger;
mod memory_rows;
mod metric;
mod metric_stats;
mod named;
pub mod no_frames;
mod note;
mod outline;
mod pipeline;
mod process_end;
mod profile;
mod publisher;
mod raw;
mod record;
mod row;
mod row_reader;
mod slow_stretches;
mod stack;
pub mod stats;
mod thread;
mod thread_rows;
pub mod timeline;
mod watched;
mod zone;
mod zone_frames;

pub use app_end::AppEnd;
pub use breakdown::{Breakdown, Phase, Stall, StallWatch, ViewTime};
pub use bursts::{BurstFinder, JudgedFrame, TimedFrame};
pub use cause::{Cause, STAGES, short_name};
pub use census::{
    Census, GroupGrowth, MAX_CENSUS_GROUPS, MAX_CENSUS_LABELS, OTHER_LABELS, ObjectGroup, Occasion,
};
pub use derivation::{DerivationCheck, Mismatch};
pub use distribution::{Distribution, SortedTimes};
pub use ending::{EndCause, Ending};
pub use event::Event;
pub use frame_field::FrameField;
pub use frame_parts::{FrameParts, Latency, LogPlace, PartPicker, TimeSplit};
pub use hitches::{Hitch, HitchCandidates, HitchFinder};
pub use info::{Info, Origin, State};
pub use interval::{PublishInterval, SourceInterval};
pub use late_value::{LateValue, MAX_LATE_FRAMES};
pub use ledger_names::{LedgerPart, Measure};
pub use loss::{Loss, RecordKinds};
pub use memory_rows::MemoryRows;
pub use metric::{Metric, Owner, PublishRule, Sampling, Scope, Unit};
pub use metric_stats::{MetricAccumulator, MetricStats};
pub use note::{Note, NoteKind};
pub use outline::Outline;
pub use pipeline::{MAX_FRAME_FIELDS, MAX_METRICS, MAX_STREAMS, Pipeline};
pub use process_end::{Exit, ProcessEnd};
pub use profile::{Call, MAX_CALLS, ProfileSample, ThreadSample};
pub use publisher::{Missing, Published};
pub use raw::{Policy, RawAccumulator, RawEvent, RawStats};
pub use record::{
    Frame, IdleEvidence, Marker, Resources, Rest, Sample, Stream, Timing, UNKNOWN_DISPLAY_BUDGET,
};
pub use row::{Row, UntilError};
pub use row_reader::{RowReader, ScanError, Visitor, Wanted};
pub use slow_stretches::SlowStretch;
pub use stack::{MAX_STACK_DEPTH, MAX_STACK_SAMPLES, SampleRole, StackFrame, StackSample};
pub use thread::{AppThread, MAX_THREADS, thread_name};
pub use watched::{MAX_WATCH_SILENCE, WatchTracker, WatchedSpan};
pub use zone::{FrameZones, MAX_ZONE_SPANS, MAX_ZONES, ZoneRuns, ZoneSpan, ZoneTotal};
