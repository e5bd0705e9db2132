//! The data model and its arithmetic, through the public API.

mod causes;
mod census;
mod distribution;
mod losses;
mod metric_stats;
mod pipeline;
mod publisher;
mod rates;
mod support;
