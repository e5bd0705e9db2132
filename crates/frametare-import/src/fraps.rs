//! FRAPS's frametimes file. A row has a frame's number, and the time since the first frame.

use std::{io::Read, time::Duration};

use frametare_core::{ScanError, Stream, StreamFacts, Timing};

use crate::{
    Emit, ImportError,
    streams::{ClockName, LogFrame, Streams},
    table::{Columns, Layout, Rows},
};

/// The columns of the frame's number and of the time.
fn columns_of(columns: &Columns) -> Option<(usize, usize)> {
    columns.find("Frame").zip(columns.find("Time (ms)"))
}

pub(crate) fn is_header(columns: &Columns) -> bool {
    columns_of(columns).is_some()
}

/// Returns the log's duration.
pub(crate) fn read(
    layout: &Layout,
    rows: &mut Rows<impl Read>,
    emit: &mut Emit,
) -> Result<Duration, ScanError> {
    let (number_column, time_column) = columns_of(&layout.columns).ok_or(ImportError::NoFrames)?;
    let mut streams = Streams::new();
    let stream = Stream { name: "frames".into(), timing: Timing::BetweenPresents, budget: None };
    let index = streams.add(stream, StreamFacts::default(), "", emit)?;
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
        streams.push(
            index,
            LogFrame { time, end, is_generated: None, ..LogFrame::default() },
            emit,
        )?;
    }
    if !streams.has_frames() {
        return Err(ImportError::NoFrames.into());
    }
    streams.finish(
        Some(ClockName { column: layout.columns.name(time_column).into(), is_of_start: false }),
        emit,
    )
}
