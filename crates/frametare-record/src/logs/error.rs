//! Why a log cannot be read.

use std::io;

use frametare_core::ScanError;

/// Why a log cannot be read. The caller adds the file's name. Lines are counted from 1.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant is")]
pub enum ImportError {
    #[error("it is not a recording, or a log that frametare reads: {0}")]
    NotALog(&'static str),
    #[error("it is {what}, which has samples or totals and not each frame's time; {instead}")]
    NotPerFrame { what: &'static str, instead: &'static str },
    #[error(
        "it is a MangoHud log whose elapsed column is missing or empty, so frames cannot be told from samples; capture again with MangoHud 0.6.5 or later, and keep that column"
    )]
    NoElapsed,
    #[error("this CapFrameX capture is damaged: {0}; use the file as CapFrameX wrote it")]
    BadCapture(String),
    #[error("this Chrome trace cannot be read: {0}")]
    BadTrace(String),
    #[error("this log of Metal's HUD cannot be read: {0}")]
    BadMetalLog(String),
    #[error(
        "line {line} has {cells} cells and the header has {columns}; put quotes around each cell that has the separator in it, such as a decimal comma"
    )]
    TooManyCells { line: u64, cells: usize, columns: usize },
    #[error("it is over the limit of 1 GiB for a log, or 4 GiB for a Chrome trace; split it")]
    TooLarge,
    #[error(
        "line {0} is over the limit of 64 KiB for a row (1 MiB from Unreal); correct or remove that line"
    )]
    LongLine(usize),
    #[error("it has a header and no frames; capture again while the program is drawing")]
    NoFrames,
    #[error("this Android dump has no frames: {0}")]
    EmptyDump(&'static str),
    #[error(
        "line {line}: {column} is {value:?}, which is not {expected}; correct or remove that line"
    )]
    BadCell { line: u64, column: String, value: String, expected: &'static str },
    #[error(
        "its fps and frametime columns agree neither in milliseconds nor in microseconds; use the log as MangoHud wrote it"
    )]
    UnknownUnit,
    #[error("it has no process named {wanted:?}; choose one of: {}", found.join(", "))]
    NoSuchProcess { wanted: String, found: Vec<String> },
    #[error("this log is of one program; leave out --process")]
    NoProcessNames,
    #[error(
        "it was not imported from a log, so --process cannot choose in it; leave that out, or choose a window with --stream"
    )]
    NotImported,
    #[error("it has no frames of {wanted:?}; its programs are: {}", .programs.join(", "))]
    NoSuchProgram { wanted: String, programs: Vec<String> },
    #[error("{0}; {advice}", advice = advice_on(.0))]
    Io(#[from] io::Error),
}

fn advice_on(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::OutOfMemory => "split the log",
        io::ErrorKind::InvalidData => "save or copy the file again, or capture a shorter time",
        _ => "check the path and its permissions",
    }
}

impl ImportError {
    pub(crate) const NO_HEADER: Self =
        Self::NotALog("no header row with a frame-time column was found");
}

impl From<ImportError> for ScanError {
    fn from(error: ImportError) -> Self {
        Self::Unreadable(error.into())
    }
}
