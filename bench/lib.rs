//! What the benchmarks share.

pub mod programs;
mod results;

pub use results::Results;
