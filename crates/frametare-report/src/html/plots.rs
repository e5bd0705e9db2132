//! The numbers behind the report's plots.

use std::{cmp::Reverse, collections::BTreeMap, time::Duration};

use frametare_core::{
    Breakdown, Frame, Frames, PublishInterval, Recording, Scope, Series, UNKNOWN_DISPLAY_BUDGET,
    Unit,
    metric::{KindMetric, LEDGERS},
    stats::{millis, nearest_rank},
};
use serde::Serialize;

use crate::{
    memory::{kinds_in_use, title},
    slowness,
};

/// A line with more points than this is thinned. It is about ten minutes at 60 Hz.
const MOST_POINTS: usize = 40_000;
const MOST_STREAMS_OF_A_FILE: usize = 8;
const MOST_MARKERS_OF_A_FILE: usize = 2000;
const MOST_WORST_FRAMES: usize = 10;
const BINS: usize = 50;

/// A time in seconds, and a value or a gap.
type Point = (f64, Option<f64>);

#[derive(Serialize)]
pub(super) struct Plots {
    duration_s: f64,
    timelines: Vec<Timeline>,
    histogram: Option<Histogram>,
    markers: Vec<(f64, String)>,
    worst_frames: Vec<WorstFrame>,
}

#[derive(Serialize)]
struct WorstFrame {
    cause: String,
    stream: String,
    at_s: f64,
    total_ms: f64,
    parts: Vec<(&'static str, f64)>,
    views: Vec<(String, f64)>,
    /// `None` where the source has stages, and no views.
    invalidations: Option<u64>,
    input_ms: Option<f64>,
}

impl WorstFrame {
    fn new(stream: String, frame: &Breakdown) -> Self {
        let [layout, prepaint, paint] = frame.phases;
        let parts = match frame.stages {
            Some(stages) => frametare_core::STAGES.into_iter().zip(stages).collect(),
            None => vec![
                ("waited", frame.waited),
                ("layout", layout),
                ("prepaint", prepaint),
                ("paint", paint),
                ("present", frame.present),
            ],
        };
        Self {
            cause: frame.late.clone().unwrap_or_default().1,
            stream,
            at_s: frame.at.as_secs_f64(),
            total_ms: millis(frame.total()),
            parts: parts.into_iter().map(|(name, time)| (name, millis(time))).collect(),
            views: frame.views.iter().map(|view| (view.name.clone(), millis(view.own))).collect(),
            invalidations: frame.stages.is_none().then_some(frame.invalidations),
            input_ms: frame.input_to_present.map(millis),
        }
    }
}

#[derive(Serialize)]
struct Timeline {
    title: String,
    unit: Unit,
    /// Whether each value stands for the slot that ends at it, and not for a moment.
    slotted: bool,
    /// Whether each line is drawn on top of those before it.
    stacked: bool,
    lines: Vec<Line>,
    /// A level, and what to call it.
    budget: Option<(f64, String)>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Line {
    label: String,
    /// Its place in the palette.
    color: usize,
    thinned: bool,
    times: Vec<f64>,
    values: Vec<Option<f64>>,
}

/// The last bin holds everything from its start on.
#[derive(Serialize)]
struct Histogram {
    bin_ms: f64,
    /// For each line of the frame-time plot, the percentage of its frames in each bin.
    shares: Vec<Vec<f64>>,
}

pub(super) fn of(recordings: &[(String, Recording)]) -> Plots {
    let label = |file: &str, name: &str| {
        if recordings.len() > 1 { format!("{file}: {name}") } else { name.to_owned() }
    };
    let (mut streams, mut notes, mut markers) = (Vec::new(), Vec::new(), Vec::new());
    let mut stacks = Vec::new();
    let mut metrics = BTreeMap::<(&str, &str), Timeline>::new();
    for (number, (file, recording)) in recordings.iter().enumerate() {
        let mut own: Vec<_> = recording
            .streams
            .iter()
            .filter(|frames| counted(frames).any(|frame| frame.time.is_some()))
            .collect();
        own.sort_by_key(|frames| Reverse(frames.frames.len()));
        if own.len() > MOST_STREAMS_OF_A_FILE {
            notes.push(format!(
                "{file} has {} streams; the {MOST_STREAMS_OF_A_FILE} with most frames are plotted.",
                own.len()
            ));
        }
        // Each file's main stream has the colour of that file's metrics.
        let own =
            own.into_iter().take(MOST_STREAMS_OF_A_FILE).zip((number..).step_by(recordings.len()));
        streams
            .extend(own.map(|(frames, color)| (label(file, &frames.stream.name), color, frames)));

        markers.extend(
            recording
                .markers
                .iter()
                .take(MOST_MARKERS_OF_A_FILE)
                .map(|marker| (marker.at.as_secs_f64(), label(file, &marker.name))),
        );
        stacks.extend(LEDGERS.map(|ledger| {
            Timeline {
                slotted: true,
                stacked: true,
                lines: (kinds_in_use(recording, ledger).enumerate())
                    .map(|(color, (metric, series))| {
                        let name = title(recording, metric);
                        Line::new(&name, color, slots(series, recording.info.interval))
                    })
                    .collect(),
                ..Timeline::new(&label(file, &format!("{} by kind", ledger.title)), Unit::Bytes)
            }
        }));
        for series in &recording.metrics {
            let metric = &series.metric;
            if KindMetric::parse(&metric.name).is_some() {
                continue;
            }
            let timeline =
                metrics.entry((&metric.name, metric.unit.name())).or_insert_with(|| Timeline {
                    notes: (metric.scope == Scope::Device)
                        .then(|| "For the whole device.".into())
                        .into_iter()
                        .collect(),
                    slotted: true,
                    ..Timeline::new(&metric.name, metric.unit)
                });
            timeline.lines.push(Line::new(file, number, slots(series, recording.info.interval)));
        }
    }
    let worst = recordings.iter().flat_map(|(file, recording)| {
        let frames = slowness::worst_frames(recording, MOST_WORST_FRAMES).into_iter();
        frames.map(|(stream, frame)| WorstFrame::new(label(file, stream), frame))
    });
    let mut worst_frames: Vec<_> = worst.collect();
    worst_frames.sort_by(|one, other| other.total_ms.total_cmp(&one.total_ms));
    worst_frames.truncate(MOST_WORST_FRAMES);
    markers.sort_by(|a, b| a.0.total_cmp(&b.0));

    let known_budget = streams.iter().find_map(|(_, _, frames)| frames.stream.budget);
    let budget_ms = millis(known_budget.unwrap_or(UNKNOWN_DISPLAY_BUDGET));
    let budget = if known_budget.is_some() {
        format!("budget {budget_ms:.1} ms")
    } else {
        "60 Hz (budget unknown)".into()
    };
    let of_frames = |title, figure: fn(&Frame) -> Option<Duration>| {
        let lines = streams
            .iter()
            .filter(|(_, _, frames)| counted(frames).any(|frame| figure(frame).is_some()))
            .map(|(label, color, frames)| {
                Line::new(
                    label,
                    *color,
                    counted(frames)
                        .map(|frame| (frame.at.as_secs_f64(), figure(frame).map(millis)))
                        .collect(),
                )
            });
        Timeline { lines: lines.collect(), ..Timeline::new(title, Unit::Milliseconds) }
    };
    let frame_time = Timeline {
        budget: Some((budget_ms, budget)),
        notes,
        ..of_frames("Frame time", |frame| frame.time)
    };
    let timelines = [frame_time, of_frames("Draw time", |frame| frame.draw)]
        .into_iter()
        .chain(stacks)
        .chain(metrics.into_values());
    Plots {
        duration_s: recordings
            .iter()
            .map(|(_, recording)| recording.duration)
            .max()
            .unwrap_or_default()
            .as_secs_f64(),
        timelines: timelines.filter(|timeline| !timeline.lines.is_empty()).collect(),
        histogram: histogram(
            streams
                .iter()
                .map(|(_, _, frames)| counted(frames).filter_map(|frame| frame.time).collect())
                .collect(),
        ),
        markers,
        worst_frames,
    }
}

fn counted(frames: &Frames) -> impl Iterator<Item = &Frame> {
    frames.frames.iter().filter(|frame| !frame.warm_up)
}

fn slots(series: &Series, interval: PublishInterval) -> Vec<Point> {
    // A value is drawn back to the point before it, so the first needs one.
    let ends = series.published.iter().map(|published| {
        (
            interval.start_of(published.slot.saturating_add(published.slots)).as_secs_f64(),
            published.value.ok(),
        )
    });
    let start = series.published.first().map(|first| (0.0, first.value.ok()));
    start.into_iter().chain(ends).collect()
}

impl Timeline {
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

impl Line {
    fn new(label: &str, color: usize, mut points: Vec<Point>) -> Self {
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let thinned = points.len() > MOST_POINTS;
        // Microseconds are finer than any plot, and keep the page small.
        let (times, values) = thin(points)
            .into_iter()
            .map(|(time, value)| ((time * 1e6).round() / 1e6, value))
            .unzip();
        Self { label: label.into(), color, thinned, times, values }
    }
}

/// Keeps the lowest and highest point and a gap from each stretch, so that no spike or gap is lost.
fn thin(points: Vec<Point>) -> Vec<Point> {
    if points.len() <= MOST_POINTS {
        return points;
    }
    let kept = points.chunks(points.len().div_ceil(MOST_POINTS / 3)).flat_map(|stretch| {
        let values =
            || stretch.iter().enumerate().filter_map(|(index, point)| Some((index, point.1?)));
        let extremes = [
            values().min_by(|a, b| a.1.total_cmp(&b.1)),
            values().max_by(|a, b| a.1.total_cmp(&b.1)),
        ];
        let gap = stretch.iter().position(|point| point.1.is_none());
        let mut indices: Vec<usize> =
            extremes.into_iter().flatten().map(|(index, _)| index).chain(gap).collect();
        indices.sort_unstable();
        indices.dedup();
        indices.into_iter().map(|index| stretch[index])
    });
    kept.collect()
}

fn histogram(mut streams: Vec<Vec<Duration>>) -> Option<Histogram> {
    // One hitch must not squeeze all other frames into one bin.
    let reach_ms =
        1.25 * millis(streams.iter_mut().filter_map(|times| nearest_rank(times, 99)).max()?);
    let round_widths =
        (-3..16).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10_f64.powi(power)));
    let bin_ms = round_widths.into_iter().find(|width| width * BINS as f64 >= reach_ms)?;
    let bins = (reach_ms / bin_ms) as usize + 1;
    let shares = streams.iter().map(|times| {
        let mut counts = vec![0_u64; bins];
        times
            .iter()
            .for_each(|time| counts[((millis(*time) / bin_ms) as usize).min(bins - 1)] += 1);
        counts.into_iter().map(|count| 100.0 * count as f64 / times.len() as f64).collect()
    });
    Some(Histogram { bin_ms, shares: shares.collect() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_spikes_dips_and_gaps_in_order() {
        let mut points: Vec<Point> =
            (0..1_000_000).map(|index| (f64::from(index), Some(16.0))).collect();
        let odd =
            [(123_457, Some(250.0)), (123_458, None), (123_459, Some(1.0)), (999_999, Some(90.0))];
        odd.iter().for_each(|(index, value)| points[*index].1 = *value);
        let thinned = thin(points);
        assert!(thinned.len() <= MOST_POINTS && thinned.is_sorted_by(|a, b| a.0 < b.0));
        assert!(odd.iter().all(|(index, value)| thinned.contains(&(*index as f64, *value))));
    }

    #[test]
    fn the_histogram_holds_every_frame_and_one_hitch_does_not_stretch_it() {
        let times = [vec![Duration::from_millis(16); 199], vec![Duration::from_secs(3)]].concat();
        let Histogram { bin_ms, shares } = histogram(vec![times]).unwrap();
        assert_eq!((bin_ms, shares[0][32], shares[0].last()), (0.5, 99.5, Some(&0.5)));
    }
}
