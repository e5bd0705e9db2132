//! What a recording stores.

use std::{sync::Arc, time::Duration};

use crate::{
    AppThread, Breakdown, Call, Census, Ending, Frame, FrameField, FrameZones, LateValue, Loss,
    Marker, Metric, Note, ProcessEnd, ProfileSample, Published, RawEvent, Rest, Sample,
    StackSample, Stall, StallWatch, Stream, WatchedSpan, ZoneSpan,
};

/// One item of a recording.
///
/// Metrics, streams, fields, rests, watched spans, threads, calls and zones are each numbered from 0 as they appear. The first
/// value of a variant is that number, and a row that declares one comes before the rows that use it.
#[derive(Clone, Debug, PartialEq)]
pub enum Row {
    /// Declares a metric.
    Metric(usize, Arc<Metric>),
    /// A raw sample of a metric, with the sample's id.
    Sample(usize, u64, Sample),
    /// What was published for a metric.
    Published(usize, Published),
    /// Declares a stream, or changes one.
    Stream(usize, Arc<Stream>),
    /// Declares a field of frames.
    Field(usize, Arc<FrameField>),
    /// A frame of a stream, with a value for some of the fields, by their numbers.
    Frame(usize, Frame, Vec<(usize, f64)>),
    /// A value of an earlier frame, which the stream presented at this time. Whatever keeps rows
    /// adds it to that frame, so a [`RowReader`](crate::RowReader) never gives one.
    Late(usize, Duration, LateValue),
    /// Where the time of a stream's frame went.
    Breakdown(usize, Box<Breakdown>),
    /// Declares a rest, or lengthens one.
    Rest(usize, Rest),
    /// A named moment.
    Marker(Marker),
    /// Records that were lost on the way.
    Loss(Loss),
    /// A warning.
    Note(Note),
    /// A ledger's live or leaked objects, by group.
    Census(Box<Census>),
    /// A device's message.
    Raw(RawEvent),
    /// The main thread was blocked.
    Stall(Stall),
    /// A moment at which stalls were being watched for.
    StallWatch(StallWatch),
    /// Declares a span in which stalls were watched for, or lengthens one.
    Watched(usize, WatchedSpan),
    /// A thread's stack, while a frame was overdue.
    Stack(Box<StackSample>),
    /// Declares a thread.
    Thread(usize, Arc<AppThread>),
    /// Declares a call of the profile's tree.
    Call(usize, Call),
    /// A sample of the profile.
    Profile(ProfileSample),
    /// Declares a zone, by its name.
    Zone(usize, Arc<str>),
    /// The zones of one frame.
    FrameZones(FrameZones),
    /// A zone in or beside a slow frame.
    ZoneSpan(ZoneSpan),
    /// A process has ended.
    ProcessEnd(ProcessEnd),
    /// One of the recording's details: its name and its value.
    Detail(String, String),
    /// How the recording ended.
    Ending(Ending),
}

/// Passes a pipeline's rows to a function that can fail, and drops those after its first error.
pub struct UntilError<F, E> {
    take: F,
    outcome: Result<(), E>,
}

impl<E, F: FnMut(Row) -> Result<(), E>> UntilError<F, E> {
    /// Rows will go to `take`.
    pub fn new(take: F) -> Self {
        Self { take, outcome: Ok(()) }
    }

    /// Passes a row on, unless an earlier one failed.
    #[inline]
    pub fn push(&mut self, row: Row) {
        if self.outcome.is_ok() {
            self.outcome = (self.take)(row);
        }
    }

    /// Ends the passing.
    pub fn finish(self) -> Result<(), E> {
        self.outcome
    }
}
