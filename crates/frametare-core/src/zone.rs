//! Zones: stretches of a thread's time that the app has named.

use std::{sync::Arc, time::Duration};

use crate::AppThread;

/// The most names of zones in a recording. Runs of further ones are dropped and counted.
pub const MAX_ZONES: usize = 8192;
/// The most [`ZoneSpan`]s in a recording. Later hitches have none.
pub const MAX_ZONE_SPANS: usize = 200_000;

/// The zones that one thread has left, as a source delivers them.
#[derive(Clone, Debug, PartialEq)]
pub struct ZoneRuns {
    /// The thread that ran them.
    pub thread: Arc<AppThread>,
    /// Each one's name, start and end, in the order of their ends.
    pub runs: Vec<(Arc<str>, Duration, Duration)>,
}

/// The runs of one zone that ended on one thread within one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ZoneTotal {
    /// The zone's number.
    pub zone: usize,
    /// The thread's number.
    pub thread: usize,
    /// How many there were. A run within another of the same zone is left out.
    pub count: u64,
    /// Their time together.
    pub time: Duration,
    /// The time of the longest.
    pub longest: Duration,
}

/// The zones of one frame.
#[derive(Clone, Debug, PartialEq)]
pub struct FrameZones {
    /// When the last of them ended.
    pub at: Duration,
    /// In the order of their zones' numbers.
    pub totals: Vec<ZoneTotal>,
}

/// One run of a zone in or beside a slow frame, or all of that frame's runs if there were many.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ZoneSpan {
    /// The zone's number.
    pub zone: usize,
    /// The thread's number.
    pub thread: usize,
    /// When the first run began.
    pub from: Duration,
    /// When the last run ended.
    pub to: Duration,
    /// How many runs there were.
    pub count: u64,
    /// Their time together.
    pub time: Duration,
    /// The zone's mean time in the ordinary frames before it.
    pub usual: Duration,
}
