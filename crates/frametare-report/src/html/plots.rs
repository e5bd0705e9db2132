//! Puts the lines of all runs together into the page's plots. `page/data.d.ts` describes the result.

use std::collections::BTreeMap;

use frametare_core::{
    Owner, Scope, Timing, UNKNOWN_DISPLAY_BUDGET, Unit,
    metric::{IOS_FPS, PROCESS_CPU, PROCESS_GPU, PROCESS_MEMORY},
    stats::{millis, seconds},
};
use serde::Serialize;

use super::{
    distribution::{self, Distributions},
    line::Points,
    run::{MAX_STREAMS_OF_A_FILE, Run, RunStream},
    side_by_side::Look,
};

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
    stalls: Vec<(f64, f64, &'a str, usize)>,
}

#[derive(Serialize)]
struct Timeline<'a> {
    title: String,
    unit: Unit,
    /// Whether each value stands for the slot that ends at it, and not for a moment.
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
    dashed: bool,
    /// Whether 1000 over the mean of its values is a frame rate.
    gives_fps: bool,
    #[serde(flatten)]
    points: &'a Points,
}

impl<'a> Line<'a> {
    fn new(label: &str, run: usize, color: usize, points: &'a Points) -> Self {
        Self { label: label.into(), run, color, dashed: false, gives_fps: false, points }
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

pub(super) fn of<'a>(runs: &'a [Run], looks: &[Look]) -> Plots<'a> {
    let numbered = || runs.iter().enumerate();
    let markers = numbered()
        .flat_map(|(number, run)| run.markers.iter().map(move |it| (it.at_s, &*it.name, number)));
    let mut markers = Vec::from_iter(markers);
    markers.sort_by(|(one_s, ..), (other_s, ..)| one_s.total_cmp(other_s));
    let stalls = numbered().flat_map(|(number, run)| {
        run.stalls.iter().map(move |it| {
            (seconds(it.at.saturating_sub(it.length)), seconds(it.at), &*it.source, number)
        })
    });

    let (time, of_values) = of_frames(runs, looks);
    let (stacks_of_time, stacks_of_memory): (Vec<_>, Vec<_>) =
        stacks(runs, looks).partition(|it| !it.slotted);
    let timelines =
        [vec![time], stacks_of_time, of_values, stacks_of_memory, of_metrics(runs, looks)]
            .into_iter()
            .flatten();
    let has_something = |it: &Timeline| {
        it.lines.iter().any(|line| line.points.has_values() && !line.points.is_all_zero())
    };
    let mut timelines = Vec::from_iter(timelines.filter(has_something));
    timelines.sort_by_key(|timeline| timeline.folded);
    let streams = runs.iter().flat_map(|run| &run.streams);
    Plots {
        from_s: runs.iter().map(|run| *run.span.start()).min().map_or(0.0, seconds),
        to_s: runs.iter().map(|run| *run.span.end()).max().map_or(0.0, seconds),
        run_count: runs.len(),
        distributions: distribution::of(&Vec::from_iter(
            streams.map(|stream| &stream.distribution),
        ))
        .filter(|_| timelines.first().is_some_and(|first| first.budget.is_some())),
        timelines,
        markers,
        stalls: stalls.collect(),
    }
}

/// The plot of frame times, and those of the frames' other values.
fn of_frames<'a>(runs: &'a [Run], looks: &[Look]) -> (Timeline<'a>, Vec<Timeline<'a>>) {
    let mut time = Timeline::new("Frame time", Unit::Milliseconds);
    let mut draw = Timeline::new("Draw time", Unit::Milliseconds);
    let mut fields = BTreeMap::new();
    for (number, (run, look)) in runs.iter().zip(looks).enumerate() {
        if run.stream_count > MAX_STREAMS_OF_A_FILE {
            time.notes.push(format!(
                "{} has {} streams; the {MAX_STREAMS_OF_A_FILE} with most frames are plotted.",
                look.label, run.stream_count
            ));
        }
        for (place, stream) in run.streams.iter().enumerate() {
            // Among several runs, the colour is the run's, and its further streams are dashed.
            let line = |points| match (runs.len(), place) {
                (1, _) => Line::new(&stream.name, number, place, points),
                (_, 0) => Line::new(&look.label, number, look.color, points),
                _ => Line {
                    dashed: true,
                    ..Line::new(
                        &format!("{}: {}", look.label, stream.name),
                        number,
                        look.color,
                        points,
                    )
                },
            };
            time.lines.push(Line {
                gives_fps: stream.timing != Timing::FromIntendedVsync,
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
    let usual_ms = millis(UNKNOWN_DISPLAY_BUDGET);
    match streams.clone().find_map(|stream| stream.budget_ms) {
        Some(budget_ms) => (budget_ms, format!("budget {budget_ms:.1} ms")),
        None if streams.any(|stream| stream.counts_late_frames) => {
            (usual_ms, format!("budget {usual_ms:.1} ms, assuming 60 Hz"))
        }
        None => (usual_ms, format!("{usual_ms:.1} ms, which is 60 fps")),
    }
}

/// Each run's split of frame time, and its GPU memory by kind. Among several runs they are folded away.
fn stacks<'a>(runs: &'a [Run], looks: &[Look]) -> impl Iterator<Item = Timeline<'a>> {
    runs.iter().zip(looks).enumerate().flat_map(move |(number, (run, look))| {
        let stack = move |title: &str, unit, lines: Vec<(&str, &'a Points)>| Timeline {
            stacked: true,
            slotted: unit == Unit::Bytes,
            folded: runs.len() > 1,
            lines: (0..)
                .zip(lines)
                .map(|(color, (name, points))| Line::new(name, number, color, points))
                .collect(),
            ..Timeline::new(
                &if runs.len() > 1 { format!("{title}: {}", look.label) } else { title.into() },
                unit,
            )
        };
        let split =
            run.streams.iter().find(|stream| !stream.lines.split.is_empty()).map(|stream| {
                let lines = stream.lines.split.iter().map(|(name, points)| (*name, points));
                let mut timeline =
                    stack("Where each frame's time went", Unit::Milliseconds, lines.collect());
                timeline
                    .notes
                    .extend((run.streams.len() > 1).then(|| format!("Of {}.", stream.name)));
                timeline
            });
        let ledgers = run.ledgers.iter().map(move |(title, kinds)| {
            stack(
                &format!("{title} by kind"),
                Unit::Bytes,
                kinds.iter().map(|(kind, points)| (&**kind, points)).collect(),
            )
        });
        split.into_iter().chain(ledgers)
    })
}

fn of_metrics<'a>(runs: &'a [Run], looks: &[Look]) -> Vec<Timeline<'a>> {
    let known = [
        (IOS_FPS, "Frame rate"),
        (PROCESS_CPU, "CPU"),
        (PROCESS_MEMORY, "Memory"),
        (PROCESS_GPU, "GPU"),
    ];
    let mut timelines = BTreeMap::new();
    for (number, (run, look)) in runs.iter().zip(looks).enumerate() {
        for (outline, points) in &run.metrics {
            let metric = &outline.metric;
            let place = known.iter().position(|(it, _)| it.name == metric.name);
            let title = place.map_or(metric.name.to_string(), |place| {
                format!("{} ({})", known[place].1, metric.name)
            });
            let is_condition = outline.facts.owner == Owner::Conditions;
            let order = if metric.unit == Unit::Fps {
                0
            } else {
                place.unwrap_or(known.len() + usize::from(is_condition))
            };
            let note = if is_condition { "Read every 5 s." } else { "For the whole device." };
            let timeline =
                timelines.entry((order, &metric.name, metric.unit.name())).or_insert(Timeline {
                    notes: Vec::from_iter((metric.scope == Scope::Device).then(|| note.into())),
                    slotted: true,
                    folded: outline.facts.owner == Owner::Recorder
                        || (outline.facts.ledger.is_some() && runs.len() == 1),
                    ..Timeline::new(&title, metric.unit)
                });
            timeline.lines.push(Line::new(&look.label, number, look.color, points));
        }
    }
    timelines.into_values().collect()
}
