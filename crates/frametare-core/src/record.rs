//! Samples, streams, frames and markers. Times are since the source became ready.

use std::time::Duration;

use crate::named::named_enum;

/// A frame's budget where the display's refresh rate is not known: 60 Hz.
pub const UNKNOWN_DISPLAY_BUDGET: Duration = Duration::from_nanos(16_666_667);

/// What a process uses. `None` is a counter that could not be read, which is not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Resources {
    /// CPU time over wall time: 100 is one core.
    pub cpu_percent: Option<f64>,
    /// The memory attributed to the process.
    pub memory_bytes: Option<u64>,
    /// The load of the process's busiest GPU engine, 0 to 100.
    pub gpu_percent: Option<f64>,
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
    /// The value as it was read, even if it is out of range.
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
        /// The time between presents. Idle time between frames counts as a long frame.
        BetweenPresents = "between_presents",
        /// The time between presents, or after idle time the time from the request.
        BetweenPresentsLessRests = "between_presents_less_rests",
        /// The time between the starts of frames on the CPU.
        BetweenFrameStarts = "between_frame_starts",
        /// From the vsync that a frame was meant for until it was complete. That is a latency, and no rate.
        FromIntendedVsync = "from_intended_vsync",
    }
}

named_enum! {
    /// How a stream's source knows that the app is idle.
    IdleEvidence {
        /// It sees only frames, so a long gap may be anything.
        None = "none",
        /// The app or its system says when a frame was asked for. With no such word, the app is never idle.
        Declared = "declared",
        /// It sees the app wait for events, and gives those times as [`Rest`]s.
        Observed = "observed",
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
    /// The process that presents it, where the source knows.
    pub pid: Option<u32>,
    /// Whether it was seen from outside the app. It is then the main stream only if the app sends none.
    pub is_fallback: bool,
    /// Whether it is known to be drawn by a software renderer, on the CPU.
    pub is_software: bool,
    /// How its source knows that the app is idle.
    pub idle_evidence: IdleEvidence,
    /// When its window was destroyed, if its source saw that and no other has replaced it.
    pub closed_at: Option<Duration>,
}

impl Stream {
    /// A stream of which nothing else is known.
    pub fn new(name: impl Into<String>, timing: Timing) -> Self {
        let idle_evidence = match timing {
            Timing::BetweenPresents | Timing::BetweenFrameStarts => IdleEvidence::None,
            Timing::BetweenPresentsLessRests | Timing::FromIntendedVsync => IdleEvidence::Declared,
        };
        Self {
            name: name.into(),
            timing,
            budget: None,
            pid: None,
            is_fallback: false,
            is_software: false,
            idle_evidence,
            closed_at: None,
        }
    }

    /// Its process, if it is a fallback stream.
    pub fn fallback_pid(&self) -> Option<u32> {
        self.pid.filter(|_| self.is_fallback)
    }
}

/// One present.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Frame {
    /// When it was presented.
    pub at: Duration,
    /// Its frame time. Unknown for a stream's first frame, for the first after dropped records, and for an
    /// Android frame with no time of completion.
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
    /// When its time began. An Android frame that has no frame time still has its vsync.
    #[inline]
    pub fn began(&self, timing: Timing) -> Option<Duration> {
        match self.time {
            Some(time) => self.at.checked_sub(time),
            None if timing == Timing::FromIntendedVsync => self.at.checked_sub(self.requested?),
            None => self.has_ended_idle_time().then_some(self.at),
        }
    }

    /// Whether the app was idle until this very present. Such a frame has no time, and was requested at its present.
    #[inline]
    fn has_ended_idle_time(&self) -> bool {
        self.time.is_none() && self.requested == Some(Duration::ZERO)
    }

    /// The time of a frame that came `interval` after the last present, and was asked for
    /// `requested` before its own. A window that waited over a budget to ask was idle.
    pub fn time_of(interval: Duration, requested: Option<Duration>, budget: Duration) -> Duration {
        requested
            .filter(|requested| interval.saturating_sub(*requested) > budget)
            .unwrap_or(interval)
    }
}

/// A time in which the thread that presents a stream was seen to wait for events.
///
/// Only long gaps have these. A frame that follows a rest is timed from its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rest {
    /// The stream's number.
    pub stream: usize,
    /// When the thread began to wait.
    pub from: Duration,
    /// When it woke, or was last seen waiting.
    pub to: Duration,
}

/// A named moment, such as "scroll starts".
#[derive(Clone, Debug, PartialEq)]
pub struct Marker {
    /// When the marker was set.
    pub at: Duration,
    /// The name that the user gave it.
    pub name: String,
}
