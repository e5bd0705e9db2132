//! A recording in memory as a [`RowReader`], and the other way round.

use super::{Entry, Frames, Recording, upgrade};
use crate::{Outline, Row, RowReader, ScanError, Visitor, Wanted};

/// Reads a [`Recording`]. A scan fails only if its visitor does.
#[derive(Debug)]
pub struct RecordingRows<'a> {
    recording: &'a Recording,
    outline: Outline,
}

impl Recording {
    /// A reader of its rows. The facts are those that its names and warnings show.
    pub fn rows(&self) -> RecordingRows<'_> {
        let metrics = self.metrics.iter().enumerate();
        let streams = self.streams.iter().enumerate();
        let entries = (metrics.map(|(number, it)| Entry::Metric(number, it.metric.clone())))
            .chain(streams.map(|(number, it)| Entry::Stream(number, it.stream.clone())))
            .chain(self.dropped.iter().cloned().map(Entry::Dropped))
            .chain(self.notes.iter().cloned().map(Entry::Note));
        let mut outline = Outline {
            ending: upgrade::ending(&self.info),
            markers: self.markers.clone(),
            censuses: self.censuses.clone(),
            stalls: self.stalls.clone(),
            watched: upgrade::watched_spans(&self.stall_watches, &self.stalls),
            ..Outline::new(self.info.clone(), self.state, self.duration)
        };
        entries.for_each(|entry| _ = outline.keep(&entry.into()));
        RecordingRows { recording: self, outline }
    }

    /// Loads all that `reader` has into memory, which takes about 100 bytes a frame.
    ///
    /// # Errors
    /// If the input is damaged or cannot be read.
    pub fn load(reader: &mut dyn RowReader) -> Result<Self, ScanError> {
        let Outline { info, state, duration, .. } = reader.outline();
        let mut recording = Self::new(info.clone(), *state, *duration);
        reader.for_each(Wanted::EVERYTHING, |row| {
            row.into_entry().and_then(|entry| recording.keep(entry));
        })?;
        // The scan may have found a broken seal, or the end of a log.
        let Outline { info, state, duration, notes, .. } = reader.outline();
        let notes = notes.iter().map(|(note, _)| note.clone()).collect();
        Ok(Self { info: info.clone(), state: *state, duration: *duration, notes, ..recording })
    }
}

impl RowReader for RecordingRows<'_> {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn scan(&mut self, wanted: Wanted, visit: &mut Visitor) -> Result<(), ScanError> {
        let recording = self.recording;
        let mut visit = |row: Row| if wanted.includes(&row) { visit(row) } else { Ok(()) };
        self.outline.declarations().chain(self.outline.rows()).try_for_each(&mut visit)?;
        if wanted.intersects(Wanted::FRAMES | Wanted::BREAKDOWNS) {
            let streams = recording.streams.iter().enumerate();
            streams.flat_map(stream_rows).try_for_each(&mut visit)?;
        }
        let mut samples = Vec::new();
        for (number, series) in recording.metrics.iter().enumerate() {
            series.published.iter().try_for_each(|slot| visit(Row::Published(number, *slot)))?;
            samples.extend(series.samples.iter().map(|sample| (number, sample)));
        }
        if !wanted.contains(Wanted::GROUPED) {
            samples.sort_by_key(|(_, (id, _))| *id);
        }
        (samples.into_iter().map(|(number, (id, sample))| Row::Sample(number, *id, *sample)))
            .chain(recording.raw.iter().cloned().map(Row::Raw))
            .chain(recording.stall_watches.iter().copied().map(Row::StallWatch))
            .try_for_each(visit)
    }
}

/// Each breakdown comes before its frame.
fn stream_rows((number, stream): (usize, &Frames)) -> impl Iterator<Item = Row> {
    let mut frames = stream.frames.iter().peekable();
    let mut breakdowns = stream.breakdowns.iter().peekable();
    std::iter::from_fn(move || {
        match breakdowns.next_if(|it| frames.peek().is_none_or(|frame| it.at <= frame.at)) {
            Some(breakdown) => Some(Row::Breakdown(number, breakdown.clone().into())),
            None => Some(Row::Frame(number, *frames.next()?, Vec::new())),
        }
    })
}
