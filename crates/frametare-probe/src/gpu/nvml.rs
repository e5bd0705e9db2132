//! NVIDIA's driver keeps no DRM statistics. Its library is loaded at run time, if it is there.

use std::{cell::OnceCell, collections::HashMap, path::PathBuf};

use nvml_wrapper::{
    Device, Nvml,
    enum_wrappers::device::{Clock, TemperatureSensor},
    error::NvmlError,
};

use super::condition::GpuCondition;

pub(super) struct Nvidia {
    library: PathBuf,
    nvml: OnceCell<Option<Nvml>>,
    /// For each device, the driver's timestamp of the newest sample that was seen.
    seen_until_us: HashMap<u32, u64>,
}

impl Nvidia {
    pub fn new(library: PathBuf) -> Self {
        Self { library, nvml: OnceCell::new(), seen_until_us: HashMap::new() }
    }

    /// Of the device that lists one of the processes. In a container none does, and then it must be the only one.
    pub fn condition(&self, pids: &[u32], may_guess: bool) -> Option<GpuCondition> {
        let nvml = self.nvml.get()?.as_ref()?;
        let devices = Vec::from_iter(
            (0..nvml.device_count().ok()?).filter_map(|index| nvml.device_by_index(index).ok()),
        );
        let only = devices.first().filter(|_| may_guess && devices.len() == 1);
        let device = devices.iter().find(|device| has_client(device, pids)).or(only)?;
        Some(GpuCondition {
            temperature_celsius: device.temperature(TemperatureSensor::Gpu).ok().map(f64::from),
            power_watts: device.power_usage().ok().map(|milliwatts| f64::from(milliwatts) / 1e3),
            frequency_mhz: device.clock_info(Clock::Graphics).ok().map(f64::from),
            memory_bytes: device.memory_info().ok().map(|memory| memory.used),
        })
    }

    pub fn busiest_percent(&mut self, pids: &[u32]) -> Option<f64> {
        let load = || Nvml::builder().lib_path(self.library.as_os_str()).init().ok();
        let nvml = self.nvml.get_or_init(load).as_ref()?;
        (0..nvml.device_count().ok()?)
            .filter_map(|index| {
                // The first result covers an unknown period, so it is only a baseline.
                let has_baseline = self.seen_until_us.contains_key(&index);
                let seen_until_us = self.seen_until_us.entry(index).or_default();
                device_percent(&nvml.device_by_index(index).ok()?, pids, seen_until_us)
                    .filter(|_| has_baseline)
            })
            .reduce(f64::max)
    }
}

fn has_client(device: &Device, pids: &[u32]) -> bool {
    let clients = [device.running_graphics_processes(), device.running_compute_processes()];
    clients.iter().flatten().flatten().any(|client| pids.contains(&client.pid))
}

fn device_percent(device: &Device, pids: &[u32], seen_until_us: &mut u64) -> Option<f64> {
    let mut samples = match device.process_utilization_stats(*seen_until_us) {
        Ok(samples) => samples,
        // The driver returns this when no process was busy.
        Err(NvmlError::NotFound) => Vec::new(),
        Err(_) => return None,
    };
    samples.retain(|sample| sample.timestamp > *seen_until_us);
    *seen_until_us = samples.iter().map(|sample| sample.timestamp).max().unwrap_or(*seen_until_us);
    samples.retain(|sample| pids.contains(&sample.pid));
    if samples.is_empty() {
        // Only busy processes have samples. No samples means idle if the driver lists the process.
        // In a container the driver knows it by another id, so the load is unknown.
        return has_client(device, pids).then_some(0.0);
    }

    // A process may have several samples: take their mean, and add the processes up.
    let mut engines = [0.0; 3];
    for sample in &samples {
        let process_sample_count = samples.iter().filter(|other| other.pid == sample.pid).count();
        for (total, percent) in
            engines.iter_mut().zip([sample.sm_util, sample.enc_util, sample.dec_util])
        {
            if percent > 100 {
                return None;
            }
            *total += f64::from(percent) / process_sample_count as f64;
        }
    }
    engines.into_iter().reduce(f64::max).map(|percent| percent.min(100.0))
}
