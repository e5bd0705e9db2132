//! Parses the text of Linux's `/proc`. This is the released API of [`frametare_core::device::procfs`].
//!
//! It wraps core's items, because `cargo-semver-checks` cannot follow a re-export into another crate.

use std::time::Duration;

use frametare_core::device::procfs;

/// A line of `/proc/PID/stat`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Stat {
    has_exited: bool,
    /// The id of the parent process.
    pub parent: u32,
    /// The id of the process's session.
    pub session: u32,
    /// When the process started, in ticks since boot.
    pub started: u64,
    /// The process's own CPU time.
    pub own: Duration,
    /// The CPU time of the children that it has waited for.
    pub reaped: Duration,
}

impl Stat {
    /// Parses one line. `None` if it does not have the layout of `stat`.
    pub fn parse(line: &[u8]) -> Option<Self> {
        let stat @ procfs::Stat { parent, session, started, own, reaped, .. } =
            procfs::Stat::parse(line)?;
        Some(Self { has_exited: stat.has_exited(), parent, session, started, own, reaped })
    }

    /// Whether the process has ended and only waits to be reaped.
    pub fn has_exited(&self) -> bool {
        self.has_exited
    }
}

/// `RssAnon`, from `/proc/PID/status` or a line of it.
pub fn anonymous_bytes(status: &str) -> Option<u64> {
    procfs::anonymous_bytes(status)
}
