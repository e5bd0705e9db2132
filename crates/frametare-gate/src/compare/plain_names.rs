//! What a reader who has never used frametare would call each figure.

use super::pair::FigurePair;
use crate::figure::Part;

/// By a figure's name in a rule.
#[rustfmt::skip]
const FIGURES: &[(&str, &str)] = &[
    ("frames.fps", "Frame rate"),
    ("frames.low1_fps", "1% low"),
    ("frames.low01_fps", "0.1% low"),
    ("frames.mean_ms", "Mean frame time"),
    ("frames.p50_ms", "Median frame time"),
    ("frames.p95_ms", "p95 frame time"),
    ("frames.p99_ms", "p99 frame time"),
    ("frames.p999_ms", "p99.9 frame time"),
    ("frames.max_ms", "Longest frame"),
    ("frames.hitches", "Hitches"),
    ("frames.hitch_ms_per_s", "Time lost to hitches per second"),
    ("frames.jank", "Janky frames"),
    ("frames.big_jank", "Very janky frames"),
    ("frames.stutter_pct", "Time in janky frames"),
    ("frames.late_pct", "Late frames"),
    ("frames.max_gap_s", "Longest time with no frame"),
    ("frames.first_s", "Time to first frame"),
    ("frames.startup_s", "Start-up time"),
    ("frames.idle_s", "Time idle"),
    ("frames.frozen_s", "Time frozen"),
    ("frames.draw_mean_ms", "Mean draw time"),
    ("frames.draw_p95_ms", "p95 draw time"),
    ("frames.cpu_mean_ms", "CPU time per frame"),
    ("frames.gpu_mean_ms", "GPU time per frame"),
    ("frames.gpu_after_present_mean_ms", "GPU time after the present"),
    ("frames.until_displayed_p50_ms", "Median time to the display"),
    ("frames.until_displayed_p95_ms", "p95 time to the display"),
    ("frames.input_to_frame_p50_ms", "Median time from input to frame"),
    ("frames.input_to_frame_p95_ms", "p95 time from input to frame"),
    ("frames.input_to_frame_max_ms", "Longest time from input to frame"),
    ("frames.input_to_display_p50_ms", "Median time from input to display"),
    ("frames.input_to_display_p95_ms", "p95 time from input to display"),
    ("frames.input_to_display_max_ms", "Longest time from input to display"),
    ("crashed_or_hung_pct", "Runs that crashed or hung"),
    ("workload_pct", "Workload done"),
    ("stalls.count", "Main thread stalls"),
    ("stalls.max_ms", "Longest stall"),
    ("stalls.total_ms", "Time stalled"),
];

/// By a metric's name, or a ledger's key.
#[rustfmt::skip]
const SUBJECTS: &[(&str, &str)] = &[
    ("process.cpu", "CPU"),
    ("process.memory", "Memory"),
    ("process.gpu", "GPU load"),
    ("gpu_memory", "GPU memory"),
    ("gpu.memory.bytes", "GPU memory"),
    ("gpu.memory.count", "GPU objects"),
    ("gpu.memory.driver_total", "GPU memory, by the driver"),
    ("opengl_memory", "OpenGL memory"),
    ("opengl.memory.bytes", "OpenGL memory"),
    ("opengl.memory.count", "OpenGL objects"),
    ("vulkan_memory", "Vulkan memory"),
    ("vulkan.memory.bound", "Vulkan memory"),
    ("vulkan.memory.objects", "Vulkan objects"),
    ("vulkan_allocations", "Allocated Vulkan memory"),
    ("vulkan.memory.allocated", "Allocated Vulkan memory"),
    ("vulkan.memory.allocations", "Vulkan allocations"),
    ("ios.foreground.fps", "Frame rate"),
    ("ios.foreground.gpu.device_utilization", "GPU load"),
    ("ios.foreground.gpu.renderer_utilization", "GPU renderer load"),
    ("ios.foreground.gpu.tiler_utilization", "GPU tiler load"),
    ("ios.foreground.gpu.memory", "GPU memory"),
    ("android.device.gpu", "Device GPU load"),
    ("android.meminfo.pss", "Memory (PSS)"),
    ("android.meminfo.graphics", "Graphics memory"),
];

fn find(table: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    table.iter().find(|(known, _)| *known == name).map(|(_, plain)| *plain)
}

/// That of a figure's name in a rule, with no step or stream.
pub(crate) fn plain_name_of(name: &str) -> Option<String> {
    find(FIGURES, name).map(String::from).or_else(|| {
        let (subject, key) = name.rsplit_once('.')?;
        let subject = find(SUBJECTS, subject)?;
        Some(match key {
            "peak_bytes" => format!("{subject}, peak"),
            "leaked_bytes" => format!("{subject}, leaked"),
            "leaked_count" => format!("{subject}, objects leaked"),
            _ => subject.into(),
        })
    })
}

/// With its step or its stream. A figure that has no plain name keeps its own.
pub(super) fn plain_name(pair: &FigurePair) -> String {
    let (own, key) = (pair.figure.name(), pair.figure.definition.key);
    let Some(plain) = plain_name_of(&own) else { return pair.name.clone() };
    let within =
        |start: &str, end: &str| pair.name.strip_prefix(start)?.strip_suffix(&format!("].{end}"));
    match (within("steps[", &own), within("frames[", key)) {
        (Some(step), _) if pair.is_of_step => format!("{plain} in step \"{step}\""),
        (_, Some(stream)) if pair.figure.part == Part::Frames => format!("{plain} of \"{stream}\""),
        _ => plain,
    }
}
