//! Parses the output of commands on a device. Unknown lines are skipped, and missing values are
//! `None`.

mod caches;
mod framestats;
mod memory;
mod surfaces;

pub use caches::{Caches, leak_line};
pub use framestats::{Framestats, Row, Window};
pub use memory::{Meminfo, driver_memory, gpu_active_ns, gpu_busy_percent};
pub use surfaces::{Latency, layers};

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

/// The package's process ids in the output of `ps`: the main process first, then those named
/// `package:something`.
pub fn pids(text: &str, package: &str) -> Vec<u32> {
    let of_package = |line: &str| {
        let mut words = line.split_whitespace();
        let pid = words.nth(1)?.parse().ok()?;
        let rest = words.next_back()?.strip_prefix(package)?;
        (rest.is_empty() || rest.starts_with(':')).then_some((!rest.is_empty(), pid))
    };
    let mut pids: Vec<_> = text.lines().filter_map(of_package).collect();
    pids.sort_unstable();
    pids.into_iter().map(|(_, pid)| pid).collect()
}

/// The lines of `text`, without the indentation or quote marks that a pasted bug report adds.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .map(|line| line.trim_start_matches(['>', ' ', '\t', '\u{a0}', '\u{feff}']).trim_end())
}

/// The number that follows `label` at the start of a line.
fn number_after<T: std::str::FromStr>(line: &str, label: &str) -> Option<T> {
    line.strip_prefix(label)?.split([' ', '\t', ',']).find(|word| !word.is_empty())?.parse().ok()
}
