//! MangoHud. A row is a frame, or with `log_interval` set a timed sample.

mod sampling;

use std::{io::Read, sync::Arc, time::Duration};

use frametare_core::{
    Event, Metric, MetricFacts, PublishRule, Sample, ScanError, Scope, Stream, StreamFacts, Timing,
    Unit,
};

use crate::{
    Emit, ImportError,
    clock::Step,
    run_details,
    streams::{ClockName, LogFrame, Streams},
    table::{Columns, Layout, Rows},
    timeline::ClockReading,
};

/// The rate that MangoHud showed. It is only kept where there are no frames to work from.
const FPS: Metric = Metric::known("mangohud.fps", Unit::Fps, Scope::Process, f64::MAX);
const SENSOR_COUNT: usize = 2;
const SENSORS: [(&str, Metric); SENSOR_COUNT] = [
    ("cpu_load", Metric::known("mangohud.cpu_load", Unit::Percent, Scope::Device, 100.0)),
    ("gpu_load", Metric::known("mangohud.gpu_load", Unit::Percent, Scope::Device, 100.0)),
];

/// The unit, and whether the log is sampled, are told from so many rows at its start.
const ROWS_TO_SURVEY: usize = 50_000;
/// A frame may have started before the log did, but not by more than this.
const LONGEST_LEAD_S: f64 = 10.0;

struct Line {
    fps: Option<f64>,
    /// Read as milliseconds, and divided if the log turns out to have microseconds.
    frametime: Duration,
    elapsed: ClockReading,
    sensors: [Option<f64>; SENSOR_COUNT],
}

impl Line {
    /// The first rows can have the machine's uptime as their frame time.
    fn is_longer_than_the_log(&self) -> bool {
        self.frametime.as_secs_f64()
            > self.elapsed.time_s + self.elapsed.precision_s + LONGEST_LEAD_S
    }
}

struct LineReader {
    fps: usize,
    frametime: usize,
    elapsed: usize,
    sensors: [Option<usize>; SENSOR_COUNT],
    has_row_without_elapsed: bool,
}

impl LineReader {
    fn new(columns: &Columns) -> Option<Self> {
        Some(Self {
            fps: columns.find("fps")?,
            frametime: columns.find("frametime")?,
            elapsed: columns.find("elapsed")?,
            sensors: SENSORS.map(|(name, _)| columns.find(name)),
            has_row_without_elapsed: false,
        })
    }

    fn next(&mut self, rows: &mut Rows<impl Read>) -> Result<Option<Line>, ImportError> {
        while let Some(row) = rows.next()? {
            // In microseconds, an uptime of nine hours is over a year.
            let frametime =
                row.time(self.frametime, 1e3)?.map(|_| row.positive(self.frametime).unwrap_or(0.0));
            let frametime = frametime.map(|ms| Duration::from_secs_f64(ms / 1e3));
            let elapsed = row.time(self.elapsed, 1.0)?.and_then(|_| row.clock(self.elapsed, 1e-9));
            if let Some((frametime, elapsed)) = frametime.zip(elapsed) {
                // A frame of no length has the rate `inf`.
                let unchecked = |column| row.number(column).ok().flatten();
                let sensors = self.sensors.map(|column| unchecked(column?));
                return Ok(Some(Line { fps: unchecked(self.fps), frametime, elapsed, sensors }));
            }
            self.has_row_without_elapsed |= frametime.is_some();
            rows.skip_as_untimed();
        }
        Ok(None)
    }
}

pub(crate) fn is_header(columns: &Columns) -> bool {
    LineReader::new(columns).is_some()
}

pub(crate) fn lacks_elapsed(columns: &Columns) -> bool {
    (columns.find("fps"), columns.find("frametime")) == (Some(0), Some(1))
}

/// Returns the log's duration.
pub(crate) fn read(
    layout: &Layout,
    rows: &mut Rows<impl Read>,
    emit: &mut Emit,
) -> Result<Duration, ScanError> {
    let mut reader = LineReader::new(&layout.columns).ok_or(ImportError::NoFrames)?;
    let first_lines = std::iter::from_fn(|| reader.next(rows).transpose()).take(ROWS_TO_SURVEY);
    let start = first_lines.collect::<Result<Vec<_>, _>>()?;
    let Some(first_elapsed_s) = start.first().map(|line| line.elapsed.time_s) else {
        let error = if reader.has_row_without_elapsed {
            ImportError::NoElapsed
        } else {
            ImportError::NoFrames
        };
        return Err(error.into());
    };
    if start.len() > 1 && start.iter().all(|line| line.elapsed.time_s == 0.0) {
        return Err(ImportError::NoElapsed.into());
    }
    let divisor = if is_in_microseconds(&start)? { 1000 } else { 1 };
    let to_true_unit = |line: Line| {
        let nanoseconds = (line.frametime.as_secs_f64() * 1e9 / f64::from(divisor)).round();
        Line { frametime: Duration::from_nanos(nanoseconds as u64), ..line }
    };
    let start = Vec::from_iter(start.into_iter().map(to_true_unit));
    let is_sampled = sampling::is_sampled(&steps_of(&start));
    let mut sensors = Sensors::new(&start, is_sampled);

    let mut streams = Streams::new();
    if !is_sampled {
        let stream =
            Stream { name: "frames".into(), timing: Timing::BetweenPresents, budget: None };
        streams.add(stream, StreamFacts::default(), "", emit)?;
    }
    let rest = std::iter::from_fn(|| reader.next(rows).transpose());
    let (mut at, mut too_long) = (Duration::ZERO, 0);
    for line in start.into_iter().map(Ok).chain(rest.map(|line| line.map(to_true_unit))) {
        let mut line = line?;
        if is_sampled {
            at = Duration::from_nanos(
                ((line.elapsed.time_s - first_elapsed_s) * 1e9).round() as u64
            )
            .max(at);
        }
        if line.is_longer_than_the_log() {
            too_long += 1;
            line.fps = None;
        } else if !is_sampled {
            let frame =
                LogFrame { time: line.frametime, end: Some(line.elapsed), ..LogFrame::default() };
            at = streams.push(0, frame, emit)?.unwrap_or(at);
        }
        sensors.push(&line, at, emit)?;
    }
    if too_long > 0 {
        let text = format!(
            "rows whose frametime is longer than the log so far were skipped: {too_long}. MangoHud can write the machine's uptime there"
        );
        emit(Event::warning(at, text))?;
    }
    if is_sampled {
        let text = "this log is sampled and not per frame, so it has no frame figures; capture with log_interval=0";
        return emit(Event::warning(at, text)).map(|()| at);
    }
    if !streams.has_frames() {
        return Err(ImportError::NoFrames.into());
    }
    streams.finish(Some(ClockName { column: "elapsed".into(), is_of_start: false }), emit)
}

fn steps_of(lines: &[Line]) -> Vec<Step> {
    let pairs = lines.array_windows().filter(|[_, line]| !line.is_longer_than_the_log());
    let step = |[before, line]: &[Line; 2]| Step {
        ticks: line.elapsed.time_s - before.elapsed.time_s,
        frame_time_s: line.frametime.as_secs_f64(),
    };
    pairs.map(step).collect()
}

/// The header is the same in both units. The rate was smoothed in old versions, so be tolerant.
fn is_in_microseconds(lines: &[Line]) -> Result<bool, ImportError> {
    let products = lines.iter().filter_map(|line| Some(line.fps? * line.frametime.as_secs_f64()));
    match sampling::quantile(products, 50) {
        Some(0.1..10.0) => Ok(false),
        Some(100.0..10_000.0) => Ok(true),
        _ => Err(ImportError::UnknownUnit),
    }
}

/// The rate of a sampled log, and then each of [`SENSORS`].
struct Sensors([Sensor; 1 + SENSOR_COUNT]);

struct Sensor {
    metric: Arc<Metric>,
    rule: PublishRule,
    /// MangoHud writes 0 for a sensor that it cannot read.
    works: bool,
    is_declared: bool,
}

impl Sensors {
    fn new(first_lines: &[Line], is_sampled: bool) -> Self {
        let sensor = |metric: Metric, is_mean, works| Sensor {
            metric: metric.into(),
            rule: if is_mean { PublishRule::TimeWeightedMean } else { PublishRule::Newest },
            works,
            is_declared: false,
        };
        let works = |index: usize| first_lines.iter().any(|line| is_reading(line.sensors[index]));
        let [(_, cpu_load), (_, gpu_load)] = SENSORS;
        Self([
            sensor(FPS, true, is_sampled),
            sensor(cpu_load, true, works(0)),
            sensor(gpu_load, is_sampled, works(1)),
        ])
    }

    fn push(&mut self, line: &Line, at: Duration, emit: &mut Emit) -> Result<(), ScanError> {
        let values = [line.fps.filter(|_| self.0[0].works), line.sensors[0], line.sensors[1]];
        for (sensor, value) in self.0.iter_mut().zip(values) {
            sensor.works |= is_reading(value);
            let Some(value) = value.filter(|_| sensor.works) else { continue };
            if !std::mem::replace(&mut sensor.is_declared, true) {
                let mut facts = MetricFacts::of_measured(&sensor.metric);
                facts.publish_rule = Some(sensor.rule);
                emit(Event::Metric(sensor.metric.clone(), facts.into()))?;
            }
            emit(Event::Sample(
                sensor.metric.clone(),
                Sample::polled(at, 0, at.as_nanos() as i64, value),
            ))?;
        }
        Ok(())
    }
}

fn is_reading(value: Option<f64>) -> bool {
    value.is_some_and(|value| value != 0.0)
}

/// Above the header are a line of names and a line of values about the machine.
pub(crate) fn details(layout: &Layout) -> Vec<(String, String)> {
    let mut lines =
        layout.preamble_rows().filter(|cells| cells.iter().any(|cell| !cell.is_empty()));
    let names = lines.find(|cells| cells[0].eq_ignore_ascii_case("os")).unwrap_or_default();
    // A comma in a value would put the later ones under the wrong names.
    let fits = |values: &Vec<String>| values.iter().skip(names.len()).all(String::is_empty);
    let values = lines.next().filter(fits).unwrap_or_default();
    run_details::of(
        "MangoHud",
        names.iter().map(String::as_str).zip(values.iter().map(String::as_str)),
    )
}
