//! Unreal Engine's CSV profiler. A row is a frame, and rows grow as the engine adds columns.
//!
//! The whole header comes again at the end, followed by a row of `[key],value` pairs.

use std::{io::Read, sync::Arc, time::Duration};

use frametare_core::{
    FrameField, ScanError, Stream, StreamFacts, Timing,
    frame_field::{GAME_THREAD_TIME, GPU_TIME, RENDER_THREAD_TIME},
};

use crate::{
    Emit, ImportError, run_details,
    streams::{LogFrame, Streams},
    table::{Columns, Layout, Rows},
};

const FIELDS: [(FrameField, &str); 3] = [
    (GAME_THREAD_TIME, "GameThreadTime"),
    (RENDER_THREAD_TIME, "RenderThreadTime"),
    (GPU_TIME, "GPUTime"),
];

pub(crate) fn is_header(columns: &Columns) -> bool {
    let has = |name| columns.find(name).is_some();
    has("FrameTime") && (has("EVENTS") || has("GameThreadTime"))
}

/// Reads to the end. Returns the layout with the last header, and the details of the run.
pub(crate) fn survey(
    mut layout: Layout,
    rows: &mut Rows<impl Read>,
) -> (Layout, Vec<(String, String)>) {
    // A bad row is reported when the frames are read.
    while let Ok(Some(_)) = rows.next() {}
    if let Some(columns) = rows.last_header.take() {
        layout.complete(columns);
    }
    let pairs =
        rows.footer.chunks_exact(2).map(|pair| (pair[0].trim_matches(['[', ']']), &*pair[1]));
    (layout, run_details::of("Unreal", pairs))
}

/// Returns the log's duration.
pub(crate) fn read(
    layout: &Layout,
    rows: &mut Rows<impl Read>,
    emit: &mut Emit,
) -> Result<Duration, ScanError> {
    let time_column = layout.columns.find("FrameTime").ok_or(ImportError::NoFrames)?;
    let fields = FIELDS
        .into_iter()
        .filter_map(|(field, name)| Some((Arc::new(field), layout.columns.find(name)?)));
    let fields = Vec::from_iter(fields);
    let mut streams = Streams::new();
    let stream = Stream { name: "frames".into(), timing: Timing::BetweenFrameStarts, budget: None };
    let index = streams.add(stream, StreamFacts::default(), "", emit)?;
    while let Some(row) = rows.next()? {
        // The engine writes 0 for what it did not measure.
        let Some(time) = row.time(time_column, 1e6)?.filter(|time| !time.is_zero()) else {
            rows.skip_as_untimed();
            continue;
        };
        let values = fields
            .iter()
            .filter_map(|(field, column)| Some((field.clone(), row.positive(*column)?)));
        streams.push(
            index,
            LogFrame { time, values: values.collect(), ..LogFrame::default() },
            emit,
        )?;
    }
    if !streams.has_frames() {
        return Err(ImportError::NoFrames.into());
    }
    streams.finish(None, emit)
}
