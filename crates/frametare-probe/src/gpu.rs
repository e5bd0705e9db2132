//! The load of the busiest GPU engine. Each system has a `Gpu` with `new()` and
//! `busiest_percent(pids, now)`, which is `None` where there is no counter or no baseline yet. On Linux it has `condition(now)` too.
//!
//! The files that only parse or count are built for tests on every system.

#[cfg(any(test, target_os = "linux", target_os = "macos"))]
mod busy;
mod condition;
#[cfg(any(test, target_os = "linux"))]
mod fdinfo;
#[cfg(any(test, target_os = "macos", windows))]
mod names;

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(target_os = "linux")]
mod nvml;
#[cfg(target_os = "linux")]
mod sysfs;
#[cfg(windows)]
mod windows;

use std::time::Instant;

pub use self::condition::GpuCondition;

/// For fuzzing: the loads between successive `fdinfo` texts of one descriptor, taken to be a second
/// apart.
#[cfg(all(feature = "fuzzing", target_os = "linux"))]
pub fn loads_of_fdinfo<'a>(readings: impl Iterator<Item = &'a str>) -> Vec<f64> {
    let mut tracker = busy::BusyTracker::default();
    let mut now = std::time::Instant::now();
    let loads = readings.filter_map(|text| {
        let mut counters = busy::Counters::new();
        fdinfo::add_client(text, &mut counters);
        now += std::time::Duration::from_secs(1);
        tracker.busiest_percent(counters, now)
    });
    loads.collect()
}

cfg_select! {
    target_os = "linux" => { pub(crate) use linux::Gpu; }
    target_os = "macos" => { pub(crate) use macos::Gpu; }
    windows => { pub(crate) use windows::Gpu; }
    _ => {
        /// This system has no per-process GPU counter.
        pub(crate) struct Gpu;

        impl Gpu {
            pub fn new() -> Self {
                Self
            }

            pub fn busiest_percent(&mut self, _pids: &[u32], _now: std::time::Instant) -> Option<f64> {
                None
            }
        }
    }
}

/// The condition of the GPU that the processes of the last sample draw with. Only Linux gives one.
pub(crate) fn condition_of(_gpu: Option<&mut Gpu>, _now: Instant) -> GpuCondition {
    cfg_select! {
        target_os = "linux" => { _gpu.and_then(|gpu| gpu.condition(_now)).unwrap_or_default() }
        _ => { GpuCondition::default() }
    }
}
