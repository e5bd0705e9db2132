//! A GPU's sensors in sysfs and hwmon. Each driver has files of its own.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Instant,
};

use super::condition::GpuCondition;

/// Whether the device in this folder is powered down. Reading its sensors would wake it, and reading this does not.
pub(super) fn is_asleep(device: &Path) -> bool {
    fs::read_to_string(device.join("power/runtime_status"))
        .is_ok_and(|status| status.starts_with("suspend"))
}

/// The entries of a folder whose names start so, in order.
pub(super) fn entries(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths = Vec::from_iter(
        all.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
            .map(|entry| entry.path()),
    );
    paths.sort();
    paths
}

#[derive(Default)]
pub(super) struct Sensors {
    /// Intel's drivers count energy, in µJ. This is the last count, with its device.
    last_energy: Option<(PathBuf, Instant, f64)>,
}

impl Sensors {
    pub fn read(&mut self, device: &Path, now: Instant) -> GpuCondition {
        let monitors = entries(&device.join("hwmon"), "hwmon");
        let of_monitors = |names: &[&str]| first_number(&monitors, names);
        let of_device = |name| first_number(&[device.into()], &[name]);
        let energy = of_monitors(&["energy1_input", "energy2_input"])
            .map(|energy| (device.to_owned(), now, energy));
        let before = std::mem::replace(&mut self.last_energy, energy.clone())
            .filter(|(other, ..)| other == device);
        let of_energy = energy.zip(before).map(|((_, now, energy), (_, then, before))| {
            (energy - before) / (now - then).as_secs_f64()
        });
        let frequency_mhz = of_monitors(&["freq1_input"])
            .or_else(|| first_number(&entries(&device.join("devfreq"), ""), &["cur_freq"]))
            .map(|hz| hz / 1e6)
            .or_else(|| first_number(&entries(&device.join("drm"), "card"), &["gt_act_freq_mhz"]))
            .or_else(|| of_device("tile0/gt0/freq0/act_freq"));
        GpuCondition {
            temperature_celsius: of_monitors(&["temp1_input", "temp2_input"])
                .map(|millis| millis / 1e3),
            power_watts: of_monitors(&["power1_average", "power1_input"])
                .or(of_energy)
                .filter(|micros| *micros > 0.0)
                .map(|micros| micros / 1e6),
            frequency_mhz,
            memory_bytes: of_device("mem_info_vram_used").map(|bytes| bytes as u64),
        }
    }
}

/// A sensor that has nothing to say, such as the clock of a core that rests, reads 0.
fn first_number(folders: &[PathBuf], names: &[&str]) -> Option<f64> {
    let mut paths = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
    paths.find_map(|path| {
        Some(
            fs::read_to_string(path)
                .ok()?
                .trim()
                .parse::<u64>()
                .ok()
                .filter(|number| *number > 0)? as f64,
        )
    })
}
