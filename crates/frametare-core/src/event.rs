//! What a source delivers.

use std::{ops::Range, sync::Arc, time::Duration};

use crate::{
    Breakdown, Census, Frame, FrameField, LateValue, Loss, Marker, Metric, Note, NoteKind,
    ProcessEnd, RawEvent, Sample, StackSample, Stall, StallWatch, Stream, ThreadSample, ZoneRuns,
};

/// One item that a source delivers. Times are since the source became ready.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// Declares a metric, so that its slots show even if no sample comes.
    Metric(Arc<Metric>),
    /// A value of a metric.
    Sample(Arc<Metric>, Sample),
    /// Declares a stream or changes one, without a frame.
    Stream(Arc<Stream>),
    /// A frame of a stream, with its further values.
    Frame(Arc<Stream>, Frame, Vec<(Arc<FrameField>, f64)>),
    /// A value of an earlier frame, which the stream presented at this time.
    Late(Arc<Stream>, Duration, LateValue<Arc<FrameField>>),
    /// Where the time of a stream's frame went.
    Breakdown(Arc<Stream>, Box<Breakdown>),
    /// The thread that presents a stream waited for events. It replaces the stream's last rest if both start together.
    Rest(Arc<Stream>, Range<Duration>),
    /// A named moment.
    Marker(Marker),
    /// Records that were lost on the way.
    Loss(Loss),
    /// A warning.
    Note(Note),
    /// A ledger's live or leaked objects, by group.
    Census(Box<Census>),
    /// A device's message, whole.
    Raw(RawEvent),
    /// The main thread was blocked.
    Stall(Stall),
    /// The main thread was free, and stalls were being watched for in this process.
    StallWatch(StallWatch, Option<u32>),
    /// A thread's stack, while a frame was overdue.
    Stack(Box<StackSample>),
    /// A running thread's stack, at any time.
    Profile(ThreadSample),
    /// The zones that a thread has left.
    Zones(ZoneRuns),
    /// A process has ended.
    ProcessEnd(ProcessEnd),
    /// Sets one of the recording's details: its name and its value.
    Detail(String, String),
}

impl Event {
    /// A warning that only people need.
    pub fn warning(at: Duration, text: impl Into<String>) -> Self {
        Self::note(at, text, NoteKind::Other)
    }

    /// A warning that gates need to know of too.
    pub fn note(at: Duration, text: impl Into<String>, kind: NoteKind) -> Self {
        Self::Note(Note { at, text: text.into(), kind, pid: None })
    }

    /// When it was measured. `None` for what is about the recording, such as a warning.
    pub fn measured_at(&self) -> Option<Duration> {
        match self {
            Self::Sample(_, sample) => Some(sample.arrived),
            Self::Frame(_, frame, _) => Some(frame.at),
            Self::Late(_, at, _) => Some(*at),
            Self::Breakdown(_, breakdown) => Some(breakdown.at),
            Self::Rest(_, times) => Some(times.start),
            Self::Marker(marker) => Some(marker.at),
            Self::Census(census) => Some(census.at),
            Self::Raw(event) => Some(event.arrived),
            Self::Stall(stall) => Some(stall.at),
            Self::Stack(sample) => Some(sample.at),
            Self::Profile(sample) => Some(sample.at),
            Self::Zones(zones) => zones.runs.first().map(|(_, _, end)| *end),
            Self::ProcessEnd(end) => Some(end.at),
            Self::Metric(..)
            | Self::Stream(..)
            | Self::Loss(..)
            | Self::Note(..)
            | Self::StallWatch(..)
            | Self::Detail(..) => None,
        }
    }
}
