//! Splits a frame's time, from the running totals of the thread that presented it.

use std::time::Duration;

use frametare_core::{FrameField, frame_field, stats::millis};
use frametare_link::protocol::ThreadTimes;

/// A shorter wait for other threads explains nothing, and is not worth its place in the file.
const MIN_STORED_WAIT: Duration = Duration::from_micros(500);

/// A driver compiles a shader at the overlay's first draw, which takes far longer than any later one.
const MIN_OVERLAY_SET_UP: Duration = Duration::from_millis(8);

/// Whether the overlay took much of a frame to set itself up. Such a frame says nothing of the app.
pub(crate) fn is_overlays_set_up(
    before: &ThreadTimes,
    after: &ThreadTimes,
    time: Duration,
) -> bool {
    let overlay = Duration::from_nanos(after.overlay_ns.saturating_sub(before.overlay_ns));
    after.thread == before.thread && overlay >= MIN_OVERLAY_SET_UP.max(time / 3)
}

/// The values of a frame that took `time`, during which the totals went from `before` to `after`.
pub(crate) fn frame_values(
    before: &ThreadTimes,
    after: &ThreadTimes,
    time: Duration,
    event_wait: Duration,
) -> Vec<(FrameField, f64)> {
    if after.thread != before.thread {
        return Vec::new();
    }
    let grown_if_read = |read: &dyn Fn(&ThreadTimes) -> Option<u64>| {
        Some(Duration::from_nanos(read(after)?.saturating_sub(read(before)?)).min(time))
    };
    let grown = |read: fn(&ThreadTimes) -> u64| {
        grown_if_read(&|times| Some(read(times))).unwrap_or_default()
    };
    let gpu_wait = grown(|times| times.gpu_wait_ns);
    let running = grown(|times| times.running_ns).min(time - gpu_wait);
    let overlay = grown(|times| times.overlay_ns).min(time - gpu_wait - running);
    let blocked = time - gpu_wait - running - overlay;
    let core_wait = grown_if_read(&|times| times.core_wait_ns);

    let not_for_threads =
        grown(|times| times.slept_ns) + event_wait + core_wait.unwrap_or_default();
    let for_threads = blocked.saturating_sub(not_for_threads);
    // A software renderer's drawing is the GPU's, also in a call that is not timed, such as a draw that reads a texture.
    let others_running = grown(|times| times.others_running_ns);
    let drawing = grown_if_read(&|times| times.drawing_ns).unwrap_or_default();
    let software_wait = drawing.saturating_sub(gpu_wait).min(for_threads).min(others_running);
    let (gpu_wait, blocked, for_threads) =
        (gpu_wait + software_wait, blocked - software_wait, for_threads - software_wait);
    let thread_wait = (others_running - software_wait).min(for_threads);
    let driver_wait =
        grown_if_read(&|times| times.driver_busy_ns).map(|busy| busy.min(gpu_wait + for_threads));
    let compilation = grown(|times| times.compilation_ns)
        + grown(|times| times.others_compilation_ns).min(for_threads);
    let is_worth_storing = |time: &Duration| *time >= MIN_STORED_WAIT;
    let values = [
        (frame_field::CPU_TIME, Some(running)),
        (frame_field::GPU_WAIT, Some(gpu_wait)),
        (frame_field::BLOCKED, Some(blocked)),
        (frame_field::CORE_WAIT, core_wait),
        (frame_field::THREAD_WAIT, Some(thread_wait).filter(is_worth_storing)),
        (frame_field::SOFTWARE_WAIT, Some(software_wait).filter(is_worth_storing)),
        (frame_field::DRIVER_WAIT, driver_wait.filter(is_worth_storing)),
        (frame_field::OVERLAY_TIME, Some(overlay).filter(|time| !time.is_zero())),
        (frame_field::COMPILATION, Some(compilation.min(time)).filter(|time| !time.is_zero())),
    ];
    values.into_iter().filter_map(|(field, time)| Some((field, millis(time?)))).collect()
}
