//! A whole recording in memory, as readers see it.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use crate::{
    Breakdown, Census, Dropped, Entry, Frame, Marker, Metric, Note, PublishInterval, Published,
    RawEvent, Sample, Stall, StallWatch, Stream, named::named_enum, publisher::Publisher,
};

named_enum! {
    /// How a recording ended.
    State {
        /// Cleanly, with a hash of its content.
        Sealed = "sealed",
        /// It was cut short, or is still being written.
        Unsealed = "unsealed",
        /// It is another tool's file, read directly.
        Log = "log",
    }
}

named_enum! {
    /// What kind of evidence a recording is.
    Origin {
        /// A process on the recording machine.
        Desktop = "desktop",
        /// A phone or tablet.
        Device = "device",
        /// A simulated one.
        Simulator = "simulator",
        /// Another tool's log.
        Import = "import",
    }
}

/// What is known about a recording before it starts.
#[derive(Clone, Debug, PartialEq)]
pub struct Info {
    /// What kind of evidence it is.
    pub origin: Origin,
    /// The length of its slots.
    pub interval: PublishInterval,
    /// What was run, where, and with which settings and tool.
    pub details: BTreeMap<String, String>,
}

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
    /// Whose they are.
    pub stream: Arc<Stream>,
    /// In the order of presenting.
    pub frames: Vec<Frame>,
    /// Where their time went, if the source knows. The warm-up has none.
    pub breakdowns: Vec<Breakdown>,
}

/// Everything in a recording.
#[derive(Clone, Debug, PartialEq)]
pub struct Recording {
    /// What was recorded, and how.
    pub info: Info,
    /// How it ended.
    pub state: State,
    /// How long it is.
    pub duration: Duration,
    /// Its metrics, by number.
    pub metrics: Vec<Series>,
    /// Its streams, by number.
    pub streams: Vec<Frames>,
    /// Its markers, in the order of time.
    pub markers: Vec<Marker>,
    /// Its losses.
    pub dropped: Vec<Dropped>,
    /// Its warnings.
    pub notes: Vec<Note>,
    /// Its censuses of GPU memory, in the order in which they were taken.
    pub censuses: Vec<Census>,
    /// Its devices' messages, in the order of arrival.
    pub raw: Vec<RawEvent>,
    /// Its stalls.
    pub stalls: Vec<Stall>,
    /// When they were looked for. With none, it is not known whether there were any.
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
        let mut publisher = Publisher::new(&series.metric, self.info.interval);
        let mut derived = Vec::new();
        for (id, sample) in &series.samples {
            publisher.offer(*id, *sample, |published| derived.push(published));
        }
        publisher.advance(self.duration, |published| derived.push(published));

        let (derived, stored) = (joined(&derived), joined(&series.published));
        let index = (0..derived.len().max(stored.len()))
            .find(|index| derived.get(*index) != stored.get(*index))?;
        [derived.get(index), stored.get(index)]
            .into_iter()
            .flatten()
            .map(|published| published.slot)
            .min()
    }
}

/// How a run of empty slots was split depends on when the recorder woke, and means nothing.
fn joined(published: &[Published]) -> Vec<Published> {
    let mut joined = published.to_vec();
    joined.dedup_by(|next, run| {
        let continues = (next.sample, run.sample, next.value) == (None, None, run.value)
            && run.slot.checked_add(run.slots) == Some(next.slot);
        if continues {
            run.slots = run.slots.saturating_add(next.slots);
        }
        continues
    });
    joined
}
