//! What to record.

use std::time::Duration;

use frametare_core::{Metric, SourceInterval, metric::*};

/// Where frames are read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum FrameSource {
    /// Each window and each layer that produces any.
    #[default]
    Auto,
    /// Windows only.
    Gfxinfo,
    /// Layers only.
    SurfaceFlinger,
}

/// What to record.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The app's package name.
    pub package: String,
    /// Where its frames are read.
    pub frames: FrameSource,
    /// The layers with this in their name, in the place of those that look like the app's.
    pub layer: Option<String>,
    /// How often to run `dumpsys meminfo`, if at all.
    pub meminfo_every: Option<Duration>,
    /// Those of [`Settings::METRICS`] and of [`CONDITION_METRICS`] that are wanted, or none for all.
    pub metrics: Vec<String>,
    /// How often the metrics are read.
    pub source_interval: SourceInterval,
}

impl Settings {
    /// The metrics that can be left out, so that the phone has less to do.
    pub const METRICS: [Metric; 5] =
        [PROCESS_CPU, PROCESS_MEMORY, PROCESS_GPU, ANDROID_DEVICE_GPU, ANDROID_DRIVER_MEMORY];

    pub(crate) fn wants(&self, metric: &Metric) -> bool {
        is_chosen(&self.metrics, metric)
    }
}
