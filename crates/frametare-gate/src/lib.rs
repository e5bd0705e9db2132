//! Turns recordings into verdicts: rules on one, a comparison of two sides, and several rounds.
//!
//! ```no_run
//! use frametare_gate::{Gate, Scope, check_rows};
//!
//! let mut recording = frametare_store::RecordingFile::open("run.tare".as_ref())?;
//! let gate = Gate::of_rules("smooth", &["frames.p95_ms <= 16.7".into()], Scope::default());
//! let check = check_rows(&[gate], &mut recording, None)?;
//! assert!(check.passed, "{check}");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod accept;
mod check;
mod compare;
mod compat;
mod document;
mod doubt;
mod edition;
mod evidence;
mod figure;
mod gate;
mod history;
mod markdown;
mod rule;
mod setting;
mod survey;
mod verify;

pub use check::{Check, CheckError, Outcome, Shown, check_rows};
pub use compare::{Change, Comparison, DetectableChange, Direction, MatchedStream, Run, compare};
pub use compat::check;
pub use document::UsageError;
pub use doubt::MinCoverage;
pub use gate::{Gate, PRESETS, Scope};
pub use history::{
    Build, FigureTrend, History, HistoryChange, HistoryEntry, LeftOut, MachineChange, history,
};
pub use verify::{Verification, verify_recording};
