//! The metrics and channels of an Android device.

use crate::{Metric, Owner, Unit};

/// The load of an Adreno GPU, from all apps together.
pub const ANDROID_DEVICE_GPU: Metric =
    Metric::level("android.device.gpu", Unit::Percent, Owner::Device).within(0.0, 100.0);
/// The memory that an Android GPU's driver holds for the app, including hwui's caches.
pub const ANDROID_DRIVER_MEMORY: Metric =
    Metric::level("gpu.memory.driver_total", Unit::Bytes, Owner::App);
/// An Android app's proportional set size.
pub const ANDROID_PSS: Metric =
    Metric::level("android.meminfo.pss", Unit::Bytes, Owner::App).sparse();
/// The part of an Android app's proportional set size that is graphics memory.
pub const ANDROID_GRAPHICS: Metric =
    Metric::level("android.meminfo.graphics", Unit::Bytes, Owner::App).sparse();
/// The channel of the raw events behind an Android app's CPU and memory.
pub const ANDROID_APP: &str = "android.app";
/// A detail with this and a command's name is a JSON object of what it cost: `count`, `mean_ms` and `max_ms`.
pub const DEVICE_COMMAND_PREFIX: &str = "device_command.";
