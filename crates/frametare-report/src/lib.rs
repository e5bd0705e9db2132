//! What a recording says: a summary, an HTML report, and exports for other tools.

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
