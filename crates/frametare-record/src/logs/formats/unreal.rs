//! Unreal Engine's CSV profiler. A row is a frame, and rows grow as the engine adds columns.
//!
//! The whole header comes again at the end, followed by a row of `[key],value` pairs.

use std::{sync::Arc, time::Duration};

use frametare_core::{
    Event, FrameField, Marker, ScanError, Timing,
    catalogue::{PROCESS_GPU_MEMORY, PROCESS_RESIDENT_MEMORY},
    frame_field::{GAME_THREAD_TIME, GPU_TIME, RENDER_THREAD_TIME},
};

use crate::logs::{
    error::ImportError,
    format::{Format, Kind, OpenLog},
    run_details,
    sensors::{MIB, SensorColumn, Sensors},
    streams::{Emit, LogFrame, Streams},
    table::{Columns, Table, TableRows},
};

pub(super) const FORMAT: Format = Format::new(
    "Unreal",
    Kind::Table { header_words: &["FrameTime"], is_header, is_growing: true, open },
);

const FIELDS: [(FrameField, &str); 3] = [
    (GAME_THREAD_TIME, "GameThreadTime"),
    (RENDER_THREAD_TIME, "RenderThreadTime"),
    (GPU_TIME, "GPUTime"),
];
const SENSORS: &[SensorColumn] = &[
    (PROCESS_RESIDENT_MEMORY, &["PhysicalUsedMB"], MIB),
    (PROCESS_GPU_MEMORY, &["GPUMem/LocalUsedMB"], MIB),
];
/// Some games have an event in every frame.
const MAX_MARKERS: usize = 10_000;
const MAX_MARKER_CHARS: usize = 200;

fn is_header(columns: &Columns) -> bool {
    let has = |name| columns.find(name).is_some();
    has("FrameTime") && (has("EVENTS") || has("GameThreadTime"))
}

/// Reads to the end, for the whole header and the details of the run.
fn open(mut table: Table, _only_program: Option<&str>) -> Result<OpenLog, ImportError> {
    let mut rows = table.rows()?;
    // A bad row is reported when the frames are read.
    while let Ok(Some(_)) = rows.next() {}
    let pairs =
        rows.footer.chunks_exact(2).map(|pair| (pair[0].trim_matches(['[', ']']), &*pair[1]));
    let details = run_details::from_pairs(FORMAT.name, pairs);
    let last_header = rows.last_header.take();
    drop(rows);
    if let Some(columns) = last_header {
        table.layout.complete(columns);
    }
    Ok(OpenLog::from_table(table, details, read))
}

fn read(rows: &mut TableRows, emit: &mut Emit) -> Result<Duration, ScanError> {
    let time_column = rows.columns().find("FrameTime").ok_or(ImportError::NoFrames)?;
    let fields = FIELDS
        .into_iter()
        .filter_map(|(field, name)| Some((Arc::new(field), rows.columns().find(name)?)));
    let fields = Vec::from_iter(fields);
    let events_column = rows.columns().find("EVENTS");
    let (mut sensors, mut event_count) = (Sensors::find(rows.columns(), SENSORS), 0);
    let mut streams = Streams::single(Timing::BetweenFrameStarts, emit)?;
    while let Some(row) = rows.next()? {
        // The engine writes 0 for what it did not measure.
        let Some(time) = row.time(time_column, 1e6)?.filter(|time| !time.is_zero()) else {
            rows.skip_as_untimed();
            continue;
        };
        let values = fields
            .iter()
            .filter_map(|(field, column)| Some((field.clone(), row.positive(*column)?)));
        let start = streams.duration();
        for name in events_column.into_iter().flat_map(|column| event_names(row.text(column))) {
            event_count += 1;
            if event_count <= MAX_MARKERS {
                // A frame at a marker's very moment would count as the first after it.
                emit(Event::Marker(Marker { at: start + Duration::from_nanos(1), name }))?;
            }
        }
        let (sensors, line) = (sensors.read(&row, start.as_secs_f64()), Some(row.line()));
        streams.push(
            0,
            LogFrame { time, values: values.collect(), sensors, line, ..LogFrame::default() },
            emit,
        )?;
    }
    if event_count > MAX_MARKERS {
        let text = format!(
            "the log has {event_count} events, and only the first {MAX_MARKERS} are markers"
        );
        emit(Event::warning(streams.duration(), text))?;
    }
    streams.finish(None, emit)
}

/// A frame's events have `;` between them, and each may end in `##` and a timestamp.
fn event_names(cell: &str) -> impl Iterator<Item = String> {
    let names = cell.split(';').map(|event| event.split("##").next().unwrap_or(event).trim());
    names.filter(|name| !name.is_empty()).map(|name| name.chars().take(MAX_MARKER_CHARS).collect())
}
