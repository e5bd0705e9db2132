//! FRAPS's frametimes file. A row has a frame's number, and the time since the first frame.

use std::time::Duration;

use frametare_core::{ScanError, Timing};

use crate::logs::{
    error::ImportError,
    format::{Format, Kind, OpenLog},
    run_details,
    streams::{Emit, LogFrame, Streams},
    table::{Columns, Table, TableRows},
};

pub(super) const FORMAT: Format = Format::new(
    "FRAPS",
    Kind::Table {
        header_words: &["Frame, Time (ms)"],
        is_header: |columns| find_columns(columns).is_some(),
        is_growing: false,
        open,
    },
);

/// The columns of the frame's number and of the time.
fn find_columns(columns: &Columns) -> Option<(usize, usize)> {
    columns.find("Frame").zip(columns.find("Time (ms)"))
}

fn open(table: Table, _only_program: Option<&str>) -> Result<OpenLog, ImportError> {
    Ok(OpenLog::from_table(table, run_details::from_pairs(FORMAT.name, []), read))
}

fn read(rows: &mut TableRows, emit: &mut Emit) -> Result<Duration, ScanError> {
    let (number_column, time_column) = find_columns(rows.columns()).ok_or(ImportError::NoFrames)?;
    let mut streams = Streams::single(Timing::BetweenPresents, emit)?;
    let mut previous = None;
    while let Some(row) = rows.next()? {
        let Some((number, clock)) = row.number(number_column)?.zip(row.time(time_column, 1e6)?)
        else {
            rows.skip_as_untimed();
            continue;
        };
        // After missing rows, or where two logs were joined, the step is no frame's time.
        let Some((_, last_clock)) =
            previous.replace((number, clock)).filter(|(last, _)| last + 1.0 == number)
        else {
            continue;
        };
        let time = clock.checked_sub(last_clock).ok_or_else(|| {
            row.bad_cell(
                time_column,
                "later than in the row before; FRAPS writes the time since the first frame",
            )
        })?;
        let end = row.clock(time_column, 1e-3);
        let (line, log_time_s) = (Some(row.line()), end.map(|end| end.time_s));
        streams.push(0, LogFrame { time, end, line, log_time_s, ..LogFrame::default() }, emit)?;
    }
    streams.finish(Some(rows.columns().name(time_column)), emit)
}
