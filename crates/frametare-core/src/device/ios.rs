//! The metrics and channels of an iPhone or iPad.

use crate::{Metric, Owner, Unit};

const fn utilization(name: &'static str) -> Metric {
    Metric::level(name, Unit::Percent, Owner::Foreground).within(0.0, 100.0)
}

/// The load of an iPhone's fragment stage, for whatever is on its screen.
pub const IOS_RENDERER: Metric = utilization("ios.foreground.gpu.renderer_utilization");
/// The load of an iPhone's vertex and tiling stage.
pub const IOS_TILER: Metric = utilization("ios.foreground.gpu.tiler_utilization");
/// The load of an iPhone's whole GPU.
pub const IOS_DEVICE: Metric = utilization("ios.foreground.gpu.device_utilization");
/// The frame rate of an iPhone's whole screen.
pub const IOS_FPS: Metric = Metric::rate("ios.foreground.fps", Unit::Fps, Owner::Foreground);
/// The system memory that an iPhone's GPU has in use.
pub const IOS_GPU_MEMORY: Metric =
    Metric::level("ios.foreground.gpu.memory", Unit::Bytes, Owner::Foreground);
/// By default an iPhone sends at 0.988 Hz, so a 1 s slot now and then gets no sample. This policy
/// asks it for about twice that.
pub const IOS_POLICY: &str = "renderer-headroom2x.v1";
/// What the policy passes to `setSamplingRate:`. Its unit is not known.
pub const IOS_POLICY_RATE: f64 = 5.0;
/// A measured rate under this shows that the policy had no effect.
pub const IOS_POLICY_MIN_HZ: f64 = 1.8;
/// The channel of the raw events behind an iPhone's five metrics.
pub const IOS_GRAPHICS: &str = "ios.graphics";
/// The channel of the raw events behind an iOS app's CPU and memory.
pub const IOS_APP: &str = "ios.app";
/// The channel of the raw events that hold the kernel's frames against Core Animation's rate, about one a second.
pub const IOS_FRAMES: &str = "ios.frames";

/// The metrics that describe whatever is on the screen.
pub const FOREGROUND_METRICS: [Metric; 5] =
    [IOS_RENDERER, IOS_TILER, IOS_DEVICE, IOS_FPS, IOS_GPU_MEMORY];
