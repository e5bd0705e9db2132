//! The metrics and channels of an Android device.

use crate::{Metric, Scope, Unit, metric::of_process};

/// The load of an Adreno GPU, from all apps together.
pub const ANDROID_DEVICE_GPU: Metric =
    Metric::known("android.device.gpu", Unit::Percent, Scope::Device, 100.0);
/// The memory that an Android GPU's driver holds for the app, including hwui's caches.
pub const ANDROID_DRIVER_MEMORY: Metric = of_process("gpu.memory.driver_total", Unit::Bytes);
/// An Android app's proportional set size.
pub const ANDROID_PSS: Metric = of_process("android.meminfo.pss", Unit::Bytes);
/// The part of an Android app's proportional set size that is graphics memory.
pub const ANDROID_GRAPHICS: Metric = of_process("android.meminfo.graphics", Unit::Bytes);
/// The channel of the raw events behind an Android app's CPU and memory.
pub const ANDROID_APP: &str = "android.app";
/// A detail with this and a command's name is a JSON object of what it cost: `count`, `mean_ms` and `max_ms`.
pub const DEVICE_COMMAND_PREFIX: &str = "device_command.";
