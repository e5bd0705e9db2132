//! Reads other tools' frame logs. `formats.rs` lists the formats, and `format.rs` says what one is.
//!
//! The kind of log is told from its content, and a log that a spreadsheet or PowerShell has saved
//! again reads as the original does. `docs/logs.md` says how.
//!
//! ```
//! use frametare_core::{Row, RowReader, Wanted};
//!
//! let text = "Application,MsBetweenPresents\ngame.exe,16.5\ngame.exe,17.5\n";
//! let mut log = frametare_record::logs::LogFile::from_reader(text.as_bytes(), None)?;
//! let mut frames = 0;
//! log.scan(Wanted::FRAMES, &mut |row| Ok(frames += usize::from(matches!(row, Row::Frame(..)))))?;
//! assert_eq!((frames, log.outline().duration.as_millis()), (2, 34));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod clock;
mod error;
mod format;
mod formats;
mod grouped;
mod json_limit;
mod lines;
mod log_file;
mod one_program;
mod recognition;
mod refused;
mod run_details;
mod sensors;
mod streams;
mod table;
pub(crate) mod text;
mod time_axis;

pub use self::{
    error::ImportError,
    formats::{format_names, presentmon::live::read_presentmon_output},
    log_file::LogFile,
    one_program::OneProgram,
};
