//! Puts the lines of all runs together into the page's plots. `page/data.d.ts` describes the result.

use std::{collections::BTreeMap, time::Duration};

use frametare_core::{
    Cause, Owner, Scope, Timing, Unit,
    catalogue::*,
    stats::{millis, seconds},
};
use itertools::Itertools;
use serde::Serialize;

use super::{
    distribution::{self, Distributions},
    line::Points,
    run::{MAX_STREAMS_PER_FILE, Run, RunStream},
    side_by_side::RunStyle,
};

const FRAME_AT_60_HZ: Duration = Duration::from_nanos(16_666_667);

#[derive(Serialize)]
pub(super) struct Plots<'a> {
    from_s: f64,
    to_s: f64,
    run_count: usize,
    /// The first goes on the first screen, unless it is folded.
    timelines: Vec<Timeline<'a>>,
    /// With a line for each of the first timeline's.
    distributions: Option<Distributions>,
    /// Each with its time, its name and its run.
    markers: Vec<(f64, &'a str, usize)>,
    /// Each with its start, its end, its cause and its run.
    stalls: Vec<(f64, f64, &'a Cause, usize)>,
}

#[derive(Serialize)]
struct Timeline<'a> {
    title: String,
    unit: Unit,
    /// Whether each value stands for a slot, and not for a frame.
    slotted: bool,
    /// Whether each line is drawn on top of those before it.
    stacked: bool,
    /// Whether it is out of sight at first.
    folded: bool,
    lines: Vec<Line<'a>>,
    /// A level, and what to call it.
    budget: Option<(f64, String)>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Line<'a> {
    label: String,
    run: usize,
    /// Its index in the palette.
    color: usize,
    /// The number of its stream, if it is of one.
    stream: Option<usize>,
    /// Whether it is hidden until the reader asks for it.
    is_extra: bool,
    /// Whether 1000 over the mean of its values is a frame rate.
    gives_fps: bool,
    #[serde(flatten)]
    points: &'a Points,
}

impl<'a> Line<'a> {
    fn new(label: &str, run: usize, color: usize, points: &'a Points) -> Self {
        Self {
            label: label.into(),
            run,
            color,
            stream: None,
            is_extra: false,
            gives_fps: false,
            points,
        }
    }
}

impl Timeline<'_> {
    fn new(title: &str, unit: Unit) -> Self {
        Self {
            title: title.into(),
            unit,
            slotted: false,
            stacked: false,
            folded: false,
            lines: Vec::new(),
            budget: None,
            notes: Vec::new(),
        }
    }
}

impl<'a> Plots<'a> {
    pub fn new(runs: &'a [Run], styles: &[RunStyle]) -> Self {
        let numbered = || runs.iter().enumerate();
        let markers = numbered().flat_map(|(number, run)| {
            run.markers.iter().map(move |marker| (marker.at_s, &*marker.name, number))
        });
        let markers = markers.sorted_by(|(one_s, ..), (other_s, ..)| one_s.total_cmp(other_s));
        let stalls = numbered().flat_map(|(number, run)| {
            run.stalls.iter().map(move |stall| {
                let start = stall.at.saturating_sub(stall.length);
                (seconds(start), seconds(stall.at), &stall.cause, number)
            })
        });

        let (time, field_timelines) = frame_timelines(runs, styles);
        let (stacks_of_time, stacks_of_memory): (Vec<_>, Vec<_>) =
            stacks(runs, styles).partition(|timeline| !timeline.slotted);
        let timelines = [
            vec![time],
            stacks_of_time,
            field_timelines,
            stacks_of_memory,
            metric_timelines(runs, styles),
        ]
        .into_iter()
        .flatten();
        let has_something = |timeline: &Timeline| {
            timeline.lines.iter().any(|line| line.points.has_values() && !line.points.is_all_zero())
        };
        let mut timelines = Vec::from_iter(timelines.filter(has_something));
        timelines.sort_by_key(|timeline| timeline.folded);
        let histograms = |most_of_a_run| {
            let streams = runs.iter().flat_map(|run| run.streams.iter().take(most_of_a_run));
            Vec::from_iter(streams.map(|stream| &stream.distribution))
        };
        let shown = histograms(if runs.len() > 1 { 1 } else { usize::MAX });
        Self {
            from_s: runs.iter().map(|run| *run.span.start()).min().map_or(0.0, seconds),
            to_s: runs.iter().map(|run| *run.span.end()).max().map_or(0.0, seconds),
            run_count: runs.len(),
            distributions: distribution::combine(&histograms(usize::MAX), &shown)
                .filter(|_| timelines.first().is_some_and(|first| first.budget.is_some())),
            timelines,
            markers: markers.collect(),
            stalls: stalls.collect(),
        }
    }
}

impl Plots<'_> {
    /// How many colours of the palette its lines need.
    pub fn color_count(&self) -> usize {
        let lines = self.timelines.iter().flat_map(|timeline| &timeline.lines);
        lines.map(|line| line.color + 1).fold(self.run_count, usize::max)
    }
}

/// The plot of frame times, and those of the frames' other values.
fn frame_timelines<'a>(runs: &'a [Run], styles: &[RunStyle]) -> (Timeline<'a>, Vec<Timeline<'a>>) {
    let mut time = Timeline::new("Frame time", Unit::Milliseconds);
    let mut draw = Timeline::new("Draw time", Unit::Milliseconds);
    let mut fields = BTreeMap::new();
    for (number, (run, style)) in runs.iter().zip(styles).enumerate() {
        if run.stream_count > MAX_STREAMS_PER_FILE {
            time.notes.push(format!(
                "{} has {} streams; the plots and the worst frames are of {MAX_STREAMS_PER_FILE} of them.",
                style.label, run.stream_count
            ));
        }
        for (place, stream) in run.streams.iter().enumerate() {
            // Among several runs, the first colours are the runs', and their main streams have those.
            let is_extra = runs.len() > 1 && place > 0;
            let (label, color) = match (runs.len(), place) {
                (1, _) => (stream.summary.name.clone(), place),
                (_, 0) => (style.label.clone(), style.color),
                _ => (
                    format!("{}: {}", style.label, stream.summary.name),
                    runs.len() + time.lines.len() - number - 1,
                ),
            };
            let line = |points| Line {
                stream: Some(stream.summary.number),
                is_extra,
                ..Line::new(&label, number, color, points)
            };
            time.lines.push(Line {
                gives_fps: stream.summary.frame_time != Timing::FromIntendedVsync,
                ..line(&stream.lines.time)
            });
            draw.lines.extend(stream.lines.draw.as_ref().map(line));
            for (field, points) in &stream.lines.fields {
                let timeline = fields
                    .entry(field.key())
                    .or_insert_with(|| Timeline::new(&field.title, field.unit));
                timeline.lines.push(line(points));
            }
        }
    }
    time.budget = Some(budget(runs.iter().flat_map(|run| &run.streams)));
    (time, [draw].into_iter().chain(fields.into_values()).collect())
}

fn budget<'a>(mut streams: impl Iterator<Item = &'a RunStream> + Clone) -> (f64, String) {
    let usual_ms = millis(FRAME_AT_60_HZ);
    match streams.clone().find_map(|stream| stream.summary.budget_ms) {
        Some(budget_ms) => (budget_ms, format!("budget {budget_ms:.1} ms")),
        None if streams.any(|stream| stream.summary.late_pct.is_some()) => {
            (usual_ms, format!("budget {usual_ms:.1} ms, assuming 60 Hz"))
        }
        None => (usual_ms, format!("{usual_ms:.1} ms, which is 60 fps")),
    }
}

/// Each run's split of frame time, and its GPU memory by kind. Among several runs they are folded away.
fn stacks<'a>(runs: &'a [Run], styles: &[RunStyle]) -> impl Iterator<Item = Timeline<'a>> {
    runs.iter().zip(styles).enumerate().flat_map(move |(number, (run, style))| {
        let stack = move |title: &str, unit, lines: Vec<(&str, &'a Points)>| Timeline {
            stacked: true,
            slotted: unit == Unit::Bytes,
            folded: runs.len() > 1,
            lines: (0..)
                .zip(lines)
                .map(|(color, (name, points))| Line::new(name, number, color, points))
                .collect(),
            ..Timeline::new(
                &if runs.len() > 1 { format!("{title}: {}", style.label) } else { title.into() },
                unit,
            )
        };
        let split =
            run.streams.iter().find(|stream| !stream.lines.split.is_empty()).map(|stream| {
                let lines = stream.lines.split.iter().map(|(name, points)| (*name, points));
                let mut timeline =
                    stack("Where each frame's time went", Unit::Milliseconds, lines.collect());
                if run.streams.len() > 1 {
                    timeline.notes.push(format!("Of {}.", stream.summary.name));
                }
                timeline
            });
        let ledgers = run.ledgers.iter().map(move |(title, kinds)| {
            let lines = kinds.iter().map(|(kind, points)| (&**kind, points));
            stack(&format!("{title} by kind"), Unit::Bytes, lines.collect())
        });
        split.into_iter().chain(ledgers)
    })
}

fn metric_timelines<'a>(runs: &'a [Run], styles: &[RunStyle]) -> Vec<Timeline<'a>> {
    let known = [
        (IOS_FPS, "Frame rate"),
        (PROCESS_CPU, "CPU"),
        (PROCESS_MEMORY, "Memory"),
        (PROCESS_RESIDENT_MEMORY, "Resident memory"),
        (PROCESS_GPU, "GPU"),
        (IOS_DEVICE, "GPU"),
        (PROCESS_GPU_MEMORY, "GPU memory"),
        (GPU_MEMORY, "VRAM"),
        (GPU_TEMPERATURE, "GPU temperature, °C"),
        (GPU_POWER, "GPU power, W"),
        (GPU_FREQUENCY, "GPU clock, MHz"),
        (GPU_MEMORY_FREQUENCY, "VRAM clock, MHz"),
        (CPU_TEMPERATURE, "CPU temperature, °C"),
        (CPU_POWER, "CPU power, W"),
    ];
    let mut timelines = BTreeMap::new();
    for (number, (run, style)) in runs.iter().zip(styles).enumerate() {
        for (metric, points) in &run.metrics {
            let place = known.iter().position(|(other, _)| other.name == metric.name);
            let title = place.map_or(metric.name.to_string(), |place| {
                format!("{} ({})", known[place].1, metric.name)
            });
            let is_condition = metric.owner == Owner::Conditions;
            let order = if metric.unit == Unit::Fps {
                0
            } else {
                place.unwrap_or(known.len() + usize::from(is_condition))
            };
            let is_slow = is_condition && run.origin.is_phone();
            let note = if is_slow { "Read every 5 s." } else { "For the whole device." };
            let timeline =
                timelines.entry((order, &metric.name, metric.unit.name())).or_insert(Timeline {
                    notes: Vec::from_iter((metric.scope() == Scope::Device).then(|| note.into())),
                    slotted: true,
                    folded: metric.owner == Owner::Recorder
                        || (metric.ledger.is_some() && runs.len() == 1),
                    ..Timeline::new(&title, metric.unit)
                });
            timeline.lines.push(Line::new(&style.label, number, style.color, points));
        }
    }
    timelines.into_values().collect()
}
