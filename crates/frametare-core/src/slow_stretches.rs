//! Finds stretches of slow frames. Sixteen in a row are their own neighbours, and so none of them is a hitch.

use std::time::Duration;

/// Slow frames with less than this between them are in one stretch.
const MAX_BREAK: Duration = Duration::from_secs(1);
const MAX_KEPT: usize = 16;

/// Frames of over 83 ms that follow each other closely, and are no hitches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SlowStretch {
    /// When the first began.
    pub from: Duration,
    /// When the last was presented.
    pub to: Duration,
    /// How many there are.
    pub count: u64,
    /// Their times together.
    pub total: Duration,
    /// The longest of their times, and when that frame was presented.
    pub longest: (Duration, Duration),
}

/// The longest stretches so far, and last the one that is open.
#[derive(Debug, Default)]
pub(crate) struct SlowStretches(Vec<SlowStretch>);

impl SlowStretches {
    /// Two film frames.
    pub const MIN_FRAME_NS: u64 = 83_300_000;

    /// Adds a frame that is no hitch. One that is not slow may be left out.
    pub fn push(&mut self, at: Duration, time_ns: u64) {
        if time_ns <= Self::MIN_FRAME_NS {
            return;
        }
        let time = Duration::from_nanos(time_ns);
        let from = at.saturating_sub(time);
        if let Some(open) =
            self.0.last_mut().filter(|open| from.saturating_sub(open.to) < MAX_BREAK)
        {
            (open.to, open.count) = (at, open.count + 1);
            open.total = open.total.saturating_add(time);
            if time > open.longest.0 {
                open.longest = (time, at);
            }
            return;
        }
        self.keep_longest();
        self.0.push(SlowStretch { from, to: at, count: 1, total: time, longest: (time, at) });
    }

    /// The longest first.
    pub fn finish(mut self) -> Vec<SlowStretch> {
        self.keep_longest();
        self.0
    }

    fn keep_longest(&mut self) {
        self.0.sort_by_key(|stretch| std::cmp::Reverse(stretch.total));
        self.0.truncate(MAX_KEPT);
    }
}
