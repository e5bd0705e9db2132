//! The latest readings of CPU, memory and GPU.

use std::{sync::Arc, time::Duration};

use frametare_core::{
    Metric, Row, Sample,
    catalogue::{
        APP_LEDGER, GPU_MEMORY, OPENGL_OBJECTS, PROCESS_CPU, PROCESS_GPU, PROCESS_MEMORY,
        VULKAN_ALLOCATIONS,
    },
};

/// A few times the time between two samples. An older value is missing.
const MAX_AGE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Resources(Vec<(Arc<Metric>, Option<Sample>)>);

#[derive(Clone, Copy, Default)]
pub struct Readings {
    pub cpu_percent: Option<f64>,
    pub memory_bytes: Option<f64>,
    pub gpu_percent: Option<f64>,
    /// The app's, from a ledger.
    pub gpu_memory_bytes: Option<f64>,
    /// That of all programs.
    pub vram_bytes: Option<f64>,
}

impl Resources {
    pub fn push(&mut self, row: &Row) {
        match row {
            Row::Metric(_, metric) => self.0.push((metric.clone(), None)),
            Row::Sample(number, _, sample) => self.0[*number].1 = Some(*sample),
            _ => {}
        }
    }

    pub fn readings(&self, now: Duration) -> Readings {
        // Each process has a ledger of its own.
        let sum_of = |name: &str| {
            let samples = self
                .0
                .iter()
                .filter(|(metric, _)| metric.base_name == name)
                .filter_map(|(_, sample)| *sample);
            let fresh =
                samples.filter(|sample| sample.arrived + MAX_AGE >= now).map(|sample| sample.value);
            fresh.reduce(|sum, value| sum + value).filter(|sum| *sum >= 0.0)
        };
        Readings {
            cpu_percent: sum_of(&PROCESS_CPU.name),
            memory_bytes: sum_of(&PROCESS_MEMORY.name),
            gpu_percent: sum_of(&PROCESS_GPU.name),
            gpu_memory_bytes: [VULKAN_ALLOCATIONS, OPENGL_OBJECTS, APP_LEDGER]
                .iter()
                .find_map(|ledger| sum_of(ledger.bytes)),
            vram_bytes: sum_of(&GPU_MEMORY.name),
        }
    }
}
