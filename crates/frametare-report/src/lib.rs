//! What a recording says: a summary, an HTML report, and exports for other tools.
//!
//! All of them read one row at a time, from a recording or a log of any length.
//!
//! ```
//! use frametare_core::RowReader;
//! use frametare_report::{Analysis, AnalysisError, Bounds, Report, RunOptions};
//!
//! fn after_start_up(recording: &mut dyn RowReader) -> Result<String, AnalysisError> {
//!     println!("{}", Analysis::read(recording, &Bounds::between(Some("5s"), None))?.summary);
//!     let mut report = Report::default();
//!     report.add("run", recording, &RunOptions::default())?;
//!     Ok(report.to_html(&[])) // One page.
//! }
//! ```

mod analysis;
mod blocks;
mod costs;
mod culprit;
mod device;
mod dimension;
pub mod export;
pub mod figures;
mod findings;
pub mod format;
mod html;
mod key_figures;
mod live;
mod memory;
mod metric_gaps;
mod no_frames;
mod qualification;
mod sample_stats;
mod shared_details;
mod span;
mod stalls;
mod steps;
mod stream;
mod summary;
mod table;
mod tables;
mod text;
mod warning;
mod worst;

pub use analysis::{Analysis, AnalysisError};
pub use blocks::blocks_of_streams;
pub use costs::{Costs, FrameSpan, FunctionSummary, ZoneSummary, read_costs};
pub use device::ThermalSummary;
pub use dimension::Dimension;
pub use findings::Finding;
pub use html::{Bar, Report, RunOptions, Section, Tone, Trend, is_report, trend_page};
pub use live::{LastHitch, LiveFigures, LiveFrames};
pub use memory::MemorySummary;
pub use qualification::{FieldRange, Qualification};
pub use span::{Bounds, Span, SpanError};
pub use stalls::{CauseSummary, StallSummary};
pub use steps::StepSummary;
pub use stream::{LatencySummary, Limit, StreamSummary};
pub use summary::{MetricSummary, Summary};
pub use table::Table;
pub use warning::warnings;
