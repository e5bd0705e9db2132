use std::io;

use frametare_core::ScanError;

/// Why a log cannot be read. The caller adds the file's name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImportError {
    /// It is no log. The text says what it seems to be.
    #[error("it is not a recording, or a log that frametare reads: {0}")]
    NotALog(&'static str),
    /// It is a log of timed samples or of totals.
    #[error("it is {what}, which has samples or totals and not each frame's time; {instead}")]
    NotPerFrame {
        /// What kind of file it is.
        what: &'static str,
        /// What to capture in its place.
        instead: &'static str,
    },
    /// A MangoHud log has no clock.
    #[error(
        "it is a MangoHud log whose elapsed column is missing or empty, so frames cannot be told from samples; capture again with MangoHud 0.6.5 or later, and keep that column"
    )]
    NoElapsed,
    /// CapFrameX's JSON is damaged in this way.
    #[error("this CapFrameX capture is damaged: {0}; use the file as CapFrameX wrote it")]
    BadCapture(String),
    /// A row has more cells than the header, and it is not clear which are too many.
    #[error(
        "line {line} has {cells} cells and the header has {columns}; put quotes around each cell that has the separator in it, such as a decimal comma"
    )]
    TooManyCells {
        /// The line, counted from 1.
        line: u64,
        /// How many cells it has.
        cells: usize,
        /// How many the header has.
        columns: usize,
    },
    /// It is over [`MAX_LOG_BYTES`](crate::MAX_LOG_BYTES).
    #[error("it is over the limit of 1 GiB for a log; split it")]
    TooLarge,
    /// This line, counted from 1, is longer than any row.
    #[error(
        "line {0} is over the limit of 64 KiB for a row (1 MiB from Unreal); correct or remove that line"
    )]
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
