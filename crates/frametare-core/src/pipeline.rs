//! From the records of any source to the entries of a recording.

use std::{collections::HashMap, sync::Arc, time::Duration};

use crate::{
    Breakdown, Census, Dropped, Frame, Marker, Metric, Note, PublishInterval, Published, RawEvent,
    Record, Sample, Stall, StallWatch, Stream, census_picker::CensusPicker, publisher::Publisher,
};

/// The most metrics in a recording. Samples of further ones are dropped and counted.
pub const MAX_METRICS: usize = 1024;
/// The most streams in a recording. Frames of further ones are dropped and counted.
pub const MAX_STREAMS: usize = 16_384;

/// One thing for a recording to keep. Metrics and streams are numbered from 0 as they appear.
#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    /// A new metric, with its number.
    Metric(usize, Arc<Metric>),
    /// A raw sample: its metric, its id, and itself.
    Sample(usize, u64, Sample),
    /// What was published for a metric.
    Published(usize, Published),
    /// A new stream, or a change to one.
    Stream(usize, Arc<Stream>),
    /// A frame of a stream.
    Frame(usize, Frame),
    /// A marker.
    Marker(Marker),
    /// A loss.
    Dropped(Dropped),
    /// A warning.
    Note(Note),
    /// A census of GPU memory.
    Census(Census),
    /// A device's message.
    Raw(RawEvent),
    /// Where the time of a stream's frame went.
    Breakdown(usize, Box<Breakdown>),
    /// A stall.
    Stall(Stall),
    /// The start of a watch for them.
    StallWatch(StallWatch),
}

/// Numbers metrics, streams and samples, and runs a publisher for each metric, which gives it one value a slot.
#[derive(Debug)]
pub struct Pipeline {
    interval: PublishInterval,
    now: Duration,
    metric_numbers: HashMap<String, usize>,
    publishers: Vec<Publisher>,
    streams: HashMap<String, (usize, Arc<Stream>)>,
    censuses: CensusPicker,
    samples: u64,
    over_limit: u64,
}

impl Pipeline {
    /// A pipeline at time zero, which is when the source became ready.
    pub fn new(interval: PublishInterval) -> Self {
        Self {
            interval,
            now: Duration::ZERO,
            metric_numbers: HashMap::new(),
            publishers: Vec::new(),
            streams: HashMap::new(),
            censuses: CensusPicker::default(),
            samples: 0,
            over_limit: 0,
        }
    }

    /// The latest time that it has heard of.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// Takes a record, and hands the entries that follow from it to `keep`.
    pub fn push(&mut self, record: Record, keep: &mut impl FnMut(Entry)) {
        match record {
            Record::Expect(metric) => _ = self.metric_number(metric, keep),
            Record::Sample(metric, mut sample) => {
                let Some(number) = self.metric_number(metric, keep) else { return };
                // Sources stamp arrivals on their own threads, and a closed slot stays closed.
                sample.arrived = sample.arrived.max(self.now);
                self.now = sample.arrived;
                self.samples += 1;
                self.publishers[number].offer(self.samples, sample, |published| {
                    keep(Entry::Published(number, published))
                });
                keep(Entry::Sample(number, self.samples, sample));
            }
            Record::Frame(stream, frame) => {
                if let Some(number) = self.stream_number(stream, keep) {
                    keep(Entry::Frame(number, frame));
                }
            }
            Record::Marker(marker) => {
                let censuses = self.censuses.at_marker(marker.at, &marker.name);
                censuses.for_each(|census| keep(Entry::Census(census)));
                keep(Entry::Marker(marker));
            }
            Record::Census(census) => match self.censuses.offer(census, MAX_METRICS) {
                Ok(kept) => kept.into_iter().for_each(|census| keep(Entry::Census(census))),
                Err(()) => self.over_limit += 1,
            },
            Record::Dropped(dropped) => keep(Entry::Dropped(dropped)),
            Record::Breakdown(stream, breakdown) => {
                if let Some(number) = self.stream_number(stream, keep) {
                    keep(Entry::Breakdown(number, breakdown));
                }
            }
            Record::Stall(stall) => keep(Entry::Stall(stall)),
            Record::StallWatch(watch) => keep(Entry::StallWatch(watch)),
            Record::Raw(event) => keep(Entry::Raw(event)),
            Record::Note(note) => keep(Entry::Note(note)),
        }
    }

    /// Closes every slot that has ended by `now`.
    pub fn advance(&mut self, now: Duration, keep: &mut impl FnMut(Entry)) {
        self.now = self.now.max(now);
        for (number, publisher) in self.publishers.iter_mut().enumerate() {
            publisher.advance(self.now, |published| keep(Entry::Published(number, published)));
        }
        if self.over_limit > 0 {
            let reason = format!(
                "a recording holds {MAX_METRICS} metrics and {MAX_STREAMS} streams at most"
            );
            keep(Entry::Dropped(Dropped {
                at: self.now,
                count: std::mem::take(&mut self.over_limit),
                reason,
            }));
        }
    }

    /// Hands over what waited for the end of the recording.
    pub fn finish(&mut self, keep: &mut impl FnMut(Entry)) {
        self.censuses.at_end().for_each(|census| keep(Entry::Census(census)));
    }

    fn metric_number(
        &mut self,
        metric: Arc<Metric>,
        keep: &mut impl FnMut(Entry),
    ) -> Option<usize> {
        if let Some(number) = self.metric_numbers.get(&*metric.name) {
            return Some(*number);
        }
        let number = self.publishers.len();
        if number == MAX_METRICS {
            self.over_limit += 1;
            return None;
        }
        self.metric_numbers.insert(metric.name.to_string(), number);
        self.publishers.push(Publisher::new(&metric, self.interval));
        keep(Entry::Metric(number, metric));
        Some(number)
    }

    fn stream_number(
        &mut self,
        stream: Arc<Stream>,
        keep: &mut impl FnMut(Entry),
    ) -> Option<usize> {
        let number = match self.streams.get(&stream.name) {
            Some((number, known)) if *known == stream => return Some(*number),
            Some((number, _)) => *number,
            None if self.streams.len() < MAX_STREAMS => self.streams.len(),
            None => {
                self.over_limit += 1;
                return None;
            }
        };
        self.streams.insert(stream.name.clone(), (number, stream.clone()));
        keep(Entry::Stream(number, stream));
        Some(number)
    }
}
