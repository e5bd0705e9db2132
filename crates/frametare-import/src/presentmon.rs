//! PresentMon and its relatives, OCAT and CapFrameX. Each row is a frame of some program's swapchain.

use std::{
    collections::{BTreeSet, HashMap},
    io::Read,
    sync::Arc,
    time::Duration,
};

use frametare_core::{
    Event, Frame, FrameField, MAX_STREAMS, ScanError, Stream, StreamFacts, Timing,
    frame_field::{CPU_BUSY, CPU_LOAD, CPU_WAIT, GPU_TIME, GPU0_LOAD, GPU1_LOAD},
};

use crate::{
    Emit, ImportError,
    table::{Columns, Layout, Row, Rows},
};

const MILLISECOND_NS: f64 = 1e6;
/// How many names an error lists.
const MAX_LISTED_PROGRAMS: usize = 30;

/// The further values of a frame, each with its column in the dialects that have it.
const FIELDS: [(FrameField, &[&str]); 6] = [
    (GPU_TIME, &["MsGPUBusy", "GPUBusy", "msGPUActive"]),
    (CPU_BUSY, &["MsCPUBusy", "CPUBusy"]),
    (CPU_WAIT, &["MsCPUWait", "CPUWait"]),
    (CPU_LOAD, &["CPUUtil(%)"]),
    (GPU0_LOAD, &["GPU0Util(%)"]),
    (GPU1_LOAD, &["GPU1Util(%)"]),
];

/// The columns that add up to a frame's time.
fn time_columns(columns: &Columns) -> Option<(Vec<usize>, Timing)> {
    let all = |names: &[&str], timing| {
        Some((names.iter().map(|name| columns.find(name)).collect::<Option<_>>()?, timing))
    };
    all(&["MsBetweenPresents"], Timing::BetweenPresents)
        .or_else(|| {
            all(&["FrameTime"], Timing::BetweenFrameStarts)
                .filter(|_| columns.find("CPUBusy").or(columns.find("ProcessID")).is_some())
        })
        .or_else(|| all(&["CPUBusy", "CPUWait"], Timing::BetweenFrameStarts))
}

pub(crate) fn is_header(columns: &Columns) -> bool {
    time_columns(columns).is_some()
}

/// How a dialect says whether a frame reached the screen.
#[derive(Clone, Copy)]
enum Display {
    Dropped(usize),
    /// A time that is unknown, or in 2.0 zero, for a frame that did not.
    Time(usize),
    Unknown,
}

impl Display {
    fn of(columns: &Columns) -> Self {
        let time =
            || columns.find("DisplayedTime").or(columns.find("MsUntilDisplayed")).map(Self::Time);
        columns.find("Dropped").map(Self::Dropped).or_else(time).unwrap_or(Self::Unknown)
    }

    fn read(self, row: &Row) -> Result<Option<bool>, ImportError> {
        Ok(match self {
            Self::Dropped(column) => {
                row.number(column).ok().flatten().map(|dropped| dropped == 0.0)
            }
            Self::Time(column) => Some(row.number(column)?.is_some_and(|time| time != 0.0)),
            Self::Unknown => None,
        })
    }
}

/// Turns rows into frames.
pub(crate) struct Parser {
    time_columns: Vec<usize>,
    timing: Timing,
    /// The columns of the program's name, its process id and its swapchain's address.
    identity_columns: [Option<usize>; 3],
    display: Display,
    fields: Vec<(Arc<FrameField>, usize)>,
    only_program: Option<String>,
    other_programs: BTreeSet<String>,
    /// By normalised identity. `None` for a swapchain that is not wanted.
    swapchain_indices: HashMap<String, Option<usize>>,
    swapchains: Vec<Swapchain>,
    /// The identity cells of the last row, and its swapchain. Most rows repeat them.
    last_identity: [String; 3],
    last_index: Option<Option<usize>>,
    duration: Duration,
}

struct Swapchain {
    stream: Arc<Stream>,
    last_present: Duration,
}

impl Parser {
    pub fn new(columns: &Columns, only_program: Option<&str>) -> Result<Self, ImportError> {
        let (time_columns, timing) = time_columns(columns).ok_or(ImportError::NoFrames)?;
        let fields = FIELDS.into_iter().filter_map(|(field, names)| {
            Some((field.into(), names.iter().find_map(|name| columns.find(name))?))
        });
        Ok(Self {
            time_columns,
            timing,
            identity_columns: ["Application", "ProcessID", "SwapChainAddress"]
                .map(|name| columns.find(name)),
            display: Display::of(columns),
            fields: fields.collect(),
            only_program: only_program.map(String::from),
            other_programs: BTreeSet::new(),
            swapchain_indices: HashMap::new(),
            swapchains: Vec::new(),
            last_identity: Default::default(),
            last_index: None,
            duration: Duration::ZERO,
        })
    }

    /// Returns `false` for a row that has no frame time.
    pub fn push(&mut self, row: &Row, emit: &mut Emit) -> Result<bool, ScanError> {
        let mut time = Duration::ZERO;
        for column in &self.time_columns {
            let Some(part) = row.time(*column, MILLISECOND_NS)? else { return Ok(false) };
            time += part;
        }
        let Some(index) = self.swapchain_of(row, time, emit)? else { return Ok(true) };
        let swapchain = &mut self.swapchains[index];
        swapchain.last_present += time;
        self.duration = self.duration.max(swapchain.last_present);
        let frame = Frame {
            at: swapchain.last_present,
            time: Some(time),
            displayed: self.display.read(row)?,
            ..Frame::default()
        };
        let values = self.fields.iter().filter_map(|(field, column)| {
            Some((field.clone(), row.number(*column).ok().flatten()?))
        });
        emit(Event::Frame(swapchain.stream.clone(), frame, values.collect())).map(|()| true)
    }

    /// `None` if the row's program is not wanted.
    fn swapchain_of(
        &mut self,
        row: &Row,
        first_frame_time: Duration,
        emit: &mut Emit,
    ) -> Result<Option<usize>, ScanError> {
        let mut identity = [""; 3];
        for (cell, column) in identity.iter_mut().zip(self.identity_columns) {
            *cell = column.map_or(Ok(""), |column| row.name(column))?;
        }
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
                let index = self.add_swapchain([program, pid, address], first_frame_time, emit)?;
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
        first_frame_time: Duration,
        emit: &mut Emit,
    ) -> Result<Option<usize>, ScanError> {
        if self.only_program.as_ref().is_some_and(|wanted| !is_named(program, wanted)) {
            self.other_programs.insert(program.to_owned());
            if self.other_programs.len() > MAX_LISTED_PROGRAMS {
                self.other_programs.pop_last();
            }
            return Ok(None);
        }
        // The pipeline drops the frames of all further streams, so those can share one place.
        if self.swapchains.len() > MAX_STREAMS {
            return Ok(Some(MAX_STREAMS));
        }
        let name = Vec::from_iter(identity.into_iter().filter(|part| !part.is_empty())).join(" ");
        let name = if name.is_empty() { "frames".into() } else { name };
        let stream = Arc::new(Stream { name, timing: self.timing, budget: None });
        let facts = pid.parse().map(StreamFacts::of_process).unwrap_or_default();
        emit(Event::Stream(stream.clone(), facts))?;
        // The dialects' timestamps have different and partly unknown units. Rows are in the
        // order of time, so a stream starts where the log has got to, and its frames follow on.
        let last_present = self.duration.saturating_sub(first_frame_time);
        self.swapchains.push(Swapchain { stream, last_present });
        Ok(Some(self.swapchains.len() - 1))
    }
}

/// Returns the log's duration.
pub(crate) fn read(
    layout: &Layout,
    rows: &mut Rows<impl Read>,
    only_program: Option<&str>,
    emit: &mut Emit,
) -> Result<Duration, ScanError> {
    let mut parser = Parser::new(&layout.columns, only_program)?;
    while let Some(row) = rows.next()? {
        if !parser.push(&row, emit)? {
            rows.skip_as_untimed();
        }
    }
    if !parser.swapchains.is_empty() {
        return Ok(parser.duration);
    }
    Err(match only_program {
        Some(wanted) if !parser.other_programs.is_empty() => ImportError::NoSuchProcess {
            wanted: wanted.into(),
            found: parser.other_programs.into_iter().collect(),
        },
        _ => ImportError::NoFrames,
    }
    .into())
}

fn is_named(program: &str, wanted: &str) -> bool {
    let stem = |name: &str| name.to_lowercase().trim_end_matches(".exe").to_owned();
    stem(program) == stem(wanted)
}

pub(crate) fn details(layout: &Layout) -> Vec<(String, String)> {
    let has = |name| layout.columns.find(name).is_some();
    let is_capframex =
        layout.preamble.lines().any(|line| line.trim_start_matches(['"', ' ']).starts_with("//"));
    let format = match time_columns(&layout.columns) {
        Some((_, Timing::BetweenFrameStarts)) => "PresentMon v2",
        _ if is_capframex => "CapFrameX",
        _ if has("Motherboard") => "OCAT",
        _ if has("Dropped") => "PresentMon v1",
        _ => "PresentMon",
    };
    vec![("log_format".into(), format.into())]
}
