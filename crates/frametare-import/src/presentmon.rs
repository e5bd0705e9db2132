//! PresentMon and its relatives, OCAT and CapFrameX. Each row is a frame of some program's swapchain.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use frametare_core::{Frame, Record, Stream, Timing};

use crate::{
    ImportError, Log,
    table::{Columns, Row, Table},
};

const MILLISECOND_NS: f64 = 1e6;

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

pub(crate) fn read(
    table: &mut Table,
    only: Option<&str>,
    log: &mut Log,
) -> Result<(), ImportError> {
    let columns = &table.columns;
    let (time_columns, timing) = time_columns(columns).ok_or(ImportError::NoFrames)?;
    let identity = ["Application", "ProcessID", "SwapChainAddress"].map(|name| columns.find(name));
    let display = Display::of(columns);
    describe(table, timing, log);

    // Each stream with the time of its last frame, or `None` if it is not wanted.
    let mut streams = HashMap::<String, Option<(Arc<Stream>, Duration)>>::new();
    let (mut key, mut programs) = (String::new(), BTreeSet::new());
    table.for_each_row(|row| {
        let mut time = Duration::ZERO;
        for column in &time_columns {
            let Some(part) = row.time(*column, MILLISECOND_NS)? else { return Ok(false) };
            time += part;
        }
        // Names repeat and so do addresses, so it takes all three. Only v1 pads an address.
        let [program, pid, address] =
            identity.map(|column| column.map_or(Ok(""), |column| row.name(column)));
        let (program, pid, address) = (program?, pid?, address?);
        // A spreadsheet may have given the id a fraction.
        let pid = pid.strip_suffix(".0").or(pid.strip_suffix(",0")).unwrap_or(pid);
        key.clear();
        key.extend([program, " ", pid, " ", address.trim_start_matches(['0', 'x', 'X'])]);
        key.make_ascii_lowercase();
        if !streams.contains_key(&key) {
            programs.insert(program.to_owned());
            let name = [program, pid, address]
                .into_iter()
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
                .join(" ");
            let stream = Stream {
                name: if name.is_empty() { "frames".into() } else { name },
                timing,
                budget: None,
            };
            // The dialects' timestamps have different and partly unknown units. Rows are in the
            // order of time, so a stream starts where the log has got to, and its frames follow on.
            let start = log.duration.saturating_sub(time);
            streams.insert(
                key.clone(),
                only.is_none_or(|wanted| is_named(program, wanted)).then(|| (stream.into(), start)),
            );
        }
        if let Some(Some((stream, at))) = streams.get_mut(&key) {
            *at += time;
            log.duration = log.duration.max(*at);
            let frame = Frame {
                at: *at,
                time: Some(time),
                displayed: display.read(row)?,
                ..Frame::default()
            };
            log.records.push(Record::Frame(stream.clone(), frame));
        }
        Ok(true)
    })?;
    match only {
        Some(wanted) if log.records.is_empty() && !programs.is_empty() => {
            Err(ImportError::NoSuchProcess {
                wanted: wanted.into(),
                found: programs.into_iter().take(30).collect(),
            })
        }
        _ => Ok(()),
    }
}

fn is_named(program: &str, wanted: &str) -> bool {
    let stem = |name: &str| name.to_lowercase().trim_end_matches(".exe").to_owned();
    stem(program) == stem(wanted)
}

fn describe(table: &Table, timing: Timing, log: &mut Log) {
    let has = |name| table.columns.find(name).is_some();
    let is_capframex =
        table.preamble.lines().any(|line| line.trim_start_matches(['"', ' ']).starts_with("//"));
    let format = match timing {
        Timing::BetweenFrameStarts => "PresentMon v2",
        _ if is_capframex => "CapFrameX",
        _ if has("Motherboard") => "OCAT",
        _ if has("Dropped") => "PresentMon v1",
        _ => "PresentMon",
    };
    log.set_detail("log_format", format);
}
