//! What to record.

use std::time::Duration;

use frametare_core::{Metric, SourceInterval, catalogue::*};

/// Where frames are read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum FrameSource {
    /// Each window and each layer that produces any.
    #[default]
    Auto,
    Gfxinfo,
    SurfaceFlinger,
}

pub struct Settings {
    pub package: String,
    pub launch: bool,
    pub frames: FrameSource,
    /// The layers with this in their name, in the place of those that look like the app's.
    pub layer: Option<String>,
    pub meminfo_every: Option<Duration>,
    /// Those of [`metrics`] that are wanted, or none for all.
    pub metrics: Vec<String>,
    pub source_interval: SourceInterval,
}

impl Settings {
    pub fn wants(&self, metric: &Metric) -> bool {
        metric.is_chosen(&self.metrics)
    }
}

/// The metrics that can be left out, so that the phone has less to do.
pub fn metrics() -> Vec<Metric> {
    let own = [PROCESS_CPU, PROCESS_MEMORY, PROCESS_GPU, ANDROID_DEVICE_GPU, ANDROID_DRIVER_MEMORY];
    [&own, CONDITION_METRICS].concat()
}
