//! Linux: DRM client statistics, and NVML where NVIDIA's own driver is in use.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use super::{
    busy::{BusyTracker, Counters},
    fdinfo,
    nvml::Nvidia,
};

/// Real DRM entries are about 1 KiB.
const FDINFO_LIMIT_BYTES: u64 = 64 * 1024;

/// Scanning all descriptors costs more than the rest of a sample. A process opens its GPU as it
/// starts, so every sample scans during this period, and later ones only at [`SCAN_INTERVAL`].
const START_UP_PERIOD: Duration = Duration::from_secs(5);
const SCAN_INTERVAL: Duration = Duration::from_secs(3);
/// The least time between scans, for each descriptor. It keeps scanning near 0.3% of a core for a
/// process with thousands of them.
const SCAN_INTERVAL_PER_DESCRIPTOR: Duration = Duration::from_millis(2);

pub(crate) struct Gpu {
    proc_root: PathBuf,
    processes: HashMap<u32, Descriptors>,
    drm: BusyTracker,
    nvidia: Nvidia,
}

/// A process's open GPU descriptors.
struct Descriptors {
    first_seen: Instant,
    next_scan_at: Instant,
    /// The `fdinfo` entries of its DRM devices.
    drm_entries: Vec<PathBuf>,
    uses_nvidia: bool,
}

impl Gpu {
    pub fn new() -> Self {
        Self::at("/proc".into(), "libnvidia-ml.so.1".into())
    }

    fn at(proc_root: PathBuf, nvml_library: PathBuf) -> Self {
        Self {
            proc_root,
            processes: HashMap::new(),
            drm: BusyTracker::default(),
            nvidia: Nvidia::new(nvml_library),
        }
    }

    pub fn busiest_percent(&mut self, pids: &[u32], now: Instant) -> Option<f64> {
        self.processes.retain(|pid, _| pids.contains(pid));
        let mut counters = Counters::new();
        let mut uses_nvidia = false;
        for pid in pids {
            let open = self.processes.entry(*pid).or_insert(Descriptors {
                first_seen: now,
                next_scan_at: now,
                drm_entries: Vec::new(),
                uses_nvidia: false,
            });
            if now >= open.next_scan_at {
                open.scan(&self.proc_root.join(pid.to_string()), now);
            }
            uses_nvidia |= open.uses_nvidia;
            for path in &open.drm_entries {
                // A descriptor that has closed, or cannot be read, adds no counter.
                let mut text = String::new();
                if File::open(path)
                    .and_then(|entry| entry.take(FDINFO_LIMIT_BYTES).read_to_string(&mut text))
                    .is_ok()
                {
                    fdinfo::add_client(&text, &mut counters);
                }
            }
        }
        let drm = self.drm.busiest_percent(counters, now);
        // Loading NVML costs memory and wakes a sleeping card, so it is loaded only once a process
        // has an NVIDIA device open.
        let nvidia = uses_nvidia.then(|| self.nvidia.busiest_percent(pids)).flatten();
        drm.into_iter().chain(nvidia).reduce(f64::max)
    }
}

impl Descriptors {
    fn scan(&mut self, process: &Path, now: Instant) {
        let mut count = 0;
        self.uses_nvidia = false;
        self.drm_entries.clear();
        for descriptor in fs::read_dir(process.join("fd")).into_iter().flatten().flatten() {
            count += 1;
            // Descriptors may close during the scan. The symlink is far cheaper to read than the
            // `fdinfo` entry.
            let Ok(target) = fs::read_link(descriptor.path()) else { continue };
            self.uses_nvidia |= target.as_os_str().as_encoded_bytes().starts_with(b"/dev/nvidia");
            if target.starts_with("/dev/dri") {
                self.drm_entries.push(process.join("fdinfo").join(descriptor.file_name()));
            }
        }
        let is_starting = now - self.first_seen < START_UP_PERIOD;
        let interval = if is_starting { Duration::ZERO } else { SCAN_INTERVAL };
        self.next_scan_at = now + interval.max(SCAN_INTERVAL_PER_DESCRIPTOR * count);
    }
}

#[cfg(test)]
mod tests;
