//! Reads other tools' frame logs as records: PresentMon in every dialect, OCAT, CapFrameX, MangoHud,
//! FRAPS, Unreal's CSV profiler, and Android's dumps.
//!
//! The kind of log is told from its content, and a log that a spreadsheet or PowerShell has saved
//! again reads as the original does. `docs/logs.md` says how.
//!
//! ```
//! use frametare_core::{Row, RowReader, Wanted};
//!
//! let text = "Application,MsBetweenPresents\ngame.exe,16.5\ngame.exe,17.5\n";
//! let mut log = frametare_import::LogFile::from_reader(text.as_bytes(), None)?;
//! let mut frames = 0;
//! log.scan(Wanted::FRAMES, &mut |row| Ok(frames += usize::from(matches!(row, Row::Frame(..)))))?;
//! assert_eq!((frames, log.outline().duration.as_millis()), (2, 34));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod android;
mod capframex;
mod clock;
mod compat;
mod content;
mod error;
mod format;
mod fraps;
mod grouped;
mod lines;
mod live;
mod log_file;
mod mangohud;
mod number;
mod one_program;
mod presentmon;
mod refused;
mod run_details;
mod streams;
mod table;
mod text;
mod timeline;
mod unreal;

pub use compat::Log;
pub use error::ImportError;
pub use live::read_presentmon_output;
pub use log_file::LogFile;
pub use one_program::{OneProgram, ProgramError};
pub use text::text_of;

/// The largest log that is read.
pub const MAX_LOG_BYTES: u64 = 1 << 30;

/// Takes a parser's events. An error ends the parsing.
type Emit<'a> = dyn FnMut(frametare_core::Event) -> Result<(), frametare_core::ScanError> + 'a;
