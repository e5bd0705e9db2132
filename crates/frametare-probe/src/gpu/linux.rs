//! Linux: DRM client statistics, and NVML where NVIDIA's own driver is in use.

use std::{
    collections::HashMap,
    ffi::OsString,
    fs::{self, File},
    io::{Read, Seek},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use super::{
    busy::{BusyTracker, Counters},
    condition::GpuCondition,
    fdinfo,
    nvml::Nvidia,
    sysfs::{self, Sensors},
};

/// Real DRM entries are about 1 KiB.
const FDINFO_USUAL_BYTES: usize = 4 * 1024;
const FDINFO_LIMIT_BYTES: u64 = 64 * 1024;

/// Of each process. The HUD's probe shares the app's limit on descriptors.
const MAX_KEPT_OPEN: usize = 8;

/// Scanning all descriptors costs more than the rest of a sample. A process opens its GPU as it
/// starts, so every sample scans during this period, and later ones only at [`SCAN_INTERVAL`].
const START_UP_PERIOD: Duration = Duration::from_secs(5);
const SCAN_INTERVAL: Duration = Duration::from_secs(3);
/// The least time between scans, for each descriptor. It keeps scanning near 0.3% of a core for a
/// process with thousands of them.
const SCAN_INTERVAL_PER_DESCRIPTOR: Duration = Duration::from_millis(2);

pub(crate) struct Gpu {
    proc_root: PathBuf,
    sys_root: PathBuf,
    processes: HashMap<u32, Descriptors>,
    drm: BusyTracker,
    nvidia: Nvidia,
    sensors: Sensors,
    /// The work that each DRM device had had at the last reading of the condition.
    work_by_device: HashMap<PathBuf, u64>,
}

/// A process's open GPU descriptors.
struct Descriptors {
    first_seen: Instant,
    next_scan_at: Instant,
    drm_entries: Vec<DrmEntry>,
    uses_nvidia: bool,
}

/// The `fdinfo` entry of a DRM device.
struct DrmEntry {
    path: PathBuf,
    /// The name of the device's node.
    node: OsString,
    /// Opening it costs more than reading it.
    kept_open: Option<File>,
}

impl Gpu {
    pub fn new() -> Self {
        Self::at("/proc".into(), "/sys".into(), "libnvidia-ml.so.1".into())
    }

    fn at(proc_root: PathBuf, sys_root: PathBuf, nvml_library: PathBuf) -> Self {
        Self {
            proc_root,
            sys_root,
            sensors: Sensors::default(),
            work_by_device: HashMap::new(),
            processes: HashMap::new(),
            drm: BusyTracker::default(),
            nvidia: Nvidia::new(nvml_library),
        }
    }

    pub fn busiest_percent(&mut self, pids: &[u32], now: Instant) -> Option<f64> {
        self.processes.retain(|pid, _| pids.contains(pid));
        let mut counters = Counters::new();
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
            for text in open.drm_entries.iter().filter_map(DrmEntry::read) {
                fdinfo::add_client(&text, &mut counters);
            }
        }
        let drm = self.drm.busiest_percent(counters, now);
        let nvidia = self.may_ask_nvidia().then(|| self.nvidia.busiest_percent(pids)).flatten();
        drm.into_iter().chain(nvidia).reduce(f64::max)
    }

    /// Loading NVML costs memory, and any call wakes a card that sleeps.
    fn may_ask_nvidia(&self) -> bool {
        let cards = || sysfs::entries(&self.sys_root.join("bus/pci/drivers/nvidia"), "");
        self.processes.values().any(|open| open.uses_nvidia)
            && !cards().iter().any(|card| sysfs::is_asleep(card))
    }

    pub fn condition(&mut self, now: Instant) -> Option<GpuCondition> {
        let device = self.busiest_drm_device();
        let pids = Vec::from_iter(self.processes.keys().copied());
        let may_guess = device.as_ref().is_none_or(|(_, work)| work.is_none());
        let of_nvidia =
            self.may_ask_nvidia().then(|| self.nvidia.condition(&pids, may_guess)).flatten();
        of_nvidia.or_else(|| {
            let (device, _) = device.filter(|(device, _)| !sysfs::is_asleep(device))?;
            Some(self.sensors.read(&device, now))
        })
    }

    /// The folder of the device that has had most new work, with that work if its driver counts it.
    /// One that has had none is left alone, since a reading would keep it from falling asleep.
    fn busiest_drm_device(&mut self) -> Option<(PathBuf, Option<u64>)> {
        let mut totals = HashMap::<PathBuf, Option<u64>>::new();
        for entry in self.processes.values().flat_map(|open| &open.drm_entries) {
            let Ok(device) =
                self.sys_root.join("class/drm").join(&entry.node).join("device").canonicalize()
            else {
                continue;
            };
            let total = totals.entry(device).or_default();
            let work = entry.read().and_then(|text| fdinfo::work_of_client(&text));
            *total = total.iter().copied().chain(work).reduce(u64::saturating_add);
        }
        let is_only_device = totals.len() == 1;
        let with_new_work = totals.into_iter().filter_map(|(device, total)| match total {
            Some(total) => {
                let before = self.work_by_device.insert(device.clone(), total).unwrap_or(0);
                (total != before).then(|| (device, Some(total.saturating_sub(before))))
            }
            None => is_only_device.then_some((device, None)),
        });
        with_new_work.max_by_key(|(_, work)| *work)
    }
}

impl DrmEntry {
    /// `None` for a descriptor that has closed, or cannot be read.
    fn read(&self) -> Option<String> {
        let opened = self.kept_open.is_none().then(|| File::open(&self.path).ok()).flatten();
        let mut file = self.kept_open.as_ref().or(opened.as_ref())?;
        let mut text = String::with_capacity(FDINFO_USUAL_BYTES);
        file.rewind().ok()?;
        file.take(FDINFO_LIMIT_BYTES).read_to_string(&mut text).ok()?;
        Some(text)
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
            if let Ok(node) = target.strip_prefix("/dev/dri") {
                let path = process.join("fdinfo").join(descriptor.file_name());
                let has_room = self.drm_entries.len() < MAX_KEPT_OPEN;
                let kept_open = has_room.then(|| File::open(&path).ok()).flatten();
                self.drm_entries.push(DrmEntry { path, node: node.into(), kept_open });
            }
        }
        let is_starting = now - self.first_seen < START_UP_PERIOD;
        let interval = if is_starting { Duration::ZERO } else { SCAN_INTERVAL };
        self.next_scan_at = now + interval.max(SCAN_INTERVAL_PER_DESCRIPTOR * count);
    }
}

#[cfg(test)]
mod tests;
