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

    /// The event in a recording that starts at `start` of this one. `None` if it was over by then.
    pub fn since(mut self, start: Duration) -> Option<Self> {
        let shift = |time: &mut Duration| time.checked_sub(start).map(|later| *time = later);
        let clamp = |time: &mut Duration| *time = time.saturating_sub(start);
        if let Self::Stream(stream)
        | Self::Frame(stream, ..)
        | Self::Breakdown(stream, _)
        | Self::Rest(stream, _) = &mut self
            && let Some(closed_at) = stream.closed_at
        {
            Arc::make_mut(stream).closed_at = Some(closed_at.checked_sub(start)?);
        }
        match &mut self {
            Self::Metric(_) | Self::Stream(_) | Self::Detail(..) => {}
            Self::Sample(_, sample) => {
                shift(&mut sample.taken)?;
                clamp(&mut sample.arrived);
            }
            Self::Frame(_, Frame { at, .. }, _)
            | Self::Late(_, at, _)
            | Self::Marker(Marker { at, .. })
            | Self::Note(Note { at, .. })
            | Self::Raw(RawEvent { arrived: at, .. })
            | Self::Stall(Stall { at, .. })
            | Self::StallWatch(StallWatch { at, .. }, _)
            | Self::Profile(ThreadSample { at, .. })
            | Self::ProcessEnd(ProcessEnd { at, .. }) => shift(at)?,
            Self::Breakdown(_, breakdown) => shift(&mut breakdown.at)?,
            Self::Census(census) => shift(&mut census.at)?,
            Self::Rest(_, times) => {
                shift(&mut times.end)?;
                clamp(&mut times.start);
            }
            Self::Loss(loss) => {
                shift(&mut loss.at)?;
                loss.since.iter_mut().for_each(clamp);
            }
            Self::Stack(sample) => {
                shift(&mut sample.at)?;
                clamp(&mut sample.overdue_since);
            }
            Self::Zones(zones) => zones.runs.retain_mut(|(_, from, to)| {
                clamp(from);
                shift(to).is_some()
            }),
        }
        Some(self)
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
