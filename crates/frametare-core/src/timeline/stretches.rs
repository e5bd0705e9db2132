//! A timeline, and the stretches that it is made of.

use std::{fmt, ops::RangeInclusive, time::Duration};

/// A longer time with no frame is a freeze, unless the app is idle.
pub const FREEZE: Duration = Duration::from_secs(2);
/// Work of this length between two waits for events is a stall, and no idle time.
pub const MIN_STALL: Duration = Duration::from_millis(100);
/// A freeze starts at the last frame before it. So it may reach this far into a span that was sound.
const FREEZE_LEAD: Duration = Duration::from_millis(250);

/// What a stream is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// It has no frame yet, or only the slow first ones.
    Starting,
    /// Its next frame is under way.
    Drawing,
    /// The app is waiting for input.
    Idle,
    /// It has no frame for a long time, and the app is not idle.
    Frozen,
    /// Its window has closed, or its process is exiting or gone.
    Ended,
    /// It has no frame, and the recording does not show why.
    Unknown(UnknownCause),
}

/// Why a recording does not show what a gap was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnknownCause {
    /// The source sees only frames.
    IdleNotSeen,
    /// Frames were dropped on their way to the recording.
    RecordsLost,
    /// The frame times do not add up to the time that passed.
    NotRecorded,
    /// The process went on with another stream, and its source does not see windows close.
    OtherWindow,
    /// A window closed, and its last frames went with it before they were read.
    WindowClosed,
}

impl fmt::Display for UnknownCause {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::IdleNotSeen => "the source cannot tell a freeze from waiting for input",
            Self::RecordsLost => "records were dropped",
            Self::NotRecorded => "the source has no rows for that time",
            Self::OtherWindow => "the window may have frozen or closed, while another went on",
            Self::WindowClosed => "the window closed before its last frames were read",
        })
    }
}

/// A time in which a stream did one thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    /// When it began.
    pub from: Duration,
    /// When it ended.
    pub to: Duration,
    /// What the stream did.
    pub activity: Activity,
}

impl Stretch {
    /// How long it is.
    pub fn length(&self) -> Duration {
        self.to.saturating_sub(self.from)
    }

    /// How much of it lies in `span`.
    pub fn length_in(&self, span: &RangeInclusive<Duration>) -> Duration {
        self.to.min(*span.end()).saturating_sub(self.from.max(*span.start()))
    }

    /// Whether a verdict takes it for a freeze.
    pub fn counts_as_freeze(&self) -> bool {
        match self.activity {
            Activity::Unknown(cause) => cause != UnknownCause::WindowClosed,
            activity => activity == Activity::Frozen,
        }
    }
}

/// One stream, from the start of a recording to its end. The default is drawing throughout.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline {
    /// In the order of time. The stream was drawing between them.
    pub(super) stretches: Vec<Stretch>,
    /// The work between idle times, which drew no frame.
    pub(super) stalls: Vec<Stretch>,
    pub(super) last_frame: Option<Duration>,
    /// The freeze that it never came out of.
    pub(super) hang: Option<Stretch>,
    /// From its last frame until its process exited by itself.
    pub(super) shutdown: Option<Stretch>,
}

impl Timeline {
    /// The stretches that reach into `span`, whole. The stream was drawing between them.
    pub fn within(&self, span: &RangeInclusive<Duration>) -> &[Stretch] {
        let first = self.stretches.partition_point(|stretch| stretch.to <= *span.start());
        let end = self.stretches.partition_point(|stretch| stretch.from < *span.end());
        &self.stretches[first..end.max(first)]
    }

    /// What the stream was doing just before `time`.
    pub fn activity_before(&self, time: Duration) -> Activity {
        let next = self.stretches.get(self.stretches.partition_point(|stretch| stretch.to < time));
        let stretch = next.filter(|stretch| stretch.from < time);
        stretch.map_or(Activity::Drawing, |stretch| stretch.activity)
    }

    /// The time within `span` that the stream spent on an activity other than drawing.
    pub fn time_in(&self, span: &RangeInclusive<Duration>, activity: Activity) -> Duration {
        let stretches = self.within(span).iter().filter(|stretch| stretch.activity == activity);
        stretches.map(|stretch| stretch.length_in(span)).sum()
    }

    /// The time within `span` after the start-up and before the stream ended.
    pub fn running_time(&self, span: &RangeInclusive<Duration>) -> Duration {
        let left_out = self.time_in(span, Activity::Starting) + self.time_in(span, Activity::Ended);
        span.end().saturating_sub(*span.start()).saturating_sub(left_out)
    }

    /// The time within `span` in which its process was exiting.
    pub fn shutdown_time(&self, span: &RangeInclusive<Duration>) -> Duration {
        self.shutdown.map_or(Duration::ZERO, |shutdown| shutdown.length_in(span))
    }

    /// The time from its last frame until its process exited with success.
    pub fn shutdown(&self) -> Option<Stretch> {
        self.shutdown
    }

    /// When the start-up was over.
    pub fn started_at(&self) -> Duration {
        let first = self.stretches.first().filter(|first| first.activity == Activity::Starting);
        first.map_or(Duration::ZERO, |first| first.to)
    }

    /// When its last frame came.
    pub fn last_frame(&self) -> Option<Duration> {
        self.last_frame
    }

    /// When it hung or ended, if it did.
    pub fn stopped_at(&self) -> Option<Duration> {
        let last = self.stretches.iter().rev();
        let ended = last.take_while(|stretch| stretch.activity == Activity::Ended).last();
        self.hang.as_ref().or(ended).map(|stretch| stretch.from)
    }

    /// The freezes and the gaps of unknown kind that concern `span`, whole.
    pub fn freezes(&self, span: &RangeInclusive<Duration>) -> impl Iterator<Item = &Stretch> {
        let least = FREEZE_LEAD.min(span.end().saturating_sub(*span.start()) / 2);
        let stretches = self.within(span).iter();
        stretches
            .filter(move |stretch| stretch.counts_as_freeze() && stretch.length_in(span) > least)
    }

    /// The one of those that it never came out of.
    pub fn hang(&self, span: &RangeInclusive<Duration>) -> Option<Stretch> {
        self.hang.filter(|hang| self.freezes(span).any(|freeze| freeze == hang))
    }

    /// The longest time within `span` that the app worked between idle times, and drew nothing.
    pub fn longest_stall_in(&self, span: &RangeInclusive<Duration>) -> Duration {
        self.stalls.iter().map(|stall| stall.length_in(span)).max().unwrap_or_default()
    }

    /// The longest part of `gap`, a time with no frame, in which the stream was neither idle nor over.
    pub fn longest_wait_in(&self, gap: &RangeInclusive<Duration>) -> Duration {
        let (mut longest, mut from) = (Duration::ZERO, *gap.start());
        for stretch in self.within(gap) {
            if matches!(
                stretch.activity,
                Activity::Idle | Activity::Ended | Activity::Unknown(UnknownCause::WindowClosed)
            ) {
                longest = longest.max(stretch.from.saturating_sub(from));
                from = stretch.to;
            }
        }
        longest.max(gap.end().saturating_sub(from))
    }
}
