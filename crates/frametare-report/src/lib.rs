//! What a recording says: a summary, an HTML report, and exports for other tools.

pub mod export;
pub mod format;
mod html;
mod span;
mod summary;
mod tables;
mod text;

pub use html::report;
pub use span::{Span, SpanError};
pub use summary::{MarkerSummary, MetricSummary, StreamSummary, Summary, warnings};
