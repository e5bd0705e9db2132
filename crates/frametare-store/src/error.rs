//! Why a recording cannot be written or read.

use std::{io, path::PathBuf};

use frametare_core::ScanError;
use rusqlite::ErrorCode;

use crate::FORMAT_VERSION;

/// Why a recording cannot be written or read. The caller adds the file's name.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// A file of that name is there already.
    #[error("it exists, and a recording never replaces a file; choose another name")]
    Exists,
    /// The file is something else.
    #[error(
        "it is not a frametare recording; give a .tare file from `frametare record` or `frametare import`"
    )]
    NotARecording,
    /// A later frametare wrote it.
    #[error(
        "it has format version {0}, and this frametare reads up to {FORMAT_VERSION}; update frametare"
    )]
    Newer(u32),
    /// Its content makes no sense.
    #[error("it is damaged ({0}); get a fresh copy of it")]
    Damaged(String),
    /// It makes no sense once the journal beside it has been applied.
    #[error(
        "it cannot be read together with {0}, which may be left from another recording; move that file away, and try again"
    )]
    ForeignJournal(PathBuf),
    /// Another program holds it.
    #[error("another program has locked it; close that program and try again")]
    Locked,
    /// The disk refused a write or a read.
    #[error("{0}; check the disk's free space and the file's permissions")]
    Disk(String),
    /// The system would not open it.
    #[error("{0}; check the path and its permissions")]
    Io(#[from] io::Error),
    /// A file that is no journal has the name that the recording's journal needs.
    #[error("its journal would replace {0}; choose another name")]
    JournalNameTaken(PathBuf),
}

impl From<StoreError> for ScanError {
    fn from(error: StoreError) -> Self {
        Self::Unreadable(error.into())
    }
}

impl From<ScanError> for StoreError {
    fn from(error: ScanError) -> Self {
        match error {
            ScanError::Unreadable(cause) => {
                cause.downcast().map_or_else(|other| Self::Damaged(other.to_string()), |own| *own)
            }
            stopped => Self::Io(io::Error::other(stopped)),
        }
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => Self::Locked,
            Some(
                ErrorCode::DiskFull
                | ErrorCode::SystemIoFailure
                | ErrorCode::CannotOpen
                | ErrorCode::ReadOnly,
            ) => Self::Disk(error.to_string()),
            _ => Self::Damaged(error.to_string()),
        }
    }
}
