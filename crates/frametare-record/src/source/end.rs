//! Why a recording ends, and how to ask it to.

use std::{
    fmt,
    process::ExitStatus,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use frametare_core::{EndCause, Ending, Unit};

/// Why a recording ended. `Display` completes "it ended because".
#[derive(Clone, Debug, PartialEq)]
pub enum End {
    /// It reached the duration that was asked for.
    Duration,
    /// The script that drove a desktop app is done. That is as planned as the end of a duration, and is stored as one.
    ScriptEnded,
    /// It was asked to stop.
    Interrupted(StopKind),
    /// The file reached its size limit, which is so many bytes.
    SizeLimit(u64),
    /// The launched command exited with this status.
    CommandExited(ExitStatus),
    /// The running process that was being recorded ended.
    ProcessExited,
    /// A process of the app crashed or failed, as the text says, though the recording ended in this other way.
    Crashed(Box<End>, String),
    /// A source failed, for this reason.
    SourceFailed(String),
}

impl End {
    /// Whether the app or a source failed.
    pub fn is_failure(&self) -> bool {
        matches!(self.ending().cause, EndCause::CommandFailed | EndCause::SourceFailed)
    }

    /// What ended the recording, whatever crashed before that.
    pub(crate) fn trigger(&self) -> &Self {
        if let Self::Crashed(end, _) = self { end } else { self }
    }

    /// The fact that the recording stores.
    pub fn ending(&self) -> Ending {
        let mut ending = Ending::new(match self {
            Self::Duration | Self::ScriptEnded => EndCause::Duration,
            Self::Interrupted(_) => EndCause::Interrupted,
            Self::SizeLimit(_) => EndCause::SizeLimit,
            Self::CommandExited(status) if status.success() => EndCause::CommandExited,
            Self::CommandExited(_) | Self::Crashed(..) => EndCause::CommandFailed,
            Self::ProcessExited => EndCause::ProcessExited,
            Self::SourceFailed(_) => EndCause::SourceFailed,
        });
        if let Self::CommandExited(status) = self {
            ending.exit_code = status.code();
            #[cfg(unix)]
            {
                ending.signal = std::os::unix::process::ExitStatusExt::signal(status);
            }
        }
        ending
    }
}

impl fmt::Display for End {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Duration => write!(out, "its time was up"),
            Self::ScriptEnded => write!(out, "its script was done"),
            Self::Interrupted(_) => write!(out, "it was interrupted"),
            Self::SizeLimit(bytes) => {
                write!(
                    out,
                    "the file reached its size budget of {}",
                    Unit::Bytes.format(*bytes as f64)
                )
            }
            Self::CommandExited(status) if status.success() => write!(out, "the command exited"),
            Self::CommandExited(status) => write!(out, "the command failed ({status})"),
            Self::ProcessExited => write!(out, "the process exited"),
            Self::Crashed(end, crash) => write!(out, "{end}, and {crash}"),
            Self::SourceFailed(reason) => write!(out, "{reason}"),
        }
    }
}

/// How a recording was asked to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopKind {
    /// Only the recorder was asked, and it must ask the launched command to exit.
    Request = 1,
    /// The terminal has interrupted the launched command too, which gets time to exit by itself.
    CtrlC = 2,
}

/// A request to stop, which a signal handler can set.
#[derive(Clone, Debug, Default)]
pub struct StopFlag(Arc<AtomicUsize>);

impl StopFlag {
    /// Asks to stop.
    pub fn request(&self, kind: StopKind) {
        self.0.store(kind as usize, SeqCst);
    }

    /// The request that has come since the last call, if one has.
    pub fn take(&self) -> Option<StopKind> {
        let value = self.0.swap(0, SeqCst);
        [StopKind::Request, StopKind::CtrlC].into_iter().find(|kind| *kind as usize == value)
    }

    /// The flag itself. Storing a [`StopKind`] in it, as a `usize`, is a request.
    pub fn atomic(&self) -> Arc<AtomicUsize> {
        self.0.clone()
    }
}
