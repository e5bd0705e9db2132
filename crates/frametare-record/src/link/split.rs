//! Splits a frame's time, from the running totals of the thread that presented it.

use std::time::Duration;

use frametare_core::{FrameField, frame_field, stats::millis};
use frametare_link::protocol::ThreadTimes;

/// The values of a frame that took `time`, during which the totals went from `before` to `after`.
pub(crate) fn frame_values(
    before: &ThreadTimes,
    after: &ThreadTimes,
    time: Duration,
) -> Vec<(FrameField, f64)> {
    if after.thread != before.thread {
        return Vec::new();
    }
    let grown = |after: u64, before| Duration::from_nanos(after.saturating_sub(before)).min(time);
    let gpu_wait = grown(after.gpu_wait_ns, before.gpu_wait_ns);
    let running = grown(after.running_ns, before.running_ns).min(time - gpu_wait);
    let compilation = grown(after.compilation_ns, before.compilation_ns);
    let core_wait = after.core_wait_ns.zip(before.core_wait_ns);
    let values = [
        (frame_field::CPU_TIME, Some(running)),
        (frame_field::GPU_WAIT, Some(gpu_wait)),
        (frame_field::BLOCKED, Some(time - gpu_wait - running)),
        (frame_field::CORE_WAIT, core_wait.map(|(after, before)| grown(after, before))),
        (frame_field::COMPILATION, Some(compilation).filter(|time| !time.is_zero())),
    ];
    values.into_iter().filter_map(|(field, time)| Some((field, millis(time?)))).collect()
}
