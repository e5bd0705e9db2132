//! The few figures that say most about a run or a step.

use std::collections::BTreeMap;

use frametare_core::{
    Unit,
    metric::{IOS_FPS, PROCESS_CPU, PROCESS_MEMORY},
};

use crate::{MetricSummary, StreamSummary, Summary, format::fixed, table::or_unknown};

pub(crate) struct KeyFigure {
    pub name: &'static str,
    pub meaning: &'static str,
    pub value: Option<f64>,
    unit: Unit,
}

impl KeyFigure {
    /// Its value, with the unit unless the name is that.
    pub fn words(&self) -> String {
        or_unknown(self.value, |value| match self.unit {
            Unit::Fps => fixed(value, 1),
            Unit::Milliseconds => fixed(value, 1) + " ms",
            unit => unit.format(value),
        })
    }
}

/// Always the same figures, in the same order.
pub(crate) fn of(
    stream: Option<&StreamSummary>,
    metrics: &BTreeMap<String, MetricSummary>,
) -> [KeyFigure; 7] {
    let figure = |name, unit, value, meaning| KeyFigure { name, meaning, value, unit };
    let of_frames = |read: fn(&StreamSummary) -> Option<f64>| stream.and_then(read);
    let stats = |name: &str| metrics.get(name).map(|metric| &metric.stats);
    let sampled_fps = || stats(&IOS_FPS.name).or(stats("mangohud.fps"))?.mean;
    [
        figure(
            "fps",
            Unit::Fps,
            of_frames(|it| it.stats.fps).or_else(sampled_fps),
            "The mean frame rate: frames over the time that they took.",
        ),
        figure(
            "1% low",
            Unit::Fps,
            of_frames(|it| it.stats.low1_fps),
            "The frame rate of the slowest 1% of frames: 1000 / their mean time in ms. Far below the mean, it feels uneven.",
        ),
        figure(
            "0.1% low",
            Unit::Fps,
            of_frames(|it| it.low01_fps),
            "The frame rate of the slowest 0.1% of frames.",
        ),
        figure(
            "p99",
            Unit::Milliseconds,
            of_frames(|it| it.stats.p99_ms),
            "99% of frames took this long or less.",
        ),
        figure(
            "hitches",
            Unit::Count,
            of_frames(|it| Some(it.hitches? as f64)),
            "Frames that took over twice as long as those around them, and at least 8 ms more.",
        ),
        figure(
            "CPU",
            Unit::Percent,
            stats(&PROCESS_CPU.name).and_then(|it| it.mean),
            "The app's mean CPU load. 100% is one core.",
        ),
        figure(
            "memory",
            Unit::Bytes,
            stats(&PROCESS_MEMORY.name).and_then(|it| it.median),
            "The median of the app's own memory.",
        ),
    ]
}

impl Summary {
    pub(crate) fn key_figures(&self) -> [KeyFigure; 7] {
        of(self.stream(None), &self.metrics)
    }
}
