//! The closed form of [`Row`](crate::Row).

use std::sync::Arc;

use crate::{
    Breakdown, Census, Dropped, Frame, Marker, Metric, Note, Published, RawEvent, Sample, Stall,
    StallWatch, Stream,
};

/// One item of a recording. Metrics and streams are numbered from 0 as they appear.
///
/// This enum cannot gain variants. [`Row`](crate::Row) has these, and everything newer.
#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    /// A new metric, with its number.
    Metric(usize, Arc<Metric>),
    /// A raw sample: its metric's number, its id, and the sample.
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
    /// A moment at which stalls were being watched for.
    StallWatch(StallWatch),
}
