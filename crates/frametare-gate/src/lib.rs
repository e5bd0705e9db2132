//! Turns recordings into verdicts: rules on one, a comparison of two sides, and several rounds.

pub mod accept;
mod check;
mod compare;
mod document;
mod figure;
mod gate;
mod rule;

pub use check::{Check, Outcome, Shown, check, passed_on};
pub use compare::{Change, Comparison, Direction, Run, compare};
pub use document::UsageError;
pub use gate::{Gate, PRESETS, Scope};
