//! How a command fails, and with which exit status.

use std::process::ExitCode;

use frametare_record::RecordError;

use crate::output;

/// An error that is not one of wrong usage or unreadable input. Those exit with status 2.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// A verdict went against the recording: status 1.
    #[error("{0}")]
    Verdict(String),
    /// A source failed, or the recorded command did: status 3.
    #[error("{0}")]
    Source(String),
}

pub fn report(error: &anyhow::Error) -> ExitCode {
    output::say(&output::message_of(error));
    ExitCode::from(match (error.downcast_ref(), error.downcast_ref::<RecordError>()) {
        (Some(Failure::Verdict(_)), _) => 1,
        (Some(Failure::Source(_)), _) => 3,
        (_, Some(error)) if !error.is_usage() => 3,
        _ => 2,
    })
}
