//! What a recording says: a summary, an HTML report, and exports for other tools.
//!
//! ```
//! use frametare_report::{Span, Summary};
//!
//! fn after_start_up(recording: frametare_core::Recording) -> Result<String, frametare_report::SpanError> {
//!     let summary = Summary::of(&recording, &Span::between(&recording, Some("5s"), None)?);
//!     println!("{summary}");
//!     Ok(frametare_report::report(&[("run".into(), recording)])) // One HTML page.
//! }
//! ```

pub mod export;
pub mod format;
mod html;
mod memory;
mod qualification;
mod slowness;
mod span;
mod summary;
mod tables;
mod text;

pub use html::{Bar, Section, report, report_with};
pub use memory::{GrowthSummary, KindSummary, LeakSummary, MemorySummary};
pub use qualification::{FieldRange, Qualification};
pub use slowness::{CauseSummary, StallSummary};
pub use span::{Span, SpanError};
pub use summary::{MarkerSummary, MetricSummary, StreamSummary, Summary, warnings};
pub use tables::Table;
