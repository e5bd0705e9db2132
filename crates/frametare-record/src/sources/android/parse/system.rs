//! `getprop`, `ps`, `pm`, `dumpsys display` and `/proc/PID/status`.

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

/// The user id that Android gave a package, which all of the app's processes run under.
#[derive(Clone, Debug, PartialEq)]
pub struct AppUser {
    /// What `ps` prints after the Android user, such as `a234`.
    name: String,
    /// The other packages that share it.
    others: Vec<String>,
}

impl AppUser {
    /// From `pm list packages -U`. `None` if the package is not listed, or runs as a part of the system.
    pub fn parse(text: &str, package: &str) -> Option<Self> {
        const FIRST_APP_ID: u32 = 10_000;
        const IDS_PER_USER: u32 = 100_000;
        let packages = text.lines().filter_map(|line| {
            let (name, ids) = line.trim().strip_prefix("package:")?.split_once(" uid:")?;
            Some((name, ids.split(',').next()?.parse::<u32>().ok()? % IDS_PER_USER))
        });
        let (_, id) = packages.clone().find(|(name, _)| *name == package)?;
        let others = packages
            .filter(|other| other.1 == id && other.0 != package)
            .map(|(name, _)| name.into());
        Some(Self { name: format!("a{}", id.checked_sub(FIRST_APP_ID)?), others: others.collect() })
    }
}

/// One of a package's processes.
pub struct Process {
    pub pid: u32,
    /// The Android user. A work profile or a clone is a user of its own.
    pub user: u32,
    pub name: String,
}

/// Whether a process is named `package` or `package:something`.
pub fn is_named_for(process: &str, package: &str) -> bool {
    process.strip_prefix(package).is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
}

/// The processes in the output of `ps` that are named for the package or run as `app_user`, for all users and in the order of their ids.
pub fn processes(text: &str, package: &str, app_user: Option<&AppUser>) -> Vec<Process> {
    let parse_line = |line: &str| {
        let mut words = line.split_whitespace();
        // `u10_a234` is user 10's. A name such as `system` is user 0's.
        let (user, app) =
            words.next()?.strip_prefix('u').and_then(|name| name.split_once('_')).unzip();
        let (pid, name) = (words.next()?.parse().ok()?, words.next_back()?);
        let is_users = app_user.is_some_and(|own| {
            app == Some(&own.name) && !own.others.iter().any(|other| is_named_for(name, other))
        });
        let user = user.and_then(|user| user.parse().ok()).unwrap_or(0);
        (is_named_for(name, package) || is_users).then(|| Process { pid, user, name: name.into() })
    };
    let mut processes: Vec<_> = text.lines().filter_map(parse_line).collect();
    processes.sort_unstable_by_key(|process| process.pid);
    processes
}

/// The rate of the fastest mode in the output of `dumpsys display`, in Hz.
pub fn fastest_mode_hz(text: &str) -> Option<f64> {
    let rates = text
        .split("fps=")
        .skip(1)
        .filter_map(|rest| rest.split([',', '}', ' ', '\r', '\n']).next()?.parse().ok());
    rates.filter(|hz| (20.0..=1000.0).contains(hz)).reduce(f64::max)
}

/// The first user id in the lines of `/proc/PID/status`.
pub fn uid<'a>(mut lines: impl Iterator<Item = &'a str>) -> Option<u32> {
    lines.find_map(|line| number_after(line, "Uid:"))
}
