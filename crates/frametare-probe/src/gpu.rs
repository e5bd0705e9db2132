//! The load of the busiest GPU engine. Each system has a `Gpu` with `new()` and
//! `busiest_percent(pids, now)`, which is `None` where there is no counter or no baseline yet.
//!
//! The files that only parse or count are built for tests on every system.

#[cfg(any(test, target_os = "linux", target_os = "macos"))]
mod busy;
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
#[cfg(windows)]
mod windows;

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
