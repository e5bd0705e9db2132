//! Reads other tools' frame logs as records: PresentMon in every dialect, OCAT, CapFrameX, MangoHud, and Android's dumps.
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

mod compat;
mod error;
mod format;
mod grouped;
mod lines;
mod live;
mod log_file;
mod mangohud;
mod number;
mod presentmon;
mod table;
mod text;

pub use compat::Log;
pub use error::ImportError;
pub use live::read_presentmon_output;
pub use log_file::LogFile;

/// The largest log that is read.
pub const MAX_LOG_BYTES: u64 = 1 << 30;

/// Takes a parser's events. An error ends the parsing.
type Emit<'a> = dyn FnMut(frametare_core::Event) -> Result<(), frametare_core::ScanError> + 'a;
