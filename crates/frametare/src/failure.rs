//! How a command fails, and with which exit status.

use std::process::ExitCode;

use frametare_record::RecordError;

use crate::output;

pub enum Failure {
    /// Exit 1.
    Verdict(anyhow::Error),
    /// Wrong usage or unreadable input: exit 2. Any error is this unless it is said to be another.
    Usage(anyhow::Error),
    /// A source failed, or the recorded command did: exit 3.
    Source(anyhow::Error),
}

pub type Outcome = Result<(), Failure>;

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Usage(error.into())
    }
}

impl Failure {
    pub fn of_recorder(error: RecordError) -> Self {
        if error.is_usage() { Self::Usage(error.into()) } else { Self::Source(error.into()) }
    }

    pub fn report(self) -> ExitCode {
        let (status, error) = match self {
            Self::Verdict(error) => (1, error),
            Self::Usage(error) => (2, error),
            Self::Source(error) => (3, error),
        };
        output::say(&output::message_of(&error));
        ExitCode::from(status)
    }
}
