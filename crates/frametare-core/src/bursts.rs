//! Finds presents that come in bursts while the screen is even, as with frame generation that a log does not mark.
//!
//! A burst is one present that waited for the app, and some that follow it at once. Their times say nothing
//! of what a person saw, so such frames are judged by their times on screen.

use std::{collections::VecDeque, time::Duration};

use crate::{FrameParts, frame_parts::Part};

/// Bursts are looked for in so many frames before a frame, and in as many from it on.
const WINDOW: usize = 24;
/// One burst alone is a queue that catches up after a hitch.
const MIN_BURSTS: u32 = 3;
const MIN_FOLLOWERS: u32 = 10;
/// An app that draws faster than the display has short presents too, and most of its frames are never shown.
const MAX_UNSHOWN: u32 = 3;
/// A follower takes under this part of its time on screen.
const FOLLOWER_DIVISOR: u32 = 2;
const MAX_BURST_FRAMES: usize = 8;

/// A frame that has a time.
#[derive(Clone, Copy, Debug)]
pub struct TimedFrame {
    /// When it was presented.
    pub at: Duration,
    /// Its frame time.
    pub time: Duration,
    /// Its further values.
    pub parts: FrameParts,
}

/// A frame as its smoothness is judged.
#[derive(Clone, Copy, Debug)]
pub struct JudgedFrame<'a> {
    /// In a burst, it has the parts of the whole burst.
    pub frame: &'a TimedFrame,
    /// Its frame time, or in a burst its time on screen. `None` for a short frame of a burst that was never shown.
    pub seen_time: Option<Duration>,
    /// The frame times of its burst together, if it is in one.
    pub burst_time: Option<Duration>,
}

/// Passes one stream's frames on. It holds a few back while they have times on screen.
#[derive(Debug, Default)]
pub struct BurstFinder {
    held: VecDeque<TimedFrame>,
    /// A bit for each of the latest frames, held or not. The newest is the lowest.
    followers: u64,
    unshown: u64,
    /// The time on screen of the last frame of a burst that was passed on.
    last_displayed: Option<Duration>,
}

impl BurstFinder {
    /// Adds the stream's next frame.
    #[inline]
    pub fn push(&mut self, frame: &TimedFrame, mut pass: impl FnMut(JudgedFrame)) {
        let displayed = frame.parts.time(Part::Displayed);
        if displayed.is_none() && self.held.is_empty() {
            return pass(JudgedFrame { frame, seen_time: Some(frame.time), burst_time: None });
        }
        let is_follower =
            displayed.is_some_and(|displayed| frame.time < displayed / FOLLOWER_DIVISOR);
        self.followers = self.followers << 1 | u64::from(is_follower);
        self.unshown = self.unshown << 1 | u64::from(displayed.is_none());
        self.held.push_back(*frame);
        if self.held.len() == WINDOW {
            self.pass_oldest(&mut pass);
        }
    }

    /// Passes the last frames on.
    pub fn finish(mut self, mut pass: impl FnMut(JudgedFrame)) {
        while !self.held.is_empty() {
            self.pass_oldest(&mut pass);
        }
    }

    /// Passes the oldest frame on, with the rest of its burst.
    #[inline]
    fn pass_oldest(&mut self, pass: &mut impl FnMut(JudgedFrame)) {
        let newer = self.held.len() - 1;
        if self.followers == 0 || !(self.has_bursts_from(0) || self.has_bursts_from(newer)) {
            let oldest = self.held.pop_front().into_iter();
            return oldest.for_each(|ref frame| {
                pass(JudgedFrame { frame, seen_time: Some(frame.time), burst_time: None })
            });
        }
        let is_follower = |bit: &usize| self.followers >> bit & 1 == 1;
        let count = 1 + (0..newer).rev().take(MAX_BURST_FRAMES - 1).take_while(is_follower).count();
        let burst = self.held.range(..count);
        let time =
            burst.clone().map(|frame| frame.time).fold(Duration::ZERO, Duration::saturating_add);
        let sums = burst.fold(FrameParts::UNKNOWN, |sums, frame| sums.plus(&frame.parts));
        let shown = self.held.iter().filter_map(|frame| frame.parts.time(Part::Displayed));
        let longest_burst = shown
            .chain(self.last_displayed)
            .max()
            .unwrap_or_default()
            .saturating_mul(MAX_BURST_FRAMES as u32);
        for frame in self.held.drain(..count) {
            let displayed = frame.parts.time(Part::Displayed);
            self.last_displayed = displayed.or(self.last_displayed);
            pass(JudgedFrame {
                frame: &TimedFrame { parts: frame.parts.with_times_of(&sums), ..frame },
                // No time on screen covers a frame that is so long, so its own must count.
                seen_time: displayed.or(Some(frame.time).filter(|time| *time > longest_burst)),
                burst_time: Some(time),
            });
        }
    }

    /// Looks at a window of frames whose newest has this bit.
    fn has_bursts_from(&self, newest: usize) -> bool {
        let count = |bits: u64| (bits >> newest & ((1 << WINDOW) - 1)).count_ones();
        let firsts = self.followers & !(self.followers >> 1);
        count(firsts) >= MIN_BURSTS
            && count(self.followers) >= MIN_FOLLOWERS
            && count(self.unshown) <= MAX_UNSHOWN
    }
}
