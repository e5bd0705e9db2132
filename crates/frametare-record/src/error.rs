//! Why a recording could not be made.

use std::{path::PathBuf, time::Duration};

use frametare_store::StoreError;

use crate::source::SourceError;

/// Why a recording could not be made. Each message says what to do.
#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    /// The request is wrong, or a source did not start. There is no file.
    #[error(transparent)]
    Source(#[from] SourceError),
    /// The file could not be made. Nothing was launched.
    #[error("cannot write {}: {cause}", path.display())]
    Create {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: StoreError,
    },
    /// The disk failed during the recording. The file is unsealed, and a launched command is left running.
    #[error("cannot write {}: {cause}. It holds the first {:.1} s, unsealed", path.display(), committed.as_secs_f64())]
    Write {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: StoreError,
        /// How much of the recording the file has.
        committed: Duration,
    },
}

impl RecordError {
    /// Whether the request was wrong, as opposed to a failure of a source or of the disk.
    pub fn is_usage(&self) -> bool {
        matches!(self, Self::Source(SourceError::Usage(_)) | Self::Create { .. })
    }
}
