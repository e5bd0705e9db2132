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
