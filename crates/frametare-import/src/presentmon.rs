//! PresentMon and its relatives: OCAT, FrameView and CapFrameX's CSV. Each row is a frame of some program's swapchain.

mod dialect;
mod survey;

use std::{
    collections::{BTreeSet, HashMap},
    io::Read,
    time::Duration,
};

use frametare_core::{Event, MAX_STREAMS, ScanError, Stream, StreamFacts, Timing, log_details};

use self::dialect::Dialect;
pub(crate) use self::survey::Survey;
use crate::{
    Emit, ImportError, run_details,
    streams::{ClockName, LogFrame, Streams},
    table::{Columns, Layout, Row, Rows},
    timeline::ClockReading,
};

/// How many names an error lists.
const MAX_LISTED_PROGRAMS: usize = 30;

pub(crate) fn is_header(columns: &Columns) -> bool {
    Dialect::of(columns).is_some()
}

/// Turns rows into frames.
pub(crate) struct Parser {
    dialect: Dialect,
    survey: Survey,
    only_program: Option<String>,
    other_programs: BTreeSet<String>,
    /// By normalised identity. `None` for a swapchain that is not wanted.
    swapchain_indices: HashMap<String, Option<usize>>,
    pub streams: Streams,
    /// The identity cells of the last row, and its swapchain. Most rows repeat them.
    last_identity: [String; 3],
    last_index: Option<Option<usize>>,
}

impl Parser {
    pub fn new(
        columns: &Columns,
        survey: Survey,
        only_program: Option<&str>,
    ) -> Result<Self, ImportError> {
        if only_program.is_some() && columns.find("Application").is_none() {
            return Err(ImportError::NoProcessNames);
        }
        Ok(Self {
            dialect: Dialect::of(columns).ok_or(ImportError::NoFrames)?,
            survey,
            only_program: only_program.map(String::from),
            other_programs: BTreeSet::new(),
            swapchain_indices: HashMap::new(),
            streams: Streams::new(),
            last_identity: Default::default(),
            last_index: None,
        })
    }

    /// Returns `false` for a row that has no frame time.
    pub fn push(&mut self, row: &Row, emit: &mut Emit) -> Result<bool, ScanError> {
        let is_generated = self.dialect.is_generated(row);
        let of_generated = (is_generated == Some(true)).then_some(Duration::ZERO);
        let Some(time) = self.dialect.frame_time(row)?.or(of_generated) else { return Ok(false) };
        let Some(index) = self.swapchain_of(row, emit)? else { return Ok(true) };
        let displayed = self.was_displayed(row)?;
        let mut values = Vec::new();
        values.extend(self.dialect.fields.iter().filter_map(|(field, column)| {
            Some((field.clone(), row.number(*column).ok().flatten()?))
        }));
        let displayed_time = self.dialect.displayed_time.filter(|_| displayed != Some(false));
        let displayed_ms = displayed_time.and_then(|column| row.positive(column));
        let frame = LogFrame {
            time,
            end: self.end_of(row, time),
            displayed,
            displayed_ms,
            is_generated,
            values,
        };
        self.streams.push(index, frame, emit).map(|_| true)
    }

    fn was_displayed(&mut self, row: &Row) -> Result<Option<bool>, ImportError> {
        if !self.survey.has_display_times
            && let Some(column) = self.dialect.display_sign
        {
            // Live output has had no survey.
            self.survey.has_display_times = row.positive(column).is_some();
            if !self.survey.has_display_times {
                return Ok(None);
            }
        }
        Ok(match (self.dialect.dropped, self.dialect.display_sign) {
            (Some(column), _) => row.number(column).ok().flatten().map(|dropped| dropped == 0.0),
            (None, Some(column)) => Some(row.number(column)?.is_some_and(|time| time != 0.0)),
            (None, None) => None,
        })
    }

    fn end_of(&self, row: &Row, time: Duration) -> Option<ClockReading> {
        let mut reading = row.clock(self.dialect.clock?.0, self.survey.clock_unit_s?)?;
        if self.dialect.timing == Timing::BetweenFrameStarts {
            reading.time_s += time.as_secs_f64();
        }
        Some(reading)
    }

    /// `None` if the row's program is not wanted.
    fn swapchain_of(&mut self, row: &Row, emit: &mut Emit) -> Result<Option<usize>, ScanError> {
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
                let index = self.add_swapchain([program, pid, address], emit)?;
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

    fn add_swapchain(
        &mut self,
        identity @ [program, pid, _]: [&str; 3],
        emit: &mut Emit,
    ) -> Result<Option<usize>, ScanError> {
        if self.only_program.as_ref().is_some_and(|wanted| !log_details::is_named(program, wanted))
        {
            self.other_programs.insert(program.to_owned());
            if self.other_programs.len() > MAX_LISTED_PROGRAMS {
                self.other_programs.pop_last();
            }
            return Ok(None);
        }
        let name = Vec::from_iter(identity.into_iter().filter(|part| !part.is_empty())).join(" ");
        let name = if name.is_empty() { "frames".into() } else { name };
        let stream = Stream { name, timing: self.dialect.timing, budget: None };
        let facts = pid.parse().map(StreamFacts::of_process).unwrap_or_default();
        self.streams.add(stream, facts, program, emit).map(Some)
    }
}

/// Returns the log's duration.
pub(crate) fn read(
    layout: &Layout,
    survey: &Survey,
    rows: &mut Rows<impl Read>,
    only_program: Option<&str>,
    emit: &mut Emit,
) -> Result<Duration, ScanError> {
    let mut parser = Parser::new(&layout.columns, survey.clone(), only_program)?;
    while let Some(row) = rows.next()? {
        if !parser.push(&row, emit)? {
            rows.skip_as_untimed();
        }
    }
    if !parser.streams.has_frames() {
        return Err(match only_program {
            Some(wanted) if !parser.other_programs.is_empty() => ImportError::NoSuchProcess {
                wanted: wanted.into(),
                found: parser.other_programs.into_iter().collect(),
            },
            _ => ImportError::NoFrames,
        }
        .into());
    }
    survey.warning.map_or(Ok(()), |text| emit(Event::warning(Duration::ZERO, text)))?;
    // A counter's ticks are no time that anyone could search for.
    let clock = parser.dialect.clock.filter(|_| survey.clock_unit_s >= Some(1e-3));
    let clock = clock.map(|(column, _)| ClockName {
        column: layout.columns.name(column).into(),
        is_of_start: parser.dialect.timing == Timing::BetweenFrameStarts,
    });
    parser.streams.finish(clock, emit)
}

/// CapFrameX describes the run in lines above the header, and OCAT and FrameView in the first row.
pub(crate) fn details(layout: &Layout) -> Vec<(String, String)> {
    let has = |name| layout.columns.find(name).is_some();
    let comments = Vec::from_iter(
        layout.preamble_lines().filter_map(|line| Some(line.strip_prefix("//")?.to_owned())),
    );
    let format = match Dialect::of(&layout.columns) {
        Some(dialect) if dialect.timing == Timing::BetweenFrameStarts => "PresentMon v2",
        _ if !comments.is_empty() => "CapFrameX",
        _ if has("Motherboard") => "OCAT",
        _ if has("Dropped") => "PresentMon v1",
        _ => "PresentMon",
    };
    let of_first_row = layout.columns.names().zip(layout.first_row.iter().map(String::as_str));
    run_details::of(
        format,
        comments.iter().filter_map(|line| line.split_once('=')).chain(of_first_row),
    )
}
