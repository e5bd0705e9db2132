//! Parses the text of Linux's `/proc`, from this machine or from an Android device.

use std::time::Duration;

/// `/proc` counts in hundredths of a second on every architecture that Rust runs on.
const TICK: Duration = Duration::from_millis(10);

/// The kernel's `PF_FORKNOEXEC`.
const FORKED_WITHOUT_EXEC: u64 = 0x40;

/// A line of `/proc/PID/stat`.
#[derive(Clone, Copy, Debug)]
pub struct Stat {
    state: u8,
    threads: u64,
    /// The id of the parent process.
    pub parent: u32,
    /// The id of the process's session.
    pub session: u32,
    /// When the process started, in ticks since boot. It tells apart two processes with one id.
    pub started: u64,
    /// The process's own CPU time.
    pub own: Duration,
    /// The CPU time of the children that it has waited for.
    pub reaped: Duration,
    /// How many page faults the process has had.
    pub faults: u64,
    /// Whether the process is a fork that has not called `exec`.
    pub is_fork: bool,
    /// Where its stack starts. A fork keeps that, and `exec` chooses it anew. `None` if it is hidden from the reader.
    pub stack_address: Option<u64>,
}

impl Stat {
    /// Parses one line. `None` if it does not have the layout of `stat`.
    pub fn parse(line: &[u8]) -> Option<Self> {
        // The name comes second, in brackets, and can hold anything.
        let after_name = line.rsplit(|byte| *byte == b')').next()?;
        let fields: Vec<&str> =
            str::from_utf8(after_name).ok()?.split_whitespace().take(26).collect();
        let number = |field: usize| fields.get(field - 3)?.parse::<u64>().ok();
        let time = |user: usize| {
            Some(TICK * u32::try_from(number(user)?.checked_add(number(user + 1)?)?).ok()?)
        };
        Some(Self {
            state: *fields.first()?.as_bytes().first()?,
            parent: number(4)? as u32,
            session: number(6)? as u32,
            own: time(14)?,
            reaped: time(16)?,
            threads: number(20)?,
            started: number(22)?,
            faults: number(10).unwrap_or(0).saturating_add(number(12).unwrap_or(0)),
            is_fork: number(9).is_some_and(|flags| flags & FORKED_WITHOUT_EXEC != 0),
            stack_address: number(28).filter(|address| *address != 0),
        })
    }

    /// Whether the process has ended and only waits to be reaped.
    ///
    /// A main thread that ends before the others is a zombie too, in a living process.
    pub fn has_exited(&self) -> bool {
        matches!(self.state, b'Z' | b'X') && self.threads <= 1
    }
}

/// `RssAnon`, from `/proc/PID/status` or a line of it.
pub fn anonymous_bytes(status: &str) -> Option<u64> {
    field_bytes(status, "RssAnon:")
}

/// The size on the line of `status` or `smaps_rollup` that starts with `name`.
pub fn field_bytes(text: &str, name: &str) -> Option<u64> {
    let kib = text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next())?;
    kib.parse::<u64>().ok()?.checked_mul(1024)
}
