//! The few figures that say most about a run or a step.

use std::collections::BTreeMap;

use frametare_core::{Metric, MetricStats, Unit, catalogue::*};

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
    /// For a metric: how many of its slots have a value, and how many it has.
    slots: Option<(u64, u64)>,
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

    /// Such as `9 of 14 values`, if it rests on only a part of the time. A span from the recording's start may lack its first value.
    pub fn coverage(&self, is_from_start: bool) -> Option<String> {
        let (valid, slots) =
            self.slots.filter(|(valid, slots)| valid + u64::from(is_from_start) < *slots)?;
        Some(format!("{valid} of {slots} values"))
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
) -> [KeyFigure; 8] {
    let figure = |name, unit, value, meaning| KeyFigure { name, meaning, value, unit, slots: None };
    let from_frames = |read: fn(&StreamSummary) -> Option<f64>| stream.and_then(read);
    let stats = |choices: &[Metric]| {
        choices.iter().find_map(|metric| Some(&metrics.get(&*metric.name)?.stats))
    };
    let of_metric = |name,
                     unit,
                     stats: Option<&MetricStats>,
                     read: fn(&MetricStats) -> Option<f64>,
                     meaning| KeyFigure {
        slots: stats.map(|stats| (stats.valid, stats.slots)),
        ..figure(name, unit, stats.and_then(read), meaning)
    };
    let fps_meaning = "The mean frame rate: frames over the time that they took.";
    let (gpu, gpu_meaning) = match stats(&[PROCESS_GPU]) {
        None => (stats(&[IOS_DEVICE, ANDROID_DEVICE_GPU]), "The mean load of the whole GPU."),
        own => (own, "The app's mean load on the GPU."),
    };
    [
        match from_frames(|stream| stream.fps) {
            None => of_metric(
                "fps",
                Unit::Fps,
                sampled_frame_rates(metrics).next(),
                |fps| fps.mean,
                fps_meaning,
            ),
            fps => figure("fps", Unit::Fps, fps, fps_meaning),
        },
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
        of_metric(
            "CPU",
            Unit::Percent,
            stats(&[PROCESS_CPU]),
            |cpu| cpu.mean,
            "The app's mean CPU load. 100% is one core.",
        ),
        of_metric("GPU", Unit::Percent, gpu, |gpu| gpu.mean, gpu_meaning),
        of_metric(
            "memory",
            Unit::Bytes,
            stats(&[PROCESS_MEMORY]),
            |memory| memory.median,
            "The median of the app's own memory.",
        ),
    ]
}

impl Summary {
    pub(crate) fn key_figures(&self) -> [KeyFigure; 8] {
        key_figures(self.stream(None), &self.metrics)
    }
}
