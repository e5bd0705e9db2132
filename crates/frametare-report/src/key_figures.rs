//! The few figures that say most about a run or a step.

use std::collections::BTreeMap;

use frametare_core::{
    MetricStats, Unit,
    catalogue::{IOS_FPS, PROCESS_CPU, PROCESS_MEMORY},
};

use crate::{
    MetricSummary, StreamSummary, Summary,
    format::{fixed, ms},
    table::or_unknown,
};

pub(crate) struct KeyFigure {
    pub name: &'static str,
    pub meaning: &'static str,
    pub value: Option<f64>,
    unit: Unit,
}

impl KeyFigure {
    /// Its value, with the unit unless the name is that.
    pub fn text(&self) -> String {
        or_unknown(self.value, |value| match self.unit {
            Unit::Fps => fixed(value, 1),
            Unit::Milliseconds => ms(value),
            unit => unit.format(value),
        })
    }
}

/// The frame rates that a source gives in place of frames.
pub(crate) fn sampled_frame_rates(
    metrics: &BTreeMap<String, MetricSummary>,
) -> impl Iterator<Item = &MetricStats> {
    let rates = [metrics.get(&*IOS_FPS.name), metrics.get("mangohud.fps")];
    rates.into_iter().flatten().map(|rate| &rate.stats)
}

/// Always the same figures, in the same order.
pub(crate) fn key_figures(
    stream: Option<&StreamSummary>,
    metrics: &BTreeMap<String, MetricSummary>,
) -> [KeyFigure; 7] {
    let figure = |name, unit, value, meaning| KeyFigure { name, meaning, value, unit };
    let from_frames = |read: fn(&StreamSummary) -> Option<f64>| stream.and_then(read);
    let stats = |name: &str| metrics.get(name).map(|metric| &metric.stats);
    let sampled_fps = || sampled_frame_rates(metrics).next()?.mean;
    [
        figure(
            "fps",
            Unit::Fps,
            from_frames(|stream| stream.fps).or_else(sampled_fps),
            "The mean frame rate: frames over the time that they took.",
        ),
        figure(
            "1% low",
            Unit::Fps,
            from_frames(|stream| stream.low1_fps),
            "The frame rate of the slowest 1% of frames: 1000 / their mean time in ms. Far below the mean, it feels uneven.",
        ),
        figure(
            "0.1% low",
            Unit::Fps,
            from_frames(|stream| stream.low01_fps),
            "The frame rate of the slowest 0.1% of frames.",
        ),
        figure(
            "p99",
            Unit::Milliseconds,
            from_frames(|stream| stream.p99_ms),
            "99% of frames took this long or less.",
        ),
        figure(
            "hitches",
            Unit::Count,
            from_frames(|stream| Some(stream.hitches? as f64)),
            "Frames that took over twice as long as those around them, and at least 8 ms more.",
        ),
        figure(
            "CPU",
            Unit::Percent,
            stats(&PROCESS_CPU.name).and_then(|cpu| cpu.mean),
            "The app's mean CPU load. 100% is one core.",
        ),
        figure(
            "memory",
            Unit::Bytes,
            stats(&PROCESS_MEMORY.name).and_then(|memory| memory.median),
            "The median of the app's own memory.",
        ),
    ]
}

impl Summary {
    pub(crate) fn key_figures(&self) -> [KeyFigure; 7] {
        key_figures(self.stream(None), &self.metrics)
    }
}
