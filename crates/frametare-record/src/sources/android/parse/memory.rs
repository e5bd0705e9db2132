//! `dumpsys meminfo`, `dumpsys gpu`, and Adreno's load.

use super::text::{lines, number_after};

/// The answer of `dumpsys meminfo` for one process.
#[derive(Debug, PartialEq)]
pub struct Meminfo {
    /// The proportional set size, including swapped-out pages.
    pub pss_bytes: u64,
    /// The summary's `Graphics` size. `None` if it is missing, or is 0 because the device reports
    /// none of the rows that it sums.
    pub graphics_bytes: Option<u64>,
}

impl Meminfo {
    /// Parses the output of `dumpsys meminfo`. `None` if it has no total, as when there is no such
    /// process.
    pub fn parse(text: &str) -> Option<Self> {
        let bytes = |label| {
            lines(text).find_map(|line| number_after::<u64>(line, label)?.checked_mul(1024))
        };
        let is_reported =
            ["Gfx dev", "EGL mtrack", "GL mtrack"].into_iter().any(|row| bytes(row).is_some());
        Some(Self {
            pss_bytes: bytes("TOTAL PSS:").or(bytes("TOTAL:"))?,
            graphics_bytes: bytes("Graphics:").filter(|bytes| *bytes > 0 || is_reported),
        })
    }
}

/// The bytes that `dumpsys gpu --gpumem` lists for these processes, summed over all GPUs. `None` if
/// it lists none of them.
pub fn driver_memory(text: &str, pids: &[u32]) -> Option<u64> {
    let parse_line = |line: &str| {
        number_after(line, "Proc").filter(|pid| pids.contains(pid))?;
        number_after::<u64>(line.split_once("total:")?.1, "")
    };
    lines(text).filter_map(parse_line).reduce(u64::saturating_add)
}

/// Each GPU's id, with the total time that `uid` has kept it active according to
/// `dumpsys gpu --gpuwork`.
pub fn gpu_active_ns(text: &str, uid: u32) -> Vec<(u32, u64)> {
    let parse_line = |line: &str| {
        let mut numbers = line.rsplit(']').next()?.split_whitespace();
        let gpu = numbers.next()?.parse().ok()?;
        let user = numbers.next()?.parse::<u32>().ok()?;
        Some((gpu, numbers.next()?.parse().ok().filter(|_| user == uid)?))
    };
    lines(text).filter_map(parse_line).collect()
}

/// The load in Adreno's `gpubusy` file, which holds the busy and total times of its last window.
/// Both are 0 while the GPU sleeps. `None` unless the text starts with two numbers.
pub fn gpu_busy_percent(text: &str) -> Option<f64> {
    let mut numbers = text.split_whitespace().map(|word| word.parse::<u32>().ok());
    match [numbers.next()??, numbers.next()??] {
        [0, 0] => Some(0.0),
        [_, 0] => None,
        [busy, total] => Some(100.0 * f64::from(busy) / f64::from(total)),
    }
}
