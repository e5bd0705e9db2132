//! Between `Record` and `Event`, and between `Entry` and `Row`.

use std::time::Duration;

use super::{Entry, Record, upgrade};
use crate::{Event, MetricFacts, Pipeline, Row, StreamFacts};

impl From<Record> for Event {
    fn from(record: Record) -> Self {
        match record {
            Record::Expect(metric) => {
                let facts = MetricFacts::of(&metric);
                Self::Metric(metric, facts.into())
            }
            Record::Sample(metric, sample) => Self::Sample(metric, sample),
            Record::Frame(stream, frame) => Self::Frame(stream, frame, Vec::new()),
            Record::Marker(marker) => Self::Marker(marker),
            Record::Dropped(dropped) => {
                let facts = upgrade::loss_facts(&dropped.reason);
                Self::Loss(dropped, facts)
            }
            Record::Note(note) => {
                let facts = upgrade::note_facts(&note.text);
                Self::Note(note, facts)
            }
            Record::Census(census) => Self::Census(census.into()),
            Record::Raw(event) => Self::Raw(event),
            Record::Breakdown(stream, breakdown) => Self::Breakdown(stream, breakdown),
            Record::Stall(stall) => Self::Stall(stall),
            Record::StallWatch(watch) => Self::StallWatch(watch, None),
        }
    }
}

impl Event {
    /// The event without its facts and further values. `None` if [`Record`] has no such variant.
    pub fn into_record(self) -> Option<Record> {
        Some(match self {
            Self::Metric(metric, _) => Record::Expect(metric),
            Self::Sample(metric, sample) => Record::Sample(metric, sample),
            Self::Frame(stream, frame, _) => Record::Frame(stream, frame),
            Self::Breakdown(stream, breakdown) => Record::Breakdown(stream, breakdown),
            Self::Marker(marker) => Record::Marker(marker),
            Self::Loss(dropped, _) => Record::Dropped(dropped),
            Self::Note(note, _) => Record::Note(note),
            Self::Census(census) => Record::Census(*census),
            Self::Raw(event) => Record::Raw(event),
            Self::Stall(stall) => Record::Stall(stall),
            Self::StallWatch(watch, _) => Record::StallWatch(watch),
            _ => return None,
        })
    }
}

impl From<Entry> for Row {
    fn from(entry: Entry) -> Self {
        match entry {
            Entry::Metric(number, metric) => {
                let facts = MetricFacts::of(&metric);
                Self::Metric(number, metric, facts.into())
            }
            Entry::Sample(number, id, sample) => Self::Sample(number, id, sample),
            Entry::Published(number, published) => Self::Published(number, published),
            Entry::Stream(number, stream) => Self::Stream(number, stream, StreamFacts::default()),
            Entry::Frame(number, frame) => Self::Frame(number, frame, Vec::new()),
            Entry::Marker(marker) => Self::Marker(marker),
            Entry::Dropped(dropped) => {
                let facts = upgrade::loss_facts(&dropped.reason);
                Self::Loss(dropped, facts)
            }
            Entry::Note(note) => {
                let facts = upgrade::note_facts(&note.text);
                Self::Note(note, facts)
            }
            Entry::Census(census) => Self::Census(census.into()),
            Entry::Raw(event) => Self::Raw(event),
            Entry::Breakdown(number, breakdown) => Self::Breakdown(number, breakdown),
            Entry::Stall(stall) => Self::Stall(stall),
            Entry::StallWatch(watch) => Self::StallWatch(watch),
        }
    }
}

impl Row {
    /// The row without its facts and further values. `None` if [`Entry`] has no such variant.
    pub fn into_entry(self) -> Option<Entry> {
        Some(match self {
            Self::Metric(number, metric, _) => Entry::Metric(number, metric),
            Self::Sample(number, id, sample) => Entry::Sample(number, id, sample),
            Self::Published(number, published) => Entry::Published(number, published),
            Self::Stream(number, stream, _) => Entry::Stream(number, stream),
            Self::Frame(number, frame, _) => Entry::Frame(number, frame),
            Self::Breakdown(number, breakdown) => Entry::Breakdown(number, breakdown),
            Self::Marker(marker) => Entry::Marker(marker),
            Self::Loss(dropped, _) => Entry::Dropped(dropped),
            Self::Note(note, _) => Entry::Note(note),
            Self::Census(census) => Entry::Census(*census),
            Self::Raw(event) => Entry::Raw(event),
            Self::Stall(stall) => Entry::Stall(stall),
            Self::StallWatch(watch) => Entry::StallWatch(watch),
            _ => return None,
        })
    }
}

fn as_entries(keep: &mut impl FnMut(Entry)) -> impl FnMut(Row) {
    |row| row.into_entry().into_iter().for_each(&mut *keep)
}

impl Pipeline {
    /// [`Pipeline::push_event`], for a record and entries.
    ///
    /// An entry cannot say how its metric was published, so every slot gets its newest sample.
    pub fn push(&mut self, record: Record, keep: &mut impl FnMut(Entry)) {
        let keep = &mut as_entries(keep);
        match record {
            Record::Sample(metric, sample) => {
                self.push_sample(metric, sample, MetricFacts::of, keep)
            }
            other => self.push_event(other.into(), keep),
        }
    }

    /// [`Pipeline::close_slots`], for entries.
    pub fn advance(&mut self, now: Duration, keep: &mut impl FnMut(Entry)) {
        self.close_slots(now, &mut as_entries(keep));
    }

    /// [`Pipeline::flush`], for entries.
    pub fn finish(&mut self, keep: &mut impl FnMut(Entry)) {
        self.flush(&mut as_entries(keep));
    }
}
