//! What a source delivers. Times are since the source became ready.

use std::{sync::Arc, time::Duration};

use crate::{Breakdown, Census, Metric, RawEvent, Stall, StallWatch, named::named_enum};

/// One thing that a source has to say.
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
    /// Who holds a ledger's GPU memory.
    Census(Census),
    /// A device's message, whole.
    Raw(RawEvent),
    /// Where the time of a stream's frame went.
    Breakdown(Arc<Stream>, Box<Breakdown>),
    /// The main thread was held.
    Stall(Stall),
    /// Stalls are being looked for.
    StallWatch(StallWatch),
}

/// A raw value, as its source delivered it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// When it reached the recorder.
    pub arrived: Duration,
    /// When it was measured: the arrival, unless the source knows better.
    pub taken: Duration,
    /// Which connection to the source it came over. A reconnect has a greater one.
    pub epoch: u32,
    /// Which process or device it is about.
    pub subject: u32,
    /// The source's own counter or timestamp, which rises within an epoch.
    pub key: i64,
    /// The value, however wrong.
    pub value: f64,
}

impl Sample {
    /// Reading number `key` of a source that is asked directly and never reconnects.
    pub fn polled(at: Duration, subject: u32, key: i64, value: f64) -> Self {
        Self { arrived: at, taken: at, epoch: 0, subject, key, value }
    }
}

named_enum! {
    /// What a stream's frame time is.
    Timing {
        /// The time between presents. A rest cannot be told from a stall.
        BetweenPresents = "between_presents",
        /// The time between presents, or after a rest the time from the request.
        BetweenPresentsLessRests = "between_presents_less_rests",
        /// The time between the starts of frames on the CPU.
        BetweenFrameStarts = "between_frame_starts",
        /// From the vsync that a frame was meant for until it was complete. That is a latency, and no rate.
        FromIntendedVsync = "from_intended_vsync",
    }
}

/// A window, swapchain or layer.
#[derive(Clone, Debug, PartialEq)]
pub struct Stream {
    /// Its name, which no other stream of the recording has.
    pub name: String,
    /// What its frame time is.
    pub timing: Timing,
    /// The time that a frame may take, where the source knows it.
    pub budget: Option<Duration>,
}

/// One present.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Frame {
    /// When it was presented.
    pub at: Duration,
    /// Its frame time. Unknown for a stream's first frame, and for the first after dropped records.
    pub time: Option<Duration>,
    /// How long before the present it was first asked for, where the source knows.
    pub requested: Option<Duration>,
    /// The CPU time in the app's draw, where the source knows.
    pub draw: Option<Duration>,
    /// Whether it reached the screen, where the source knows.
    pub displayed: Option<bool>,
    /// Whether it is one of a window's first, which are in no figure.
    pub warm_up: bool,
}

impl Frame {
    /// The time of a frame that came `interval` after the last present, and was asked for
    /// `requested` before its own. A window that waited over a budget to ask was resting.
    pub fn time_of(interval: Duration, requested: Option<Duration>, budget: Duration) -> Duration {
        requested
            .filter(|requested| interval.saturating_sub(*requested) > budget)
            .unwrap_or(interval)
    }
}

/// A named moment, such as "scroll starts".
#[derive(Clone, Debug, PartialEq)]
pub struct Marker {
    /// When.
    pub at: Duration,
    /// The user's words.
    pub name: String,
}

/// Records that never reached the recording.
#[derive(Clone, Debug, PartialEq)]
pub struct Dropped {
    /// When the loss was noticed.
    pub at: Duration,
    /// How many.
    pub count: u64,
    /// Where and why.
    pub reason: String,
}

/// A warning that stays with the recording.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    /// When it arose.
    pub at: Duration,
    /// What a reader should know.
    pub text: String,
}

impl Note {
    /// The words that say that a process went without sending all its records.
    pub const ENDED_ABRUPTLY: &str = "ended abruptly";
}
