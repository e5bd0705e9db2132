//! Why a source cannot be recorded.

use std::fmt;

/// Why a source cannot be recorded. Each message says what to do.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SourceError {
    /// The request is wrong.
    #[error("{0}")]
    Usage(String),
    /// The device, the app or the system failed.
    #[error("{0}")]
    Failed(String),
    /// The recorder was asked to stop while the source was opening.
    #[error("interrupted before the device's first sample; nothing was recorded")]
    Interrupted,
}

impl SourceError {
    /// A failure with this cause.
    pub fn failed(cause: impl fmt::Display) -> Self {
        Self::Failed(cause.to_string())
    }
}
