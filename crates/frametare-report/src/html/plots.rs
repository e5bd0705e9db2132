//! Puts the lines of all runs together into the page's plots.

use std::collections::BTreeMap;

use frametare_core::{Scope, UNKNOWN_DISPLAY_BUDGET, Unit, stats::millis};
use serde::Serialize;

use super::{
    histogram::{self, Histogram},
    line::Points,
    run::{MAX_STREAMS_OF_A_FILE, Run},
    worst::{MAX_WORST_FRAMES, WorstFrame},
};

#[derive(Serialize)]
pub(super) struct Plots<'a> {
    duration_s: f64,
    timelines: Vec<Timeline<'a>>,
    histogram: Option<Histogram>,
    markers: Vec<(f64, String)>,
    worst_frames: Vec<WorstFrame>,
}

#[derive(Serialize)]
struct Timeline<'a> {
    title: String,
    unit: Unit,
    /// Whether each value stands for the slot that ends at it, and not for a moment.
    slotted: bool,
    /// Whether each line is drawn on top of those before it.
    stacked: bool,
    lines: Vec<Line<'a>>,
    /// A level, and what to call it.
    budget: Option<(f64, String)>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Line<'a> {
    label: String,
    /// Its index in the palette.
    color: usize,
    #[serde(flatten)]
    points: &'a Points,
}

impl Timeline<'_> {
    fn new(title: &str, unit: Unit) -> Self {
        Self {
            title: title.into(),
            unit,
            slotted: false,
            stacked: false,
            lines: Vec::new(),
            budget: None,
            notes: Vec::new(),
        }
    }
}

/// With several runs, a name says which run it is of.
fn label(runs: &[Run], run: &Run, name: &str) -> String {
    if runs.len() > 1 { format!("{}: {name}", run.name) } else { name.to_owned() }
}

pub(super) fn of(runs: &[Run]) -> Plots<'_> {
    let mut markers = Vec::new();
    let mut worst_frames = Vec::new();
    for run in runs {
        markers
            .extend(run.markers.iter().map(|it| (it.at.as_secs_f64(), label(runs, run, &it.name))));
        for mut frame in run.worst_frames.iter().cloned() {
            frame.stream = label(runs, run, &frame.stream);
            worst_frames.push(frame);
        }
    }
    markers.sort_by(|(one_s, _), (other_s, _)| one_s.total_cmp(other_s));
    worst_frames.sort_by(|one, other| other.total_ms.total_cmp(&one.total_ms));
    worst_frames.truncate(MAX_WORST_FRAMES);

    let timelines = of_frames(runs).chain(of_ledgers(runs)).chain(of_metrics(runs));
    let bins = runs.iter().flat_map(|run| &run.streams).map(|stream| &stream.bins);
    Plots {
        duration_s: runs.iter().map(|run| run.duration).max().unwrap_or_default().as_secs_f64(),
        timelines: timelines.filter(|timeline| !timeline.lines.is_empty()).collect(),
        histogram: histogram::of(&Vec::from_iter(bins)),
        markers,
        worst_frames,
    }
}

fn of_frames(runs: &[Run]) -> impl Iterator<Item = Timeline<'_>> {
    let mut time = Timeline::new("Frame time", Unit::Milliseconds);
    let mut draw = Timeline::new("Draw time", Unit::Milliseconds);
    let mut fields = BTreeMap::new();
    for (number, run) in runs.iter().enumerate() {
        if run.stream_count > MAX_STREAMS_OF_A_FILE {
            time.notes.push(format!(
                "{} has {} streams; the {MAX_STREAMS_OF_A_FILE} with most frames are plotted.",
                run.name, run.stream_count
            ));
        }
        // Each run's main stream has the colour of that run's metrics.
        for (stream, color) in run.streams.iter().zip((number..).step_by(runs.len())) {
            let line = |points| Line { label: label(runs, run, &stream.name), color, points };
            time.lines.push(line(&stream.time));
            draw.lines.extend(stream.draw.as_ref().map(line));
            for (field, points) in &stream.fields {
                let timeline = fields.entry(field.key());
                timeline
                    .or_insert_with(|| Timeline::new(&field.title, field.unit))
                    .lines
                    .push(line(points));
            }
        }
    }
    let budget_ms = runs.iter().flat_map(|run| &run.streams).find_map(|stream| stream.budget_ms);
    time.budget = Some(match budget_ms {
        Some(budget_ms) => (budget_ms, format!("budget {budget_ms:.1} ms")),
        None => (millis(UNKNOWN_DISPLAY_BUDGET), "60 Hz (budget unknown)".into()),
    });
    [time, draw].into_iter().chain(fields.into_values())
}

fn of_ledgers(runs: &[Run]) -> impl Iterator<Item = Timeline<'_>> {
    runs.iter().flat_map(move |run| {
        run.ledgers.iter().map(move |(title, kinds)| Timeline {
            slotted: true,
            stacked: true,
            lines: (kinds.iter().enumerate())
                .map(|(color, (kind, points))| Line { label: kind.clone(), color, points })
                .collect(),
            ..Timeline::new(&label(runs, run, &format!("{title} by kind")), Unit::Bytes)
        })
    })
}

fn of_metrics(runs: &[Run]) -> impl Iterator<Item = Timeline<'_>> {
    let mut timelines = BTreeMap::new();
    for (color, run) in runs.iter().enumerate() {
        for (metric, points) in &run.metrics {
            let note = (metric.scope == Scope::Device).then(|| "For the whole device.".into());
            let timeline =
                timelines.entry((&metric.name, metric.unit.name())).or_insert(Timeline {
                    notes: note.into_iter().collect(),
                    slotted: true,
                    ..Timeline::new(&metric.name, metric.unit)
                });
            timeline.lines.push(Line { label: run.name.clone(), color, points });
        }
    }
    timelines.into_values()
}
