//! The parts of a recording that are small enough to keep in memory.

use std::{sync::Arc, time::Duration};

use crate::{
    AppThread, Call, Census, Ending, FrameField, Info, Loss, Marker, Metric, Note, ProcessEnd,
    Rest, Row, StackSample, Stall, State, Stream, WatchedSpan, ZoneSpan,
};

/// All of a recording but its frames, breakdowns, samples, slots, device messages, profile and zones' totals.
#[derive(Clone, Debug, PartialEq)]
pub struct Outline {
    /// What was recorded, and how.
    pub info: Info,
    /// Whether it was finished and is unchanged.
    pub state: State,
    /// How long it is.
    pub duration: Duration,
    /// How it ended. `None` for a log, and for a recording that was cut short.
    pub ending: Option<Ending>,
    /// Its metrics, by number.
    pub metrics: Vec<Arc<Metric>>,
    /// Its streams, by number.
    pub streams: Vec<Arc<Stream>>,
    /// The fields of its frames, by number.
    pub fields: Vec<Arc<FrameField>>,
    /// Its markers, in the order of time.
    pub markers: Vec<Marker>,
    /// The records that were dropped on their way to it.
    pub losses: Vec<Loss>,
    /// The warnings that its sources gave.
    pub notes: Vec<Note>,
    /// Its censuses of GPU memory, in the order in which they were taken.
    pub censuses: Vec<Census>,
    /// The times when the main thread was blocked.
    pub stalls: Vec<Stall>,
    /// When stalls were watched for. Outside these spans, it is not known whether there were any.
    pub watched: Vec<WatchedSpan>,
    /// When the app was seen to wait for events, by number.
    pub rests: Vec<Rest>,
    /// The samples of stacks, in the order of time.
    pub stacks: Vec<StackSample>,
    /// The threads that its profile and its zones are of, by number.
    pub threads: Vec<Arc<AppThread>>,
    /// The tree of its profile's stacks, by number.
    pub calls: Vec<Call>,
    /// The names of its zones, by number.
    pub zones: Vec<Arc<str>>,
    /// The zones in and beside slow frames, in the order of their ends.
    pub zone_spans: Vec<ZoneSpan>,
    /// How each process ended that drew or used the link.
    pub process_ends: Vec<ProcessEnd>,
}

impl Outline {
    /// An outline with no rows yet.
    pub fn new(info: Info, state: State, duration: Duration) -> Self {
        Self {
            info,
            state,
            duration,
            ending: None,
            metrics: vec![],
            streams: vec![],
            fields: vec![],
            markers: vec![],
            losses: vec![],
            notes: vec![],
            censuses: vec![],
            stalls: vec![],
            watched: vec![],
            rests: vec![],
            stacks: vec![],
            threads: vec![],
            calls: vec![],
            zones: vec![],
            zone_spans: vec![],
            process_ends: vec![],
        }
    }

    /// Whether it has all that a row refers to by number.
    #[inline]
    pub fn declares_numbers_of(&self, row: &Row) -> bool {
        match row {
            Row::Frame(stream, _, values) => self.declares_frame(*stream, values),
            Row::Breakdown(stream, _) => *stream < self.streams.len(),
            Row::Sample(metric, ..) | Row::Published(metric, _) => *metric < self.metrics.len(),
            Row::Call(number, call) => call.caller.is_none_or(|caller| (caller as usize) < *number),
            Row::Profile(sample) => {
                sample.thread < self.threads.len() && (sample.call as usize) < self.calls.len()
            }
            Row::FrameZones(frame) => {
                frame.totals.iter().all(|total| self.has_zone(total.zone, total.thread))
            }
            Row::ZoneSpan(span) => self.has_zone(span.zone, span.thread),
            _ => true,
        }
    }

    /// Whether it has a frame's stream, and the fields of its values.
    #[inline]
    pub fn declares_frame(&self, stream: usize, values: &[(usize, f64)]) -> bool {
        stream < self.streams.len() && values.iter().all(|(field, _)| *field < self.fields.len())
    }

    fn has_zone(&self, zone: usize, thread: usize) -> bool {
        zone < self.zones.len() && thread < self.threads.len()
    }

    /// The process whose fallback streams a loss concerned, if it concerned nothing else.
    pub fn fallback_pid_of(&self, loss: &Loss) -> Option<u32> {
        let name = loss.stream.as_ref()?;
        self.streams.iter().find(|stream| stream.name == *name)?.fallback_pid()
    }

    /// The processes that crashed or failed.
    pub fn crashes(&self) -> impl Iterator<Item = &ProcessEnd> {
        self.process_ends.iter().filter(|end| end.is_crash(self.ending, self.duration))
    }

    /// Adds a row, if it is of a kind that an outline has. `None` if the row skips a number.
    pub fn keep(&mut self, row: &Row) -> Option<()> {
        match row {
            Row::Frame(..)
            | Row::Late(..)
            | Row::Breakdown(..)
            | Row::Sample(..)
            | Row::Published(..)
            | Row::Raw(_)
            | Row::Profile(_)
            | Row::FrameZones(_)
            | Row::StallWatch(_) => {}
            Row::Metric(number, metric) => set(&mut self.metrics, *number, metric.clone())?,
            Row::Stream(number, stream) => set(&mut self.streams, *number, stream.clone())?,
            Row::Field(number, field) => set(&mut self.fields, *number, field.clone())?,
            Row::Watched(number, span) => set(&mut self.watched, *number, *span)?,
            Row::Rest(number, rest) => set(&mut self.rests, *number, *rest)?,
            Row::Marker(marker) => {
                let index = self.markers.partition_point(|other| other.at <= marker.at);
                self.markers.insert(index, marker.clone());
            }
            Row::Loss(loss) => self.losses.push(loss.clone()),
            Row::Note(note) => self.notes.push(note.clone()),
            Row::Census(census) => self.censuses.push((**census).clone()),
            Row::Stall(stall) => self.stalls.push(stall.clone()),
            Row::Stack(sample) => self.stacks.push((**sample).clone()),
            Row::Call(..) | Row::ZoneSpan(_) if !self.declares_numbers_of(row) => return None,
            Row::Thread(number, thread) => set(&mut self.threads, *number, thread.clone())?,
            Row::Call(number, call) => set(&mut self.calls, *number, call.clone())?,
            Row::Zone(number, name) => set(&mut self.zones, *number, name.clone())?,
            Row::ZoneSpan(span) => self.zone_spans.push(*span),
            Row::ProcessEnd(end) => self.process_ends.push(*end),
            Row::Detail(name, value) => _ = self.info.details.insert(name.clone(), value.clone()),
            Row::Ending(ending) => self.ending = Some(*ending),
        }
        Some(())
    }

    /// The rows that declare its metrics, streams and fields.
    pub fn declarations(&self) -> impl Iterator<Item = Row> {
        let metrics = self.metrics.iter().cloned().enumerate();
        let streams = self.streams.iter().cloned().enumerate();
        let fields = self.fields.iter().cloned().enumerate();
        (metrics.map(|(number, metric)| Row::Metric(number, metric)))
            .chain(streams.map(|(number, stream)| Row::Stream(number, stream)))
            .chain(fields.map(|(number, field)| Row::Field(number, field)))
    }

    /// Its other rows, without the details.
    pub fn rows(&self) -> impl Iterator<Item = Row> {
        (self.markers.iter().cloned().map(Row::Marker))
            .chain(self.losses.iter().cloned().map(Row::Loss))
            .chain(self.notes.iter().cloned().map(Row::Note))
            .chain(self.censuses.iter().map(|census| Row::Census(census.clone().into())))
            .chain(self.stalls.iter().cloned().map(Row::Stall))
            .chain((0..).zip(&self.watched).map(|(number, span)| Row::Watched(number, *span)))
            .chain((0..).zip(&self.rests).map(|(number, rest)| Row::Rest(number, *rest)))
            .chain(self.stacks.iter().map(|sample| Row::Stack(sample.clone().into())))
            .chain((0..).zip(&self.threads).map(|(number, one)| Row::Thread(number, one.clone())))
            .chain((0..).zip(&self.calls).map(|(number, call)| Row::Call(number, call.clone())))
            .chain((0..).zip(&self.zones).map(|(number, name)| Row::Zone(number, name.clone())))
            .chain(self.zone_spans.iter().copied().map(Row::ZoneSpan))
            .chain(self.process_ends.iter().copied().map(Row::ProcessEnd))
            .chain(self.ending.map(Row::Ending))
    }
}

/// Replaces the item with this number, or adds it if it is the next.
fn set<T>(items: &mut Vec<T>, number: usize, item: T) -> Option<()> {
    if number == items.len() {
        items.push(item);
    } else {
        *items.get_mut(number)? = item;
    }
    Some(())
}
