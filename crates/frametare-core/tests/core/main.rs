//! The arithmetic, through the public API.

mod attribution;
mod census;
mod distribution;
mod history;
mod pipeline;
mod publisher;
mod rates;
mod resources;
mod summary_stats;
mod tare;
