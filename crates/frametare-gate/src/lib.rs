//! Turns recordings into verdicts: rules on one, a comparison of two sides, and a history.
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

mod check;
mod compare;
mod document;
mod evidence;
mod figure;
mod gate;
mod history;
mod markdown;
mod rule;
mod scan_facts;
mod settings;
mod validity;
mod verify;

pub use check::{Check, CheckError, Outcome, Shown, check_evidence, check_rows, passed_on};
pub use compare::{
    BenchRecord, Change, Command, Commands, Comparison, CostChange, DetectableChange, Direction,
    MatchedStream, Run, RunLoad, compare, is_answer_open,
};
pub use document::{Document, UsageError, suggestion};
pub use evidence::Evidence;
pub use gate::{Gate, PRESETS, Scope};
pub use history::{
    Build, BuildOrder, FigureTrend, History, HistoryChange, HistoryEntry, LeftOut, MachineChange,
    check_scope, history, history_in_order,
};
pub use validity::MinCoverage;
pub use verify::{Verification, verify_recording};
