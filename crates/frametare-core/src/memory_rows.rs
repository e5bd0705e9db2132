//! A recording whose rows are all in memory.

use std::time::Duration;

use crate::{
    Event, Info, MAX_LATE_FRAMES, Outline, Pipeline, Row, RowReader, ScanError, State, Visitor,
    Wanted,
};

/// A [`RowReader`] over rows in memory, at about 150 bytes a frame. A scan fails only if its visitor does.
#[derive(Clone, Debug, PartialEq)]
pub struct MemoryRows {
    /// The small parts of the recording.
    pub outline: Outline,
    /// The frames, breakdowns, samples, slots and device messages, in the order in which they came.
    pub rows: Vec<Row>,
}

impl MemoryRows {
    /// A recording with no rows yet.
    pub fn new(info: Info, state: State, duration: Duration) -> Self {
        Self { outline: Outline::new(info, state, duration), rows: Vec::new() }
    }

    /// The sealed recording that a source gives with these events.
    pub fn from_events(
        info: Info,
        duration: Duration,
        events: impl IntoIterator<Item = Event>,
    ) -> Self {
        let mut pipeline = Pipeline::new(info.interval);
        let mut recording = Self::new(info, State::Sealed, duration);
        let keep = &mut |row| recording.push(row);
        events.into_iter().for_each(|event| pipeline.push(event, keep));
        pipeline.close_slots(duration, keep);
        pipeline.flush(keep);
        recording
    }

    /// Reads all that `reader` has.
    pub fn load(reader: &mut dyn RowReader) -> Result<Self, ScanError> {
        let mut rows = Vec::new();
        reader.for_each(Wanted::EVERYTHING, |row| {
            if !Wanted::OUTLINE.includes(&row) {
                rows.push(row);
            }
        })?;
        // Only now is it final: the scan may have found a broken seal, or the end of a log.
        Ok(Self { outline: reader.outline().clone(), rows })
    }

    /// Adds a row that a [`Pipeline`] gave.
    pub fn push(&mut self, row: Row) {
        if let Row::Late(stream, at, value) = row {
            let frames = self.rows.iter_mut().rev().filter_map(|row| match row {
                Row::Frame(stream, frame, values) => Some((*stream, frame, values)),
                _ => None,
            });
            let own = frames
                .take(MAX_LATE_FRAMES)
                .find(|(own, frame, _)| (*own, frame.at) == (stream, at));
            if let Some((_, frame, values)) = own {
                value.add_to(frame, values);
            }
        } else if Wanted::OUTLINE.includes(&row) {
            self.outline.keep(&row);
        } else {
            self.rows.push(row);
        }
    }
}

impl RowReader for MemoryRows {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn scan(&mut self, wanted: Wanted, visit: &mut Visitor) -> Result<(), ScanError> {
        let mut rows = Vec::from_iter(self.rows.iter().filter(|row| wanted.includes(row)));
        if wanted.contains(Wanted::GROUPED) {
            rows.sort_by_key(|row| place_when_grouped(row));
        }
        let of_outline = self.outline.declarations().chain(self.outline.rows());
        let of_outline = of_outline.filter(|row| wanted.includes(row));
        of_outline.chain(rows.into_iter().cloned()).try_for_each(visit)
    }
}

/// The kind of row, its stream or metric, its time where two kinds interleave, and whether it is a frame.
fn place_when_grouped(row: &Row) -> (u8, usize, Duration, bool) {
    match row {
        Row::Breakdown(stream, breakdown) => (0, *stream, breakdown.at, false),
        Row::Frame(stream, frame, _) => (0, *stream, frame.at, true),
        Row::Published(metric, _) => (1, *metric, Duration::ZERO, false),
        Row::Sample(metric, ..) => (2, *metric, Duration::ZERO, false),
        _ => (3, 0, Duration::ZERO, false),
    }
}
