//! MangoHud. A row is a frame, or with `log_interval` set a timed sample.

use std::{io::Read, sync::Arc, time::Duration};

use frametare_core::{
    Event, Frame, Metric, MetricFacts, PublishRule, Sample, ScanError, Scope, Stream, Timing, Unit,
    stats::rank,
};

use crate::{
    Emit, ImportError,
    table::{Columns, Layout, Rows},
};

/// The rate that MangoHud showed. It is only kept where there are no frames to work from.
const CPU_LOAD: Metric = Metric::known("mangohud.cpu_load", Unit::Percent, Scope::Device, 100.0);
const FPS: Metric = Metric::known("mangohud.fps", Unit::Fps, Scope::Process, f64::MAX);
const SENSOR_COUNT: usize = 2;
const SENSORS: [(&str, Metric); SENSOR_COUNT] = [
    ("cpu_load", CPU_LOAD),
    ("gpu_load", Metric::known("mangohud.gpu_load", Unit::Percent, Scope::Device, 100.0)),
];

/// The unit, and whether the log is sampled, are told from so many rows at its start.
const ROWS_TO_SURVEY: usize = 100_000;

struct Line {
    fps: Option<f64>,
    /// Read as milliseconds, and divided if the log turns out to have microseconds.
    frametime: Duration,
    elapsed: Duration,
    sensors: [Option<f64>; SENSOR_COUNT],
}

struct LineReader {
    fps: usize,
    frametime: usize,
    elapsed: usize,
    sensors: [Option<usize>; SENSOR_COUNT],
}

impl LineReader {
    fn new(columns: &Columns) -> Option<Self> {
        Some(Self {
            fps: columns.find("fps")?,
            frametime: columns.find("frametime")?,
            elapsed: columns.find("elapsed")?,
            sensors: SENSORS.map(|(name, _)| columns.find(name)),
        })
    }

    fn next(&self, rows: &mut Rows<impl Read>) -> Result<Option<Line>, ImportError> {
        while let Some(row) = rows.next()? {
            let times = row.time(self.frametime, 1e6)?.zip(row.time(self.elapsed, 1.0)?);
            if let Some((frametime, elapsed)) = times {
                // A frame of no length has the rate `inf`.
                let unchecked = |column| row.number(column).ok().flatten();
                let sensors = self.sensors.map(|column| unchecked(column?));
                return Ok(Some(Line { fps: unchecked(self.fps), frametime, elapsed, sensors }));
            }
            rows.skip_as_untimed();
        }
        Ok(None)
    }
}

pub(crate) fn is_header(columns: &Columns) -> bool {
    LineReader::new(columns).is_some()
}

/// Returns the log's duration.
pub(crate) fn read(
    layout: &Layout,
    rows: &mut Rows<impl Read>,
    emit: &mut Emit,
) -> Result<Duration, ScanError> {
    let reader = LineReader::new(&layout.columns).ok_or(ImportError::NoFrames)?;
    let mut lines = std::iter::from_fn(|| reader.next(rows).transpose());
    let mut start = lines.by_ref().take(ROWS_TO_SURVEY).collect::<Result<Vec<_>, _>>()?;
    let first_elapsed = start.first().ok_or(ImportError::NoFrames)?.elapsed;
    let divisor = if is_in_microseconds(&start)? { 1000 } else { 1 };
    let to_true_unit = |line: Line| Line { frametime: line.frametime / divisor, ..line };
    start = start.into_iter().map(to_true_unit).collect();

    let is_sampled = is_sampled(&start);
    let stream =
        Arc::new(Stream { name: "frames".into(), timing: Timing::BetweenPresents, budget: None });
    let fps = Arc::new(FPS);
    let sensors = SENSORS.map(|(_, metric)| Arc::new(metric));
    // MangoHud writes 0 for a sensor that it cannot read.
    let is_reading = |value: Option<f64>| value.is_some_and(|value| value != 0.0);
    let mut works: [bool; SENSOR_COUNT] =
        std::array::from_fn(|index| start.iter().any(|line| is_reading(line.sensors[index])));

    let mut at = Duration::ZERO;
    let all = start.into_iter().map(Ok).chain(lines.map(|line| line.map(to_true_unit)));
    let mut has_cpu_load = false;
    for line in all {
        let line = line?;
        let sample = |metric: &Arc<Metric>, at: Duration, value| {
            Event::Sample(metric.clone(), Sample::polled(at, 0, at.as_nanos() as i64, value))
        };
        if is_sampled {
            at = line.elapsed.saturating_sub(first_elapsed).max(at);
            line.fps.map(|value| emit(sample(&fps, at, value))).transpose()?;
        } else {
            // A frame ends where the frames before it add up to, which a rounded `elapsed` cannot spoil.
            at += line.frametime;
            let frame = Frame { at, time: Some(line.frametime), ..Frame::default() };
            emit(Event::Frame(stream.clone(), frame, Vec::new()))?;
        }
        for ((metric, works), value) in sensors.iter().zip(&mut works).zip(line.sensors) {
            *works |= is_reading(value);
            let Some(value) = value.filter(|_| *works) else { continue };
            if metric.name == CPU_LOAD.name && !std::mem::replace(&mut has_cpu_load, true) {
                let mut facts = MetricFacts::of_measured(metric);
                facts.publish_rule = Some(PublishRule::TimeWeightedMean);
                emit(Event::Metric(metric.clone(), facts.into()))?;
            }
            emit(sample(metric, at, value))?;
        }
    }
    if is_sampled {
        let text = "this log is sampled and not per frame, so it has no frame figures; capture with log_interval=0";
        emit(Event::warning(at, text))?;
    }
    Ok(at)
}

/// The header is the same in both units. The rate was smoothed in old versions, so be tolerant.
fn is_in_microseconds(lines: &[Line]) -> Result<bool, ImportError> {
    let products = lines.iter().filter_map(|line| Some(line.fps? * line.frametime.as_secs_f64()));
    match quantile(products, 50) {
        Some(0.1..10.0) => Ok(false),
        Some(100.0..10_000.0) => Ok(true),
        _ => Err(ImportError::UnknownUnit),
    }
}

/// In a log of every frame, `elapsed` moves on by each frame's time.
fn is_sampled(lines: &[Line]) -> bool {
    let pairs = || {
        lines.array_windows().map(|[before, line]| {
            (
                line.elapsed.saturating_sub(before.elapsed).as_secs_f64(),
                line.frametime.as_secs_f64(),
            )
        })
    };
    let within =
        |share: f64, (step, time): (f64, f64)| (step - time).abs() <= share * step.max(time);
    let most_rows_agree = 2 * pairs().filter(|pair| within(0.02, *pair)).count() >= pairs().count();
    // Where the two are stamped a little apart, or rounded, they still add up and spread alike.
    let totals_agree = within(
        0.02,
        pairs().fold((0.0, 0.0), |(steps, times), (step, time)| (steps + step, times + time)),
    );
    let spread_agrees = |percent| {
        quantile(pairs().map(|pair| pair.0), percent)
            .zip(quantile(pairs().map(|pair| pair.1), percent))
            .is_some_and(|pair| within(0.15, pair))
    };
    !(most_rows_agree || (totals_agree && [25, 75].into_iter().any(spread_agrees)))
}

fn quantile(values: impl Iterator<Item = f64>, percent: usize) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    let index = rank(values.len(), percent) - 1;
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(index, f64::total_cmp).1)
}

/// Above the header are a line of names and a line of values about the machine.
pub(crate) fn details(layout: &Layout) -> Vec<(String, String)> {
    let mut lines =
        layout.preamble_rows().filter(|cells| cells.iter().any(|cell| !cell.is_empty()));
    let names = lines.find(|cells| cells[0].eq_ignore_ascii_case("os")).unwrap_or_default();
    let pairs = names.iter().map(|name| name.to_lowercase()).zip(lines.next().unwrap_or_default());
    let is_kept = |(name, value): &(String, String)| {
        ["os", "cpu", "gpu", "kernel", "driver"].contains(&&**name) && !value.is_empty()
    };
    pairs.filter(is_kept).chain([("log_format".into(), "MangoHud".into())]).collect()
}
