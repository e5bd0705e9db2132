//! How one of an app's processes ended.

use std::{fmt, time::Duration};

use crate::{EndCause, Ending};

/// SIGHUP, SIGINT and SIGTERM ask a process to stop. They have these numbers on every Unix.
const STOP_SIGNALS: [i32; 3] = [1, 2, 15];
/// Ctrl-C reaches the app too, and the recorder may notice it this much later.
pub(crate) const INTERRUPT_LAG: Duration = Duration::from_millis(1500);

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It exited with this status.
    Status(i32),
    /// This signal ended it.
    Signal(i32),
    /// It went on as another program.
    Exec,
    /// It is gone without having exited, and the system did not say why.
    Unknown,
}

impl Exit {
    /// Its name in files and in JSON, its exit status and its signal.
    pub fn parts(self) -> (&'static str, Option<i32>, Option<i32>) {
        match self {
            Self::Status(code) => ("exit", Some(code), None),
            Self::Signal(signal) => ("signal", None, Some(signal)),
            Self::Exec => ("exec", None, None),
            Self::Unknown => ("unknown", None, None),
        }
    }

    /// The one with these [`Self::parts`].
    pub fn from_parts(name: &str, code: Option<i32>, signal: Option<i32>) -> Option<Self> {
        let all = [
            code.map(Self::Status),
            signal.map(Self::Signal),
            Some(Self::Exec),
            Some(Self::Unknown),
        ];
        all.into_iter().flatten().find(|exit| exit.parts() == (name, code, signal))
    }
}

/// The end of a process that drew, or that used the link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProcessEnd {
    /// The last time at which the process is known to have run.
    pub at: Duration,
    /// Its id.
    pub pid: u32,
    /// How it ended.
    pub exit: Exit,
}

impl ProcessEnd {
    /// Whether it crashed or failed, in a recording with this ending and length.
    pub fn is_crash(&self, ending: Option<Ending>, duration: Duration) -> bool {
        let cause = ending.map(|ending| ending.cause);
        let was_stopped = match cause {
            // Many programs answer Ctrl-C by exiting with 1. No other failure is the interruption's doing.
            Some(EndCause::Interrupted) if matches!(self.exit, Exit::Unknown | Exit::Status(1)) => {
                self.at.saturating_add(INTERRUPT_LAG) >= duration
            }
            Some(EndCause::Duration | EndCause::SizeLimit | EndCause::Interrupted) => {
                self.at > duration
            }
            _ => false,
        };
        match self.exit {
            Exit::Status(0) | Exit::Exec => false,
            // Shells and runtimes exit with 128 more than the signal that stopped them.
            Exit::Status(code) => !was_stopped && !STOP_SIGNALS.contains(&code.wrapping_sub(128)),
            Exit::Signal(signal) => !was_stopped && !STOP_SIGNALS.contains(&signal),
            Exit::Unknown => !was_stopped,
        }
    }
}

impl fmt::Display for ProcessEnd {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "process {} ", self.pid)?;
        match self.exit {
            Exit::Status(0) => write!(out, "exited"),
            Exit::Status(code) => write!(out, "panicked or failed with status {code}"),
            Exit::Signal(signal) if STOP_SIGNALS.contains(&signal) => {
                write!(out, "was stopped by signal {signal}")
            }
            Exit::Signal(signal) => write!(out, "crashed or was killed, by signal {signal}"),
            Exit::Exec => write!(out, "went on as another program"),
            Exit::Unknown => {
                write!(out, "crashed or was killed (it may have been a signal to stop)")
            }
        }
    }
}
