//! A whole recording in memory. For one of any length, use a [`RowReader`](crate::RowReader).

use std::{sync::Arc, time::Duration};

use crate::{
    Breakdown, Census, Dropped, Entry, Frame, Info, Marker, Metric, MetricFacts, Note, Published,
    RawEvent, Sample, Stall, StallWatch, State, Stream, derivation::SeriesCheck,
};

/// A metric with its values.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// What was measured.
    pub metric: Arc<Metric>,
    /// The raw samples with their ids, in the order of arrival.
    pub samples: Vec<(u64, Sample)>,
    /// The slots, in order.
    pub published: Vec<Published>,
}

/// A stream with its frames.
#[derive(Clone, Debug, PartialEq)]
pub struct Frames {
    /// The stream that the frames belong to.
    pub stream: Arc<Stream>,
    /// The frames, in the order of presenting.
    pub frames: Vec<Frame>,
    /// Where their time went, if the source knows. The warm-up has none.
    pub breakdowns: Vec<Breakdown>,
}

/// A recording in memory, without its typed facts and the further values of its frames.
#[derive(Clone, Debug, PartialEq)]
pub struct Recording {
    /// What was recorded, and how.
    pub info: Info,
    /// Whether it was finished and is unchanged.
    pub state: State,
    /// How long it is.
    pub duration: Duration,
    /// Its metrics, by number.
    pub metrics: Vec<Series>,
    /// Its streams, by number.
    pub streams: Vec<Frames>,
    /// Its markers, in the order of time.
    pub markers: Vec<Marker>,
    /// The records that were dropped on their way to it.
    pub dropped: Vec<Dropped>,
    /// The warnings that its sources gave.
    pub notes: Vec<Note>,
    /// Its censuses of GPU memory, in the order in which they were taken.
    pub censuses: Vec<Census>,
    /// Its devices' messages, in the order of arrival.
    pub raw: Vec<RawEvent>,
    /// The times when the main thread was blocked.
    pub stalls: Vec<Stall>,
    /// When stalls were watched for. With none, it is not known whether there were any.
    pub stall_watches: Vec<StallWatch>,
}

impl Recording {
    /// A recording with no entries yet.
    pub fn new(info: Info, state: State, duration: Duration) -> Self {
        Self {
            info,
            state,
            duration,
            metrics: vec![],
            streams: vec![],
            markers: vec![],
            dropped: vec![],
            notes: vec![],
            censuses: vec![],
            raw: vec![],
            stalls: vec![],
            stall_watches: vec![],
        }
    }

    /// Adds an entry. `None` if its metric or stream number is one that a pipeline could not have given.
    pub fn keep(&mut self, entry: Entry) -> Option<()> {
        match entry {
            Entry::Metric(number, metric) => {
                (number == self.metrics.len()).then(|| {
                    self.metrics.push(Series { metric, samples: vec![], published: vec![] })
                })?;
            }
            Entry::Sample(number, id, sample) => {
                self.metrics.get_mut(number)?.samples.push((id, sample))
            }
            Entry::Published(number, published) => {
                self.metrics.get_mut(number)?.published.push(published)
            }
            Entry::Stream(number, stream) if number == self.streams.len() => {
                self.streams.push(Frames { stream, frames: vec![], breakdowns: vec![] })
            }
            Entry::Stream(number, stream) => self.streams.get_mut(number)?.stream = stream,
            Entry::Frame(number, frame) => self.streams.get_mut(number)?.frames.push(frame),
            Entry::Marker(marker) => self
                .markers
                .insert(self.markers.partition_point(|other| other.at <= marker.at), marker),
            Entry::Dropped(dropped) => self.dropped.push(dropped),
            Entry::Note(note) => self.notes.push(note),
            Entry::Census(census) => self.censuses.push(census),
            Entry::Raw(event) => self.raw.push(event),
            Entry::Breakdown(number, breakdown) => {
                self.streams.get_mut(number)?.breakdowns.push(*breakdown)
            }
            Entry::Stall(stall) => self.stalls.push(stall),
            Entry::StallWatch(watch) => self.stall_watches.push(watch),
        }
        Some(())
    }

    /// Derives the published values of `series` again from its raw samples, and gives the first
    /// slot in which the stored ones differ.
    pub fn first_underived_slot(&self, series: &Series) -> Option<u64> {
        let facts = MetricFacts::of(&series.metric);
        let mut check = SeriesCheck::new(&series.metric, &facts, self.info.interval);
        series.published.iter().for_each(|published| check.push_stored(*published));
        series.samples.iter().for_each(|(id, sample)| check.push_sample(*id, *sample));
        check.finish(self.duration)
    }
}
