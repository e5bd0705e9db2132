//! What a recording asks of the hooks, beyond frames.

use std::{env, sync::LazyLock};

/// Set for a command that is recorded with `--gpu-time`.
pub const GPU_TIME_VARIABLE: &str = "FRAMETARE_GPU_TIME";
/// Set for a command that is recorded with `--latency`.
pub const LATENCY_VARIABLE: &str = "FRAMETARE_LATENCY";
/// Set for a command that has the overlay.
pub const OVERLAY_VARIABLE: &str = "FRAMETARE_OVERLAY";

static WANTED: LazyLock<[bool; 3]> = LazyLock::new(|| {
    [GPU_TIME_VARIABLE, LATENCY_VARIABLE, OVERLAY_VARIABLE].map(|name| env::var_os(name).is_some())
});

/// Whether the GPU's work is to be timed.
#[inline]
pub fn wants_gpu_time() -> bool {
    WANTED[0]
}

/// Whether the times of input and of the display are wanted.
#[inline]
pub fn wants_latency() -> bool {
    WANTED[1]
}

/// Whether the overlay is to be drawn.
#[inline]
pub fn wants_overlay() -> bool {
    WANTED[2]
}

/// Whether the app's input is listened to, for its times or for the overlay's keys.
#[inline]
pub fn wants_input() -> bool {
    wants_latency() || wants_overlay()
}
