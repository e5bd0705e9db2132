//! `getprop`, `ps` and `/proc/PID/status`.

use super::text::number_after;

pub const MODEL: &str = "ro.product.model";
pub const RELEASE: &str = "ro.build.version.release";
pub const SDK: &str = "ro.build.version.sdk";
pub const HARDWARE: &str = "ro.hardware";
/// Every property that is read.
pub const PROPERTIES: [&str; 4] = [MODEL, RELEASE, SDK, HARDWARE];

/// The value of one property in the output of `getprop`. `None` if it is missing or empty.
pub fn property<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let value = text.lines().find_map(|line| {
        line.strip_prefix('[')?
            .strip_prefix(name)?
            .strip_prefix("]: [")?
            .trim_end()
            .strip_suffix(']')
    });
    value.filter(|value| !value.is_empty())
}

/// The package's process ids in the output of `ps`, for all users: the main processes first, then
/// those named `package:something`.
pub fn pids(text: &str, package: &str) -> Vec<u32> {
    processes(text, package).into_iter().map(|process| process.pid).collect()
}

/// One of a package's processes.
pub struct Process {
    pub pid: u32,
    /// The Android user. A work profile or a clone is a user of its own.
    pub user: u32,
    pub is_main: bool,
}

/// The package's processes in the output of `ps`, the main ones first.
pub fn processes(text: &str, package: &str) -> Vec<Process> {
    let parse_line = |line: &str| {
        let mut words = line.split_whitespace();
        // `u10_a234` is user 10's. A name such as `system` is user 0's.
        let user =
            words.next()?.strip_prefix('u').and_then(|name| name.split_once('_')?.0.parse().ok());
        let pid = words.next()?.parse().ok()?;
        let rest = words.next_back()?.strip_prefix(package)?;
        let process = Process { pid, user: user.unwrap_or(0), is_main: rest.is_empty() };
        (rest.is_empty() || rest.starts_with(':')).then_some(process)
    };
    let mut processes: Vec<_> = text.lines().filter_map(parse_line).collect();
    processes.sort_unstable_by_key(|process| (!process.is_main, process.pid));
    processes
}

/// The first user id in the lines of `/proc/PID/status`.
pub fn uid<'a>(mut lines: impl Iterator<Item = &'a str>) -> Option<u32> {
    lines.find_map(|line| number_after(line, "Uid:"))
}
