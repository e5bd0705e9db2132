//! The catalogue of the metrics that frametare itself names.

use crate::{Metric, Owner, Unit};
pub use crate::{
    device::{android::*, conditions::*, hardware::*, ios::*},
    ledger_names::*,
};

/// The app's CPU time over wall time. 100 is one core.
pub const PROCESS_CPU: Metric = Metric::rate("process.cpu", Unit::Percent, Owner::App);
/// The app's private resident memory.
pub const PROCESS_MEMORY: Metric = Metric::level("process.memory", Unit::Bytes, Owner::App);
/// The detail of a desktop recording that says how [`PROCESS_MEMORY`] was counted.
pub const MEMORY_COUNTING_KEY: &str = "memory_counting";
/// The app's load on its busiest GPU engine.
pub const PROCESS_GPU: Metric =
    Metric::rate("process.gpu", Unit::Percent, Owner::App).within(0.0, 100.0);
/// All of the app's resident memory, as another tool's log has it. It includes what the app shares with others.
pub const PROCESS_RESIDENT_MEMORY: Metric =
    Metric::level("process.resident_memory", Unit::Bytes, Owner::App);
/// The app's GPU memory, as another tool's log has it.
pub const PROCESS_GPU_MEMORY: Metric = Metric::level("process.gpu_memory", Unit::Bytes, Owner::App);
/// The recorder's own CPU.
pub const RECORDER_CPU: Metric = Metric::rate("recorder.cpu", Unit::Percent, Owner::Recorder);
/// The recorder's own memory.
pub const RECORDER_MEMORY: Metric = Metric::level("recorder.memory", Unit::Bytes, Owner::Recorder);
/// The size of the recording so far.
pub const RECORDER_BYTES_WRITTEN: Metric =
    Metric::level("recorder.bytes_written", Unit::Bytes, Owner::Recorder);

/// The recorder's own cost, which every recording has.
pub const RECORDER_METRICS: [Metric; 3] = [RECORDER_CPU, RECORDER_MEMORY, RECORDER_BYTES_WRITTEN];

/// The metrics that a rule can name even if the recording lacks them.
pub fn catalogue() -> impl Iterator<Item = Metric> {
    [PROCESS_CPU, PROCESS_MEMORY, PROCESS_GPU, PROCESS_RESIDENT_MEMORY, PROCESS_GPU_MEMORY]
        .into_iter()
        .chain(RECORDER_METRICS)
        .chain(FOREGROUND_METRICS)
        .chain([ANDROID_DEVICE_GPU, ANDROID_DRIVER_MEMORY, ANDROID_PSS, ANDROID_GRAPHICS])
        .chain(CONDITION_METRICS.iter().cloned())
        .chain(HARDWARE_METRICS)
        .chain(ALL_LEDGERS.iter().copied().flat_map(ledger_metrics))
        .chain([Metric::gauge(VULKAN_SWAPCHAIN_ESTIMATE, Unit::Bytes)])
}

fn ledger_metrics(ledger: &'static LedgerNames) -> impl Iterator<Item = Metric> {
    let of_kinds = ledger.usual_kinds.iter().map(move |kind| KindMetric::names(ledger, kind));
    of_kinds.chain([[ledger.bytes.into(), ledger.count.into()]]).flat_map(|[bytes, count]| {
        [Metric::gauge(&bytes, Unit::Bytes), Metric::gauge(&count, Unit::Count)]
    })
}

/// A detail of a recording that was made with `--gpu-time`.
pub const GPU_TIME_KEY: &str = "gpu_time";
/// A detail of a recording that was made with `--latency`.
pub const LATENCY_KEY: &str = "latency";
/// A detail of a recording that was made with the overlay.
pub const OVERLAY_KEY: &str = "overlay";
