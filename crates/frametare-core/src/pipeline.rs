//! Turns the events of any source into the rows of a recording.

use std::{collections::HashMap, ops::Range, sync::Arc, time::Duration};

use crate::{
    Event, FrameField, LateValue, Loss, MAX_CALLS, MAX_ZONES, Metric, PublishInterval, RecordKinds,
    Rest, Row, Sample, Stream, census_picker::CensusPicker, loss_merger::LossMerger,
    publisher::Publisher, thread_rows::ThreadRows, watched::WatchTracker,
};

/// The most metrics in a recording. Samples of further ones are dropped and counted.
pub const MAX_METRICS: usize = 1024;
/// The most streams in a recording. Frames of further ones are dropped and counted.
pub const MAX_STREAMS: usize = 16_384;
/// The most fields of frames in a recording. Values of further ones are dropped and counted.
pub const MAX_FRAME_FIELDS: usize = 32;

/// Numbers metrics, streams, fields and samples, and publishes one value a slot for each metric.
#[derive(Debug)]
pub struct Pipeline {
    interval: PublishInterval,
    now: Duration,
    metric_numbers: HashMap<String, usize>,
    /// The first few metrics. Finding one of them by its address saves hashing its name.
    first_metrics: Vec<Arc<Metric>>,
    publishers: Vec<Publisher>,
    stream_numbers: HashMap<String, usize>,
    streams: Vec<Arc<Stream>>,
    /// Most frames are of the same stream as the one before, which saves hashing its name.
    last_stream: usize,
    fields: Vec<Arc<FrameField>>,
    /// For each stream that has rested, the number and the start of its last rest.
    last_rests: HashMap<usize, (usize, Duration)>,
    rest_count: usize,
    censuses: CensusPicker,
    losses: LossMerger,
    watches: WatchTracker,
    threads: ThreadRows,
    sample_count: u64,
    /// How many records have been over a limit since the last report of that, and of what kinds.
    over_limit_count: u64,
    over_limit_kinds: RecordKinds,
}

impl Pipeline {
    /// A pipeline at time zero, which is when the source became ready.
    pub fn new(interval: PublishInterval) -> Self {
        Self {
            interval,
            now: Duration::ZERO,
            metric_numbers: HashMap::new(),
            first_metrics: Vec::new(),
            publishers: Vec::new(),
            stream_numbers: HashMap::new(),
            streams: Vec::new(),
            last_stream: 0,
            fields: Vec::new(),
            last_rests: HashMap::new(),
            rest_count: 0,
            censuses: CensusPicker::default(),
            losses: LossMerger::new(),
            watches: WatchTracker::default(),
            threads: ThreadRows::default(),
            sample_count: 0,
            over_limit_count: 0,
            over_limit_kinds: RecordKinds::empty(),
        }
    }

    /// The latest time that a sample or [`Pipeline::close_slots`] has given.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// Takes an event, and gives the rows that follow from it to `keep`.
    pub fn push(&mut self, event: Event, keep: &mut impl FnMut(Row)) {
        match event {
            Event::Metric(metric) => {
                if self.metric_number(metric, keep).is_none() {
                    self.count_over_limit(RecordKinds::GAUGES);
                }
            }
            Event::Sample(metric, sample) => self.push_sample(metric, sample, keep),
            Event::Rest(stream, times) => self.push_rest(stream, times, keep),
            Event::Stream(stream) => _ = self.stream_number(stream, keep),
            Event::Frame(stream, frame, values) => {
                let Some(number) = self.stream_number(stream, keep) else {
                    return self.count_over_limit(RecordKinds::FRAMES);
                };
                let values = (values.into_iter().filter(|(_, value)| value.is_finite()))
                    .filter_map(|(field, value)| Some((self.field_number(field, keep)?, value)))
                    .collect();
                self.threads.push_frame(number, &frame);
                keep(Row::Frame(number, frame, values));
            }
            Event::Late(stream, at, value) => _ = self.push_late(&stream, at, value, keep),
            Event::Breakdown(stream, breakdown) => match self.stream_number(stream, keep) {
                Some(number) => keep(Row::Breakdown(number, breakdown)),
                None => self.count_over_limit(RecordKinds::FRAMES),
            },
            Event::Marker(marker) => {
                let censuses = self.censuses.at_marker(&marker).into_iter();
                censuses.for_each(|census| keep(Row::Census(census.into())));
                keep(Row::Marker(marker));
            }
            Event::Census(census) => match self.censuses.offer(*census, MAX_METRICS) {
                Ok(kept) => kept.into_iter().for_each(|census| keep(Row::Census(census.into()))),
                Err(()) => self.count_over_limit(RecordKinds::CENSUSES),
            },
            Event::Stall(stall) => {
                self.watches.push_stall(&stall);
                keep(Row::Stall(stall));
            }
            Event::StallWatch(watch, pid) => {
                let (number, span) = self.watches.push_report(watch, pid);
                keep(Row::StallWatch(watch));
                keep(Row::Watched(number, span));
            }
            Event::Loss(loss) => self.losses.push(loss).into_iter().map(Row::Loss).for_each(keep),
            Event::Stack(sample) => keep(Row::Stack(sample)),
            Event::Profile(sample) => {
                if !self.threads.push_sample(sample, keep) {
                    self.count_over_limit(RecordKinds::empty());
                }
            }
            Event::Zones(zones) => {
                let dropped_count = self.threads.push_zones(zones, keep);
                (0..dropped_count).for_each(|_| self.count_over_limit(RecordKinds::ZONES));
            }
            Event::ProcessEnd(end) => keep(Row::ProcessEnd(end)),
            Event::Raw(event) => keep(Row::Raw(event)),
            Event::Note(note) => keep(Row::Note(note)),
            Event::Detail(name, value) => keep(Row::Detail(name, value)),
        }
    }

    /// Publishes every slot that has ended by `now`.
    pub fn close_slots(&mut self, now: Duration, keep: &mut impl FnMut(Row)) {
        self.now = self.now.max(now);
        for (number, publisher) in self.publishers.iter_mut().enumerate() {
            publisher.advance(self.now, |published| keep(Row::Published(number, published)));
        }
        if self.over_limit_count > 0 {
            let reason = format!(
                "a recording holds {MAX_METRICS} metrics, {MAX_STREAMS} streams, {MAX_ZONES} zones, {MAX_CALLS} calls and {MAX_FRAME_FIELDS} fields of frames at most"
            );
            let count = std::mem::take(&mut self.over_limit_count);
            let kinds = std::mem::replace(&mut self.over_limit_kinds, RecordKinds::empty());
            self.push(Event::Loss(Loss::new(self.now, count, reason, kinds)), keep);
        }
        self.threads.settle(Some(self.now), keep);
        self.censuses.at_time(self.now).for_each(|census| keep(Row::Census(census.into())));
        self.losses.take_due(self.now).map(Row::Loss).for_each(keep);
    }

    /// Gives `keep` the rows that waited for the end of the recording.
    pub fn flush(&mut self, keep: &mut impl FnMut(Row)) {
        self.threads.settle(None, keep);
        self.censuses.at_end().for_each(|census| keep(Row::Census(census.into())));
        self.losses.take_at_end().map(Row::Loss).for_each(keep);
    }

    fn push_sample(&mut self, metric: Arc<Metric>, mut sample: Sample, keep: &mut impl FnMut(Row)) {
        let Some(number) = self.metric_number(metric, keep) else {
            return self.count_over_limit(RecordKinds::GAUGES);
        };
        // Sources stamp arrivals on their own threads, and a closed slot stays closed.
        sample.arrived = sample.arrived.max(self.now);
        self.now = sample.arrived;
        self.sample_count += 1;
        self.publishers[number]
            .offer(self.sample_count, sample, |published| keep(Row::Published(number, published)));
        keep(Row::Sample(number, self.sample_count, sample));
    }

    /// The stream may have changed since that frame, so it is not declared again.
    fn push_late(
        &mut self,
        stream: &Stream,
        at: Duration,
        value: LateValue<Arc<FrameField>>,
        keep: &mut impl FnMut(Row),
    ) -> Option<()> {
        let stream = *self.stream_numbers.get(&stream.name)?;
        let value = match value {
            LateValue::Displayed(displayed) => LateValue::Displayed(displayed),
            LateValue::Value(_, value) if !value.is_finite() => return None,
            LateValue::Value(field, value) => {
                LateValue::Value(self.field_number(field, keep)?, value)
            }
        };
        keep(Row::Late(stream, at, value));
        Some(())
    }

    fn push_rest(
        &mut self,
        stream: Arc<Stream>,
        times: Range<Duration>,
        keep: &mut impl FnMut(Row),
    ) {
        let Some(stream) = self.stream_number(stream, keep) else { return };
        let last = self.last_rests.get(&stream).filter(|(_, from)| *from == times.start);
        let number = last.map_or(self.rest_count, |(number, _)| *number);
        self.rest_count = self.rest_count.max(number + 1);
        self.last_rests.insert(stream, (number, times.start));
        keep(Row::Rest(number, Rest { stream, from: times.start, to: times.end }));
    }

    fn count_over_limit(&mut self, kinds: RecordKinds) {
        self.over_limit_count += 1;
        self.over_limit_kinds |= kinds;
    }

    /// `None` past the limit.
    fn metric_number(&mut self, metric: Arc<Metric>, keep: &mut impl FnMut(Row)) -> Option<usize> {
        let by_address = self.first_metrics.iter().position(|known| Arc::ptr_eq(known, &metric));
        let known = by_address.or_else(|| self.metric_numbers.get(&*metric.name).copied());
        if known.is_some() {
            return known;
        }
        let number = Some(self.publishers.len()).filter(|number| *number < MAX_METRICS)?;
        self.metric_numbers.insert(metric.name.to_string(), number);
        if number < 8 {
            self.first_metrics.push(metric.clone());
        }
        self.publishers.push(Publisher::new(&metric, self.interval));
        keep(Row::Metric(number, metric));
        Some(number)
    }

    /// `None` past the limit.
    fn stream_number(&mut self, stream: Arc<Stream>, keep: &mut impl FnMut(Row)) -> Option<usize> {
        let last = self.streams.get(self.last_stream);
        if last.is_some_and(|last| Arc::ptr_eq(last, &stream)) {
            return Some(self.last_stream);
        }
        let number = self.stream_numbers.get(&stream.name).copied().unwrap_or(self.streams.len());
        let is_unchanged = self.streams.get(number) == Some(&stream);
        match self.streams.get_mut(number) {
            Some(known) => *known = stream.clone(),
            None if number == MAX_STREAMS => return None,
            None => {
                self.stream_numbers.insert(stream.name.clone(), number);
                self.streams.push(stream.clone());
            }
        }
        if !is_unchanged {
            keep(Row::Stream(number, stream));
        }
        self.last_stream = number;
        Some(number)
    }

    /// `None` past the limit.
    fn field_number(
        &mut self,
        field: Arc<FrameField>,
        keep: &mut impl FnMut(Row),
    ) -> Option<usize> {
        let equal = self.fields.iter().position(|known| *known == field);
        let known =
            equal.or_else(|| self.fields.iter().position(|known| known.key() == field.key()));
        if known.is_some() {
            return known;
        }
        let number = self.fields.len();
        if number == MAX_FRAME_FIELDS {
            self.count_over_limit(RecordKinds::empty());
            return None;
        }
        self.fields.push(field.clone());
        keep(Row::Field(number, field));
        Some(number)
    }
}
