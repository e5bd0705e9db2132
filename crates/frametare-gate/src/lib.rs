//! Turns recordings into verdicts: rules on one, a comparison of two sides, and several rounds.
//!
//! ```no_run
//! use frametare_gate::{Gate, Scope, check};
//!
//! let recording = frametare_store::read("run.tare".as_ref())?;
//! let gate = Gate::of_rules("smooth", &["frames.p95_ms <= 16.7".into()], Scope::default());
//! let check = check(&[gate], &recording, None)?;
//! assert!(check.passed, "{check}");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod accept;
mod check;
mod compare;
mod document;
mod figure;
mod gate;
mod rule;

pub use check::{Check, Outcome, Shown, check};
pub use compare::{Change, Comparison, Direction, Run, compare};
pub use document::UsageError;
pub use gate::{Gate, PRESETS, Scope};
