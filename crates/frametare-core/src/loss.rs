//! Records that were lost on their way to a recording.

use std::time::Duration;

bitflags::bitflags! {
    /// Kinds of record, to say what a loss may have concerned.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct RecordKinds: u32 {
        /// Frames, with their breakdowns and values.
        const FRAMES = 1;
        /// Samples that an app sends, a ledger's included.
        const GAUGES = 1 << 1;
        /// A device's messages, and the samples in them.
        const DEVICE_SAMPLES = 1 << 2;
        /// Markers.
        const MARKERS = 1 << 3;
        /// Stalls.
        const STALLS = 1 << 4;
        /// Censuses of GPU memory.
        const CENSUSES = 1 << 5;
        /// Zones.
        const ZONES = 1 << 6;
    }
}

/// Records that never reached the recording.
#[derive(Clone, Debug, PartialEq)]
pub struct Loss {
    /// When the loss was noticed.
    pub at: Duration,
    /// How many records were lost. It is 0 for a time that nobody could look at, and that may have had none.
    pub count: u64,
    /// Where and why they were lost. It is for people, and no reader looks into it.
    pub reason: String,
    /// What may have been lost. It is empty if the records belonged to nothing that the recording has.
    pub kinds: RecordKinds,
    /// The only stream whose frames were lost, if that is known. A fallback stream stands for all
    /// those of its process.
    pub stream: Option<String>,
    /// A time before which nothing was lost, if one is known.
    pub since: Option<Duration>,
}

impl Loss {
    /// A loss of `count` records of any of these kinds.
    pub fn new(at: Duration, count: u64, reason: impl Into<String>, kinds: RecordKinds) -> Self {
        Self { at, count, reason: reason.into(), kinds, stream: None, since: None }
    }

    /// Whether records are known to be lost.
    pub fn is_certain(&self) -> bool {
        self.count > 0
    }

    /// A loss of `count` frames of one stream.
    pub fn in_stream(at: Duration, count: u64, reason: impl Into<String>, stream: &str) -> Self {
        Self { stream: Some(stream.into()), ..Self::new(at, count, reason, RecordKinds::FRAMES) }
    }
}
