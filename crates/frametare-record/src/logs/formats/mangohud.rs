//! MangoHud. A row is a frame, or with `log_interval` set a timed sample.

mod sampling;

use std::{sync::Arc, time::Duration};

use frametare_core::{Event, Metric, Owner, ScanError, Timing, Unit, catalogue::*, stats};

use crate::logs::{
    clock::Step,
    error::ImportError,
    format::{Format, Kind, OpenLog},
    run_details::{self, Details},
    sensors::{self, GIB, SensorColumn, SensorValues, Sensors},
    streams::{Emit, LogFrame, Streams},
    table::{Columns, Layout, Table, TableRows},
    time_axis::ClockReading,
};

pub(super) const FORMAT: Format = Format {
    explain_refusal,
    ..Format::new(
        "MangoHud",
        Kind::Table {
            header_words: HEADER_WORDS,
            is_header: |columns| ReadingParser::new(columns).is_some(),
            is_growing: false,
            open,
        },
    )
};
const HEADER_WORDS: &[&str] = &["frametime"];

const LOAD_COUNT: usize = 2;
const LOAD_COLUMNS: [&str; LOAD_COUNT] = ["cpu_load", "gpu_load"];
const SENSORS: &[SensorColumn] = &[
    (GPU_MEMORY, &["gpu_vram_used"], GIB),
    (DEVICE_MEMORY, &["ram_used"], GIB),
    (DEVICE_SWAP, &["swap_used"], GIB),
    (PROCESS_RESIDENT_MEMORY, &["process_rss"], GIB),
    (GPU_TEMPERATURE, &["gpu_temp"], 1.0),
    (GPU_POWER, &["gpu_power"], 1.0),
    (GPU_FREQUENCY, &["gpu_core_clock"], 1.0),
    (GPU_MEMORY_FREQUENCY, &["gpu_mem_clock"], 1.0),
    (CPU_TEMPERATURE, &["cpu_temp"], 1.0),
    (CPU_POWER, &["cpu_power"], 1.0),
    (CPU_FREQUENCY, &["cpu_mhz"], 1.0),
];

/// The unit, and whether the log is sampled, are told from so many rows at its start.
const PRESCAN_ROWS: usize = 50_000;
/// A frame may have started before the log did, but not by more than this.
const LONGEST_LEAD_S: f64 = 10.0;

/// One row.
struct Reading {
    fps: Option<f64>,
    /// Read as milliseconds, and divided if the log turns out to have microseconds.
    frametime: Duration,
    elapsed: ClockReading,
    loads: [Option<f64>; LOAD_COUNT],
    sensors: SensorValues,
    line: u64,
}

impl Reading {
    /// The first rows can have the machine's uptime as their frame time.
    fn is_longer_than_the_log(&self) -> bool {
        self.frametime.as_secs_f64()
            > self.elapsed.time_s + self.elapsed.precision_s + LONGEST_LEAD_S
    }
}

struct ReadingParser {
    fps: usize,
    frametime: usize,
    elapsed: usize,
    loads: [Option<usize>; LOAD_COUNT],
    sensors: Sensors,
    has_row_without_elapsed: bool,
}

impl ReadingParser {
    fn new(columns: &Columns) -> Option<Self> {
        Some(Self {
            fps: columns.find("fps")?,
            frametime: columns.find("frametime")?,
            elapsed: columns.find("elapsed")?,
            loads: LOAD_COLUMNS.map(|name| columns.find(name)),
            sensors: Sensors::find(columns, SENSORS),
            has_row_without_elapsed: false,
        })
    }

    fn next(&mut self, rows: &mut TableRows) -> Result<Option<Reading>, ImportError> {
        while let Some(row) = rows.next()? {
            // In microseconds, an uptime of nine hours is over a year.
            let frametime =
                row.time(self.frametime, 1e3)?.map(|_| row.positive(self.frametime).unwrap_or(0.0));
            let frametime = frametime.map(|ms| Duration::from_secs_f64(ms / 1e3));
            let elapsed = row.time(self.elapsed, 1.0)?.and_then(|_| row.clock(self.elapsed, 1e-9));
            if let Some((frametime, elapsed)) = frametime.zip(elapsed) {
                // A frame of no length has the rate `inf`.
                let unchecked = |column| row.number(column).ok().flatten();
                let loads = self.loads.map(|column| unchecked(column?));
                let (sensors, line) = (self.sensors.read(&row, elapsed.time_s), row.line());
                return Ok(Some(Reading {
                    fps: unchecked(self.fps),
                    frametime,
                    elapsed,
                    loads,
                    sensors,
                    line,
                }));
            }
            self.has_row_without_elapsed |= frametime.is_some();
            rows.skip_as_untimed();
        }
        Ok(None)
    }
}

fn explain_refusal(start: &str) -> Option<ImportError> {
    if start.to_lowercase().contains("0.1% min fps") {
        return Some(ImportError::NotALog(
            "it is a MangoHud summary, which has no frames; give the log beside it",
        ));
    }
    let lacks_elapsed =
        |columns: &Columns| (columns.find("fps"), columns.find("frametime")) == (Some(0), Some(1));
    Layout::find(start, HEADER_WORDS, lacks_elapsed).map(|_| ImportError::NoElapsed)
}

/// Whether the first rows' rates fit their frame times, and their clock rises by at least half of those.
fn is_consistent(rows: &mut TableRows) -> bool {
    let Some(mut reader) = ReadingParser::new(rows.columns()) else { return false };
    let readings = Vec::from_iter(std::iter::from_fn(|| reader.next(rows).ok()?).take(200));
    let Ok(is_in_microseconds) = is_in_microseconds(&readings) else { return false };
    let least_share = if is_in_microseconds { 0.5e-3 } else { 0.5 };
    let steps = steps_of(&readings);
    2 * steps.iter().filter(|step| step.ticks > least_share * step.frame_time_s).count()
        > readings.len()
}

fn open(mut table: Table, _only_program: Option<&str>) -> Result<OpenLog, ImportError> {
    table.place_extra_cell(is_consistent)?;
    let details = details(&table.layout);
    Ok(OpenLog::from_table(table, details, read))
}

fn read(rows: &mut TableRows, emit: &mut Emit) -> Result<Duration, ScanError> {
    let mut reader = ReadingParser::new(rows.columns()).ok_or(ImportError::NoFrames)?;
    let first_readings = std::iter::from_fn(|| reader.next(rows).transpose()).take(PRESCAN_ROWS);
    let start = first_readings.collect::<Result<Vec<_>, _>>()?;
    let Some(first_elapsed_s) = start.first().map(|reading| reading.elapsed.time_s) else {
        let error = if reader.has_row_without_elapsed {
            ImportError::NoElapsed
        } else {
            ImportError::NoFrames
        };
        return Err(error.into());
    };
    if start.len() > 1 && start.iter().all(|reading| reading.elapsed.time_s == 0.0) {
        return Err(ImportError::NoElapsed.into());
    }
    let divisor = if is_in_microseconds(&start)? { 1000 } else { 1 };
    let to_true_unit = |reading: Reading| {
        let nanoseconds = (reading.frametime.as_secs_f64() * 1e9 / f64::from(divisor)).round();
        Reading { frametime: Duration::from_nanos(nanoseconds as u64), ..reading }
    };
    let start = Vec::from_iter(start.into_iter().map(to_true_unit));
    let is_sampled = sampling::is_sampled(&steps_of(&start));
    let mut loads = Loads::new(&start, is_sampled);

    let mut streams =
        if is_sampled { Streams::new() } else { Streams::single(Timing::BetweenPresents, emit)? };
    let rest = std::iter::from_fn(|| reader.next(rows).transpose());
    let (mut at, mut too_long) = (Duration::ZERO, 0);
    for reading in start.into_iter().map(Ok).chain(rest.map(|reading| reading.map(to_true_unit))) {
        let mut reading = reading?;
        if is_sampled {
            at = Duration::from_nanos(
                ((reading.elapsed.time_s - first_elapsed_s) * 1e9).round() as u64
            )
            .max(at);
        }
        if reading.is_longer_than_the_log() {
            too_long += 1;
            reading.fps = None;
        } else if !is_sampled {
            let frame = LogFrame {
                time: reading.frametime,
                end: Some(reading.elapsed),
                line: Some(reading.line),
                log_time_s: Some(reading.elapsed.time_s),
                ..LogFrame::default()
            };
            at = streams.push(0, frame, emit)?.unwrap_or(at);
        }
        loads.push(&reading, at, emit)?;
        reading
            .sensors
            .into_iter()
            .try_for_each(|(metric, value)| emit(sensors::sample(metric, at, value)))?;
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
    streams.finish(Some("elapsed"), emit)
}

fn steps_of(readings: &[Reading]) -> Vec<Step> {
    let pairs = readings.array_windows().filter(|[_, reading]| !reading.is_longer_than_the_log());
    let step = |[before, reading]: &[Reading; 2]| Step {
        ticks: reading.elapsed.time_s - before.elapsed.time_s,
        frame_time_s: reading.frametime.as_secs_f64(),
    };
    pairs.map(step).collect()
}

/// The header is the same in both units. The rate was smoothed in old versions, so be tolerant.
fn is_in_microseconds(readings: &[Reading]) -> Result<bool, ImportError> {
    let products =
        readings.iter().filter_map(|reading| Some(reading.fps? * reading.frametime.as_secs_f64()));
    match stats::median(&mut Vec::from_iter(products)) {
        Some(0.1..10.0) => Ok(false),
        Some(100.0..10_000.0) => Ok(true),
        _ => Err(ImportError::UnknownUnit),
    }
}

/// The rate of a sampled log, and then each of [`LOAD_COLUMNS`].
struct Loads([Load; 1 + LOAD_COUNT]);

struct Load {
    metric: Arc<Metric>,
    /// MangoHud writes 0 for a sensor that it cannot read.
    works: bool,
}

impl Loads {
    fn new(first_readings: &[Reading], is_sampled: bool) -> Self {
        let load = |metric: Metric, works| Load { metric: metric.into(), works };
        let works =
            |index: usize| first_readings.iter().any(|reading| is_measured(reading.loads[index]));
        let cpu_load = Metric::rate("mangohud.cpu_load", Unit::Percent, Owner::Device);
        let level_or_rate = if is_sampled { Metric::rate } else { Metric::level };
        let gpu_load = level_or_rate("mangohud.gpu_load", Unit::Percent, Owner::Device);
        Self([
            // The rate that MangoHud showed is only kept where there are no frames to work from.
            load(Metric::rate("mangohud.fps", Unit::Fps, Owner::App), is_sampled),
            load(cpu_load.within(0.0, 100.0), works(0)),
            load(gpu_load.within(0.0, 100.0), works(1)),
        ])
    }

    fn push(&mut self, reading: &Reading, at: Duration, emit: &mut Emit) -> Result<(), ScanError> {
        let values = [reading.fps.filter(|_| self.0[0].works), reading.loads[0], reading.loads[1]];
        for (load, value) in self.0.iter_mut().zip(values) {
            load.works |= is_measured(value);
            let Some(value) = value.filter(|_| load.works) else { continue };
            emit(sensors::sample(load.metric.clone(), at, value))?;
        }
        Ok(())
    }
}

fn is_measured(value: Option<f64>) -> bool {
    value.is_some_and(|value| value != 0.0)
}

/// Above the header are a line of names and a line of values about the machine.
fn details(layout: &Layout) -> Details {
    let mut lines =
        layout.preamble_rows().filter(|cells| cells.iter().any(|cell| !cell.is_empty()));
    let names = lines.find(|cells| cells[0].eq_ignore_ascii_case("os")).unwrap_or_default();
    // A comma in a value would put the later ones under the wrong names.
    let fits = |values: &Vec<String>| values.iter().skip(names.len()).all(String::is_empty);
    let values = lines.next().filter(fits).unwrap_or_default();
    run_details::from_pairs(
        FORMAT.name,
        names.iter().map(String::as_str).zip(values.iter().map(String::as_str)),
    )
}
