//! Many recordings as Parquet tables, joined by `run_id`. `docs/reference/exports.md` lists the columns.

mod table;

use std::{io, path::Path, time::Duration};

use frametare_core::{
    Outline, Row, RowReader, Wanted,
    frame_field::INPUT_TO_FRAME,
    stats::{millis, seconds},
};

use self::table::{Cell, Kind::*, TableWriter};
use super::ExportError;
use crate::{Analysis, AnalysisError, Bounds, Summary};

/// Writes the tables of one folder, a recording at a time.
pub struct ParquetTables {
    runs: TableWriter,
    tags: TableWriter,
    streams: TableWriter,
    frames: TableWriter,
    frame_values: TableWriter,
    metrics: TableWriter,
    markers: TableWriter,
}

impl ParquetTables {
    /// Makes a file for each table in an existing folder.
    /// Fails if one exists, or cannot be made.
    #[rustfmt::skip]
    pub fn create(folder: &Path) -> io::Result<Self> {
        let table = |name: &str, columns: &[_]| {
            TableWriter::create(&folder.join(format!("{name}.parquet")), &[&[("run_id", Text)], columns].concat())
        };
        Ok(Self {
            runs: table("runs", &[
                ("file", Text), ("started", Text), ("origin", Text), ("state", Text), ("ending", Text),
                ("duration_s", Number), ("dropped", Number), ("host", Text), ("device", Text), ("warnings", Text),
            ])?,
            tags: table("tags", &[("name", Text), ("value", Text)])?,
            streams: table("streams", &[("stream", Text), ("frame_time", Text), ("is_main", Flag)])?,
            frames: table("frames", &[
                ("stream", Text), ("step", Text), ("at_s", Number), ("frame_ms", Number), ("draw_ms", Number), ("warm_up", Flag),
                ("displayed", Flag),
            ])?,
            frame_values: table("frame_values", &[("stream", Text), ("at_s", Number), ("name", Text), ("value", Number)])?,
            metrics: table("metrics", &[("metric", Text), ("unit", Text), ("step", Text), ("at_s", Number), ("value", Number)])?,
            markers: table("markers", &[("name", Text), ("at_s", Number)])?,
        })
    }

    /// Adds a recording to every table.
    pub fn add(
        &mut self,
        run_id: &str,
        file: &str,
        recording: &mut dyn RowReader,
    ) -> Result<(), ExportError> {
        let analysis = Analysis::read_in_one_scan(recording, &Bounds::default(), &mut |_| {});
        let summary = match analysis {
            Ok(analysis) => analysis.summary,
            Err(AnalysisError::Read(error)) => return Err(error.into()),
            Err(AnalysisError::Span(_)) => unreachable!("the whole recording is always a span"),
        };
        let id = Cell::from(run_id);
        self.add_summary(id, file, &summary)?;

        let outline = recording.outline().clone();
        let slots = outline.info.interval.slots_within(&(Duration::ZERO..=outline.duration));
        let keys = Vec::from_iter(outline.fields.iter().map(|field| field.key()));
        recording.try_for_each(Wanted::FRAMES | Wanted::BREAKDOWNS | Wanted::PUBLISHED, |row| {
            match row {
                Row::Frame(stream, frame, values) => {
                    let stream = Cell::from(outline.streams[stream].name.as_str());
                    self.frames.push(&[
                        id,
                        stream,
                        step_at(&outline, frame.at),
                        seconds(frame.at).into(),
                        frame.time.map(millis).into(),
                        frame.draw.map(millis).into(),
                        Cell::Flag(frame.warm_up),
                        frame.displayed.map_or(Cell::Null, Cell::Flag),
                    ])?;
                    values.iter().try_for_each(|(field, value)| {
                        self.frame_values.push(&[
                            id,
                            stream,
                            seconds(frame.at).into(),
                            keys[*field].as_str().into(),
                            (*value).into(),
                        ])
                    })
                }
                Row::Breakdown(stream, breakdown)
                    if let Some(time) = breakdown.input_to_present =>
                {
                    self.frame_values.push(&[
                        id,
                        outline.streams[stream].name.as_str().into(),
                        seconds(breakdown.at).into(),
                        INPUT_TO_FRAME.key().as_str().into(),
                        millis(time).into(),
                    ])
                }
                Row::Published(metric, published) if slots.contains(&published.slot) => {
                    let (metric, at) =
                        (&outline.metrics[metric], outline.info.interval.start_of(published.slot));
                    self.metrics.push(&[
                        id,
                        (*metric.name).into(),
                        metric.unit.name().into(),
                        step_of_slot(&outline, at),
                        seconds(at).into(),
                        published.value.ok().into(),
                    ])
                }
                _ => Ok(()),
            }
            .map_err(ExportError::from)
        })
    }

    fn add_summary(&mut self, id: Cell, file: &str, summary: &Summary) -> io::Result<()> {
        let detail = |key| Cell::from(summary.details.get(key).map(String::as_str));
        let warnings = summary.warnings.join("\n");
        self.runs.push(&[
            id,
            file.into(),
            detail("started"),
            summary.origin.name().into(),
            summary.state.name().into(),
            summary.ending.map(|ending| ending.cause.name()).into(),
            summary.duration_s.into(),
            (summary.dropped as f64).into(),
            detail("host"),
            detail("device"),
            Some(&*warnings).filter(|text| !text.is_empty()).into(),
        ])?;
        for (name, value) in &summary.tags {
            self.tags.push(&[id, name.as_str().into(), value.as_str().into()])?;
        }
        for (place, stream) in summary.frames.iter().enumerate() {
            self.streams.push(&[
                id,
                stream.name.as_str().into(),
                stream.frame_time.name().into(),
                Cell::Flag(place == 0),
            ])?;
        }
        summary.markers.iter().try_for_each(|marker| {
            self.markers.push(&[id, marker.name.as_str().into(), marker.at_s.into()])
        })
    }

    /// Writes the last rows. Without this, the files are not valid.
    pub fn finish(self) -> io::Result<()> {
        [
            self.runs,
            self.tags,
            self.streams,
            self.frames,
            self.frame_values,
            self.metrics,
            self.markers,
        ]
        .into_iter()
        .try_for_each(TableWriter::finish)
    }
}

/// The name of the last marker up to then.
fn step_at(outline: &Outline, at: Duration) -> Cell<'_> {
    let passed = outline.markers.partition_point(|marker| marker.at <= at);
    passed.checked_sub(1).map(|last| outline.markers[last].name.as_str()).into()
}

/// As in the summary, a slot with a marker inside it belongs to no step.
fn step_of_slot(outline: &Outline, start: Duration) -> Cell<'_> {
    let next = outline.markers.get(outline.markers.partition_point(|marker| marker.at <= start));
    let is_split = next.is_some_and(|marker| marker.at < start + outline.info.interval.get());
    if is_split { Cell::Null } else { step_at(outline, start) }
}
