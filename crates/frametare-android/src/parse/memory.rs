//! `dumpsys meminfo`, `dumpsys gpu`, and Adreno's load.

use super::{lines, number_after};

/// The answer of `dumpsys meminfo` for one process.
#[derive(Debug, PartialEq)]
pub struct Meminfo {
    /// With what is swapped out.
    pub pss_bytes: u64,
    /// `None` where the device has none of the rows that it is the sum of, and prints 0.
    pub graphics_bytes: Option<u64>,
}

impl Meminfo {
    /// `None` if there is no such process.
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

/// What `dumpsys gpu --gpumem` gives these processes, on all GPUs.
pub fn driver_memory(text: &str, pids: &[u32]) -> Option<u64> {
    let of_ours = |line: &str| {
        number_after(line, "Proc").filter(|pid| pids.contains(pid))?;
        number_after::<u64>(line.split_once("total:")?.1, "")
    };
    lines(text).filter_map(of_ours).reduce(u64::saturating_add)
}

/// For how long `dumpsys gpu --gpuwork` says that this user has kept each GPU active.
pub fn gpu_active_ns(text: &str, uid: u32) -> Vec<(u32, u64)> {
    let of_ours = |line: &str| {
        let mut numbers = line.rsplit(']').next()?.split_whitespace();
        let (gpu, user) = (numbers.next()?.parse().ok()?, numbers.next()?.parse::<u32>().ok()?);
        Some((gpu, numbers.next()?.parse().ok().filter(|_| user == uid)?))
    };
    lines(text).filter_map(of_ours).collect()
}

/// Adreno's `gpubusy`: the busy and the whole time of its last window. Both are 0 while it sleeps.
pub fn gpu_busy_percent(text: &str) -> Option<f64> {
    let mut numbers = text.split_whitespace().map(|word| word.parse::<u32>().ok());
    match [numbers.next()??, numbers.next()??] {
        [0, 0] => Some(0.0),
        [busy, whole] => Some(100.0 * f64::from(busy) / f64::from(whole)),
    }
}
