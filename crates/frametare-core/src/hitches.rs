//! Finds hitches: frames that are much longer than those around them.

use std::time::Duration;

use crate::{FrameParts, HitchCause, stats::rank};

/// A frame is set against the median of itself and so many on each side.
const NEIGHBOURS: usize = 15;
/// A hitch is over twice that median, and at least this much longer.
const MIN_EXCESS_NS: u64 = 8_000_000;
/// Frames are judged in batches, since the shortest in a batch rules most of the others out.
const BATCH: usize = 128;

/// The hitches of a stream.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Hitches {
    /// How many there are.
    pub count: u64,
    /// The time by which they pass the medians around them.
    pub excess: Duration,
}

/// One hitch.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hitch {
    /// When the frame was presented.
    pub at: Duration,
    /// Its frame time.
    pub time: Duration,
    /// The time by which it passes the median around it.
    pub excess: Duration,
    /// What explains at least half of that, if anything does.
    pub cause: Option<HitchCause>,
    /// The time that the cause takes in the frames around it. With no cause, their whole time.
    pub usual: Duration,
}

/// Finds the hitches of one stream. It gives each up to 128 frames after it came.
#[derive(Debug, Default)]
pub struct HitchFinder {
    times_ns: Vec<u64>,
    presents: Vec<Duration>,
    parts: Vec<FrameParts>,
    /// How many of those have been judged, and are kept only as neighbours.
    judged: usize,
}

impl HitchFinder {
    /// Adds the stream's next frame that has a time and is no warm-up.
    #[inline]
    pub fn push(
        &mut self,
        at: Duration,
        time: Duration,
        parts: FrameParts,
        found: impl FnMut(Hitch),
    ) {
        self.times_ns.push(time.as_nanos().try_into().unwrap_or(u64::MAX));
        self.presents.push(at);
        self.parts.push(parts);
        if self.times_ns.len() == BATCH {
            self.judge_until(BATCH - NEIGHBOURS, found);
            let done = ..BATCH - 2 * NEIGHBOURS;
            self.times_ns.drain(done);
            self.presents.drain(done);
            self.parts.drain(done);
            self.judged = NEIGHBOURS;
        }
    }

    /// Gives the hitches among the last frames.
    pub fn finish(self, found: impl FnMut(Hitch)) {
        self.judge_until(self.times_ns.len(), found);
    }

    fn judge_until(&self, end: usize, mut found: impl FnMut(Hitch)) {
        let times = &self.times_ns;
        let shortest = times.iter().copied().min().unwrap_or_default();
        for index in (self.judged..end).filter(|index| stands_out(times[*index], shortest)) {
            let around = index.saturating_sub(NEIGHBOURS)..times.len().min(index + NEIGHBOURS + 1);
            let mut window = [0; 2 * NEIGHBOURS + 1];
            let window = &mut window[..around.len()];
            window.copy_from_slice(&times[around.clone()]);
            let median = *window.select_nth_unstable(rank(window.len(), 50) - 1).1;
            if stands_out(times[index], median) {
                let excess = Duration::from_nanos(times[index] - median);
                let cause = self.parts[index].cause(&self.parts[around], excess);
                found(Hitch {
                    at: self.presents[index],
                    time: Duration::from_nanos(times[index]),
                    excess,
                    cause: cause.map(|(cause, _)| cause),
                    usual: cause.map_or(Duration::from_nanos(median), |(_, usual)| usual),
                });
            }
        }
    }
}

/// The most hitches of a stream that its figures list.
pub const MAX_WORST_FRAMES: usize = 20;

/// Adds a stream's hitches up.
#[derive(Debug, Default)]
pub(crate) struct HitchTotals {
    pub all: Hitches,
    pub by_cause: Vec<(HitchCause, Hitches)>,
    /// The longest first.
    pub longest: Vec<Hitch>,
}

impl HitchTotals {
    pub fn add(&mut self, hitch: Hitch) {
        self.all.add(&hitch);
        if let Some(cause) = hitch.cause {
            let known = self.by_cause.iter().position(|(other, _)| *other == cause);
            let index = known.unwrap_or(self.by_cause.len());
            self.by_cause.extend(known.is_none().then_some((cause, Hitches::default())));
            self.by_cause[index].1.add(&hitch);
        }
        let place = self.longest.partition_point(|other| other.time >= hitch.time);
        self.longest.insert(place, hitch);
        self.longest.truncate(MAX_WORST_FRAMES);
    }
}

impl Hitches {
    fn add(&mut self, hitch: &Hitch) {
        self.count += 1;
        self.excess = self.excess.saturating_add(hitch.excess);
    }
}

fn stands_out(time_ns: u64, usual_ns: u64) -> bool {
    let excess_ns = time_ns.saturating_sub(usual_ns);
    excess_ns > usual_ns && excess_ns >= MIN_EXCESS_NS
}
