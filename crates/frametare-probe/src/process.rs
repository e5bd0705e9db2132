//! CPU time and memory. Each system has a `Process` with `open(pid)` and `read()`.

use std::time::Duration;

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(any(test, not(any(target_os = "linux", target_os = "macos", windows))))]
mod portable;
#[cfg(windows)]
mod windows;

cfg_select! {
    target_os = "linux" => { pub(crate) use linux::Process; }
    target_os = "macos" => { pub(crate) use macos::Process; }
    windows => { pub(crate) use windows::Process; }
    _ => { pub(crate) use portable::Process; }
}

/// One reading of a process.
pub(crate) struct Counters {
    /// User and system time of all its threads since it started.
    pub cpu_time: Option<Duration>,
    pub memory_bytes: Option<u64>,
    /// The part of `memory_bytes` that is shared memory.
    #[cfg(target_os = "linux")]
    pub shared_bytes: u64,
}

/// Mach ticks are nanoseconds on Intel, and 125/3 of one on Apple silicon.
#[cfg(any(test, target_os = "macos"))]
fn mach_ticks_to_duration(ticks: u64, numer: u32, denom: u32) -> Option<Duration> {
    let nanos = (u128::from(ticks) * u128::from(numer)).checked_div(denom.into())?;
    u64::try_from(nanos).ok().map(Duration::from_nanos)
}

/// A `FILETIME` is a count of 100 ns in two halves.
#[cfg(any(test, windows))]
fn filetime_to_duration(high: u32, low: u32) -> Duration {
    Duration::from_nanos(u64::from(high) << 32 | u64::from(low)) * 100
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mach_ticks_follow_the_timebase() {
        assert_eq!(mach_ticks_to_duration(24_000_000, 125, 3), Some(Duration::from_secs(1)));
        assert_eq!(mach_ticks_to_duration(1, 1, 0), None);
    }

    #[test]
    fn filetime_uses_both_halves() {
        assert_eq!(
            filetime_to_duration(1, 4),
            Duration::from_millis(429_496) + Duration::from_micros(730)
        );
    }
}
