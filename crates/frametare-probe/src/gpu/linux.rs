//! Linux: DRM client statistics, and NVML where NVIDIA's own driver is in use.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::PathBuf,
    time::Instant,
};

use super::{
    busy::{BusyTracker, Counters},
    fdinfo,
    nvml::Nvidia,
};

/// Real DRM entries are about 1 KiB.
const FDINFO_LIMIT_BYTES: u64 = 64 * 1024;

pub(crate) struct Gpu {
    proc_root: PathBuf,
    drm: BusyTracker,
    nvidia: Nvidia,
}

impl Gpu {
    pub fn new() -> Self {
        Self::at("/proc".into(), "libnvidia-ml.so.1".into())
    }

    fn at(proc_root: PathBuf, nvml_library: PathBuf) -> Self {
        Self { proc_root, drm: BusyTracker::default(), nvidia: Nvidia::new(nvml_library) }
    }

    pub fn busiest_percent(&mut self, pids: &[u32], now: Instant) -> Option<f64> {
        let mut counters = Counters::new();
        let mut uses_nvidia = false;
        for pid in pids {
            // A process that cannot be read adds no counter, and no counter is no value.
            uses_nvidia |= self.scan(*pid, &mut counters).unwrap_or(false);
        }
        let drm = self.drm.busiest_percent(counters, now);
        // Loading NVML costs memory and wakes a sleeping card, so it waits for a reason.
        let nvidia = uses_nvidia.then(|| self.nvidia.busiest_percent(pids)).flatten();
        drm.into_iter().chain(nvidia).reduce(f64::max)
    }

    /// Adds the DRM clients of a process, and says whether it has NVIDIA's driver open.
    fn scan(&self, pid: u32, counters: &mut Counters) -> io::Result<bool> {
        let process = self.proc_root.join(pid.to_string());
        let mut uses_nvidia = false;
        for descriptor in fs::read_dir(process.join("fd"))?.flatten() {
            // Descriptors close while we look. The link is far cheaper to read than the entry.
            let Ok(target) = fs::read_link(descriptor.path()) else { continue };
            uses_nvidia |= target.as_os_str().as_encoded_bytes().starts_with(b"/dev/nvidia");
            if target.starts_with("/dev/dri") {
                let mut text = String::new();
                let entry = File::open(process.join("fdinfo").join(descriptor.file_name()));
                if entry
                    .and_then(|entry| entry.take(FDINFO_LIMIT_BYTES).read_to_string(&mut text))
                    .is_ok()
                {
                    fdinfo::add_client(&text, counters);
                }
            }
        }
        Ok(uses_nvidia)
    }
}

#[cfg(test)]
mod tests;
