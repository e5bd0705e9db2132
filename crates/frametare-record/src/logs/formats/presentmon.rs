//! PresentMon and its relatives: OCAT, FrameView and CapFrameX's CSV. Each row is a frame of some program's swapchain.

mod dialect;
mod latencies;
pub(crate) mod live;
mod prescan;
mod swapchains;

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use frametare_core::{Event, MAX_STREAMS, ScanError, Stream, Timing, log_details};

use self::{dialect::Dialect, prescan::Prescan, swapchains::Swapchains};
use crate::logs::{
    error::ImportError,
    format::{Format, Kind, OpenLog},
    run_details::{self, Details},
    sensors::Sensors,
    streams::{Emit, LogFrame},
    table::{Columns, Layout, Table, TableRow, TableRows},
    time_axis::ClockReading,
};

pub(super) const FORMAT: Format = Format {
    names_programs: true,
    ..Format::new(
        "PresentMon",
        Kind::Table { header_words: HEADER_WORDS, is_header, is_growing: false, open },
    )
};
const HEADER_WORDS: &[&str] = &["MsBetweenPresents", "FrameTime", "CPUBusy"];

/// How many names an error lists.
const MAX_LISTED_PROGRAMS: usize = 30;

fn is_header(columns: &Columns) -> bool {
    Dialect::from_columns(columns).is_some()
}

fn open(mut table: Table, only_program: Option<&str>) -> Result<OpenLog, ImportError> {
    table.place_extra_cell(prescan::is_consistent)?;
    let prescan = Prescan::read(&mut table.rows()?);
    let (details, only_program) = (details(&table.layout), only_program.map(String::from));
    Ok(OpenLog::from_table(table, details, move |rows, emit| {
        read(rows, &prescan, only_program.as_deref(), emit)
    }))
}

/// Turns rows into frames.
struct FrameParser {
    dialect: Dialect,
    prescan: Prescan,
    only_program: Option<String>,
    /// Whether PresentMon runs beside a recording. Its streams then give way to those that the app sends itself.
    is_live: bool,
    sensors: Sensors,
    /// The sum of all frame times so far.
    elapsed_s: f64,
    other_programs: BTreeSet<String>,
    /// By normalised identity. `None` for a swapchain that is not wanted.
    swapchain_indices: HashMap<String, Option<usize>>,
    swapchains: Swapchains,
    /// The identity cells of the last row, and its swapchain. Most rows repeat them.
    last_identity: [String; 3],
    last_index: Option<Option<usize>>,
}

impl FrameParser {
    fn new(
        columns: &Columns,
        prescan: Prescan,
        only_program: Option<&str>,
    ) -> Result<Self, ImportError> {
        if only_program.is_some() && columns.find("Application").is_none() {
            return Err(ImportError::NoProcessNames);
        }
        Ok(Self {
            dialect: Dialect::from_columns(columns).ok_or(ImportError::NoFrames)?,
            prescan,
            only_program: only_program.map(String::from),
            is_live: false,
            sensors: Sensors::default(),
            elapsed_s: 0.0,
            other_programs: BTreeSet::new(),
            swapchain_indices: HashMap::new(),
            swapchains: Swapchains::new(),
            last_identity: Default::default(),
            last_index: None,
        })
    }

    /// Returns `false` for a row that has no frame time.
    fn push(&mut self, row: &TableRow, emit: &mut Emit) -> Result<bool, ScanError> {
        let is_generated = self.dialect.is_generated(row);
        let generated_time = (is_generated == Some(true)).then_some(Duration::ZERO);
        let Some(time) = self.dialect.frame_time(row)?.or(generated_time) else { return Ok(false) };
        let Some(index) = self.swapchain_of(row)? else { return Ok(true) };
        let displayed = self.was_displayed(row)?;
        let mut values = Vec::new();
        values.extend(self.dialect.fields.iter().filter_map(|(field, column)| {
            Some((field.clone(), row.number(*column).ok().flatten()?))
        }));
        self.dialect.latencies.read(row, displayed, &mut values);
        let displayed_time = self.dialect.displayed_time.filter(|_| displayed != Some(false));
        let displayed_ms = displayed_time.and_then(|column| row.positive(column));
        let clock = self
            .dialect
            .clock
            .zip(self.prescan.clock_unit_s)
            .and_then(|((column, _), unit_s)| row.clock(column, unit_s));
        self.elapsed_s += time.as_secs_f64();
        let frame = LogFrame {
            time,
            end: clock.map(|reading| self.end_of(reading, time)),
            displayed,
            displayed_ms,
            is_generated,
            values,
            sensors: self.sensors.read(row, self.elapsed_s),
            line: (!self.is_live).then(|| row.line()),
            log_time_s: clock
                .filter(|_| self.prescan.has_clock_of_times())
                .map(|reading| reading.time_s),
        };
        self.swapchains.push(index, frame, emit).map(|_| true)
    }

    fn was_displayed(&self, row: &TableRow) -> Result<Option<bool>, ImportError> {
        Ok(match (self.dialect.dropped, self.dialect.display_sign) {
            (_, Some(_)) if !self.prescan.has_display_times => None,
            (Some(column), _) => row.number(column).ok().flatten().map(|dropped| dropped == 0.0),
            (None, Some(column)) => Some(row.number(column)?.is_some_and(|time| time != 0.0)),
            (None, None) => None,
        })
    }

    fn end_of(&self, mut reading: ClockReading, time: Duration) -> ClockReading {
        if self.dialect.timing == Timing::BetweenFrameStarts {
            reading.time_s += time.as_secs_f64();
        }
        reading
    }

    /// `None` if the row's program is not wanted.
    fn swapchain_of(&mut self, row: &TableRow) -> Result<Option<usize>, ScanError> {
        let identity = self.dialect.identity(row)?;
        if let Some(index) = self.last_index.filter(|_| self.last_identity == identity) {
            return Ok(index);
        }
        self.last_identity.iter_mut().zip(identity).for_each(|(last, cell)| cell.clone_into(last));

        // Names repeat and so do addresses, so it takes all three. Only v1 pads an address.
        let [program, pid, address] = identity;
        // A spreadsheet may have given the id a fraction.
        let pid = pid.strip_suffix(".0").or(pid.strip_suffix(",0")).unwrap_or(pid);
        let mut key = [program, pid, address.trim_start_matches(['0', 'x', 'X'])].join(" ");
        key.make_ascii_lowercase();
        let index = match self.swapchain_indices.get(&key) {
            Some(index) => *index,
            None => {
                let index = self.add_swapchain([program, pid, address]);
                let is_recorded = index.is_some_and(|index| index < MAX_STREAMS);
                if is_recorded || self.swapchain_indices.len() < MAX_STREAMS {
                    self.swapchain_indices.insert(key, index);
                }
                index
            }
        };
        self.last_index = Some(index);
        Ok(index)
    }

    fn add_swapchain(&mut self, identity @ [program, pid, address]: [&str; 3]) -> Option<usize> {
        if self.only_program.as_ref().is_some_and(|wanted| !log_details::is_named(program, wanted))
        {
            self.other_programs.insert(program.to_owned());
            if self.other_programs.len() > MAX_LISTED_PROGRAMS {
                self.other_programs.pop_last();
            }
            return None;
        }
        let name = Vec::from_iter(identity.into_iter().filter(|part| !part.is_empty())).join(" ");
        let name = if name.is_empty() { "frames".into() } else { name };
        let stream = Stream {
            pid: pid.parse().ok(),
            is_fallback: self.is_live,
            ..Stream::new(name, self.dialect.timing)
        };
        // PresentMon gives 0 where it cannot tell swapchains apart.
        let has_address = !address.trim_start_matches(['0', 'x', 'X']).is_empty();
        Some(self.swapchains.add(stream, program, has_address))
    }
}

fn read(
    rows: &mut TableRows,
    prescan: &Prescan,
    only_program: Option<&str>,
    emit: &mut Emit,
) -> Result<Duration, ScanError> {
    let mut parser = FrameParser::new(rows.columns(), prescan.clone(), only_program)?;
    parser.sensors = Sensors::find(rows.columns(), dialect::SENSORS);
    while let Some(row) = rows.next()? {
        if !parser.push(&row, emit)? {
            rows.skip_as_untimed();
        }
    }
    let streams = parser.swapchains.finish(emit)?;
    if !streams.has_frames() {
        return Err(match only_program {
            Some(wanted) if !parser.other_programs.is_empty() => ImportError::NoSuchProcess {
                wanted: wanted.into(),
                found: parser.other_programs.into_iter().collect(),
            },
            _ => ImportError::NoFrames,
        }
        .into());
    }
    if let Some(text) = prescan.warning {
        emit(Event::warning(Duration::ZERO, text))?;
    }
    let clock = parser.dialect.clock.filter(|_| prescan.has_clock_of_times());
    streams.finish(clock.map(|(column, _)| rows.columns().name(column)), emit)
}

/// CapFrameX describes the run in lines above the header, and OCAT and FrameView in the first row.
fn details(layout: &Layout) -> Details {
    let has = |name| layout.columns.find(name).is_some();
    let comments = Vec::from_iter(
        layout.preamble_lines().filter_map(|line| Some(line.strip_prefix("//")?.to_owned())),
    );
    let format = match Dialect::from_columns(&layout.columns) {
        Some(dialect) if dialect.timing == Timing::BetweenFrameStarts => "PresentMon v2",
        _ if !comments.is_empty() => "CapFrameX",
        _ if has("Motherboard") => "OCAT",
        _ if has("Dropped") => "PresentMon v1",
        _ => FORMAT.name,
    };
    let first_row =
        layout.columns.names().zip(layout.sample.iter().take(1).flatten().map(String::as_str));
    run_details::from_pairs(
        format,
        comments.iter().filter_map(|line| line.split_once('=')).chain(first_row),
    )
}
