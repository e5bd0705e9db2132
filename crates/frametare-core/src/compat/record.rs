//! The closed form of [`Event`](crate::Event).

use std::sync::Arc;

use crate::{
    Breakdown, Census, Dropped, Frame, Marker, Metric, Note, RawEvent, Sample, Stall, StallWatch,
    Stream,
};

/// One item that a source delivers.
///
/// This enum cannot gain variants. [`Event`](crate::Event) has these, and everything newer.
#[derive(Clone, Debug, PartialEq)]
pub enum Record {
    /// This metric should have samples, so show its slots even if none comes.
    Expect(Arc<Metric>),
    /// A value of a metric.
    Sample(Arc<Metric>, Sample),
    /// A frame of a stream.
    Frame(Arc<Stream>, Frame),
    /// A named moment.
    Marker(Marker),
    /// Records that were lost on the way.
    Dropped(Dropped),
    /// Something that a reader of the recording should know.
    Note(Note),
    /// A ledger's live objects, by group.
    Census(Census),
    /// A device's message, whole.
    Raw(RawEvent),
    /// Where the time of a stream's frame went.
    Breakdown(Arc<Stream>, Box<Breakdown>),
    /// The main thread was blocked.
    Stall(Stall),
    /// Stalls are being looked for.
    StallWatch(StallWatch),
}
