use std::io;

use frametare_core::ScanError;

/// Why a log cannot be read. The caller adds the file's name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImportError {
    /// It is no log. The text says what it seems to be.
    #[error(
        "it is not a recording, an Android dump, or a PresentMon, OCAT, CapFrameX or MangoHud log: {0}"
    )]
    NotALog(&'static str),
    /// It is over [`MAX_LOG_BYTES`](crate::MAX_LOG_BYTES).
    #[error("it is over the limit of 1 GiB for a log; split it")]
    TooLarge,
    /// This line, counted from 1, is longer than any row.
    #[error("line {0} is over the limit of 64 KiB for a row; correct or remove that line")]
    LongLine(usize),
    /// It has a header and no rows.
    #[error("it has a header and no frames; capture again while the program is drawing")]
    NoFrames,
    /// An Android dump has no frames, for this likely reason.
    #[error("this Android dump has no frames: {0}")]
    EmptyDump(&'static str),
    /// A cell is not what its column needs.
    #[error(
        "line {line}: {column} is {value:?}, which is not {expected}; correct or remove that line"
    )]
    BadCell {
        /// The line, counted from 1.
        line: u64,
        /// The column's name.
        column: String,
        /// The start of the cell.
        value: String,
        /// What it should have been.
        expected: &'static str,
    },
    /// The unit of MangoHud's frame times cannot be told.
    #[error(
        "its fps and frametime columns agree neither in milliseconds nor in microseconds; use the log as MangoHud wrote it"
    )]
    UnknownUnit,
    /// `--process` names no program in it.
    #[error("it has no process named {wanted:?}; choose one of: {}", found.join(", "))]
    NoSuchProcess {
        /// The name that was asked for.
        wanted: String,
        /// The first names that the log has.
        found: Vec<String>,
    },
    /// `--process` was given for a log of one unnamed program.
    #[error("this log is of one program; leave out --process")]
    NoProcessNames,
    /// Reading failed.
    #[error("{0}; {advice}", advice = if .0.kind() == io::ErrorKind::OutOfMemory { "split the log" } else { "check the path and its permissions" })]
    Io(#[from] io::Error),
}

impl From<ImportError> for ScanError {
    fn from(error: ImportError) -> Self {
        Self::Unreadable(error.into())
    }
}
