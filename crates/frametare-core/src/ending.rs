//! How a recording ended.

use crate::named::named_enum;

named_enum! {
    /// Why a recording ended.
    EndCause {
        /// It reached the duration that was asked for.
        Duration = "duration",
        /// The user or the host program stopped it.
        Interrupted = "interrupted",
        /// The file reached its size limit.
        SizeLimit = "size_limit",
        /// The launched command exited with status 0.
        CommandExited = "command_exited",
        /// The launched command exited with another status, or a signal ended it.
        CommandFailed = "command_failed",
        /// The process of `--pid` ended. Its status is not known.
        ProcessExited = "process_exited",
        /// The source could deliver no more.
        SourceFailed = "source_failed",
    }
}

/// How a recording ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Ending {
    /// Why it ended.
    pub cause: EndCause,
    /// The launched command's exit status, if it exited by itself.
    pub exit_code: Option<i32>,
    /// The signal that ended the launched command, if one did.
    pub signal: Option<i32>,
}

impl Ending {
    /// An ending with no exit status or signal.
    pub const fn new(cause: EndCause) -> Self {
        Self { cause, exit_code: None, signal: None }
    }
}
