//! Polls a desktop app's own metrics, and those of its GPU.

use std::{ops::ControlFlow, sync::Arc, time::Duration};

use frametare_core::{Event, Metric, Owner, Resources, catalogue::*};
use frametare_probe::GpuCondition;

use crate::{
    sampler::samples,
    source::{End, Start},
};

const OF_APP: [Metric; 3] = [PROCESS_CPU, PROCESS_MEMORY, PROCESS_GPU];
const CONDITION_INTERVAL: Duration = Duration::from_secs(2);

fn of_gpu() -> [Metric; 4] {
    let memory = Metric { owner: Owner::Conditions, ..GPU_MEMORY.sparse() };
    [GPU_TEMPERATURE, GPU_POWER, GPU_FREQUENCY, memory]
}

pub(super) fn all() -> Vec<Metric> {
    OF_APP.into_iter().chain(of_gpu()).collect()
}

pub(super) fn needs_gpu(choice: &[String]) -> bool {
    PROCESS_GPU.is_chosen(choice) || of_gpu().iter().any(|metric| metric.is_chosen(choice))
}

/// `read` returns `None` once the process has gone. It is told whether the GPU's condition is due.
pub(super) fn add_poller(
    start: &mut Start,
    choice: &[String],
    pid: u32,
    mut read: impl FnMut(bool) -> Option<(Resources, Option<GpuCondition>)> + Send + 'static,
) {
    let metrics = Vec::from_iter(
        all().into_iter().map(|metric| metric.is_chosen(choice).then(|| Arc::new(metric))),
    );
    // A GPU that was asked for by name shows as missing. Otherwise no counter is no metric.
    let expected = metrics
        .iter()
        .flatten()
        .filter(|metric| !choice.is_empty() || [PROCESS_CPU, PROCESS_MEMORY].contains(metric));
    start.first_events.extend(expected.cloned().map(Event::Metric));
    let timeline = start.timeline.clone();
    let mut condition_due = Duration::ZERO;
    start.pollers.push(Box::new(move |key| {
        let is_due = timeline.now() >= condition_due;
        if is_due {
            condition_due = timeline.now() + CONDITION_INTERVAL;
        }
        let Some((Resources { cpu_percent, memory_bytes, gpu_percent }, condition)) = read(is_due)
        else {
            return ControlFlow::Break(End::ProcessExited);
        };
        let gpu = condition.unwrap_or_default();
        let [memory, gpu_memory] =
            [memory_bytes, gpu.memory_bytes].map(|bytes| bytes.map(|bytes| bytes as f64));
        let values = [
            cpu_percent,
            memory,
            gpu_percent,
            gpu.temperature_celsius,
            gpu.power_watts,
            gpu.frequency_mhz,
            gpu_memory,
        ];
        let chosen = metrics
            .iter()
            .zip(values)
            .filter_map(|(metric, value)| Some((metric.as_ref()?, value)));
        ControlFlow::Continue(samples(timeline.now(), pid, key, chosen))
    }));
}
