//! Finds hitches: frames that are much longer than those around them.

use std::time::Duration;

use crate::stats::rank;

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

#[derive(Debug, Default)]
pub(crate) struct HitchFinder {
    times_ns: Vec<u64>,
    /// How many of those have been judged, and are kept only as neighbours.
    judged: usize,
    found: Hitches,
}

impl HitchFinder {
    pub fn push(&mut self, time: Duration) {
        self.times_ns.push(time.as_nanos().try_into().unwrap_or(u64::MAX));
        if self.times_ns.len() == BATCH {
            self.judge_until(BATCH - NEIGHBOURS);
            self.times_ns.drain(..BATCH - 2 * NEIGHBOURS);
            self.judged = NEIGHBOURS;
        }
    }

    pub fn finish(mut self) -> Hitches {
        self.judge_until(self.times_ns.len());
        self.found
    }

    fn judge_until(&mut self, end: usize) {
        let times = &self.times_ns;
        let shortest = times.iter().copied().min().unwrap_or_default();
        for index in (self.judged..end).filter(|index| stands_out(times[*index], shortest)) {
            let around = index.saturating_sub(NEIGHBOURS)..times.len().min(index + NEIGHBOURS + 1);
            let mut window = [0; 2 * NEIGHBOURS + 1];
            let window = &mut window[..around.len()];
            window.copy_from_slice(&times[around]);
            let median = *window.select_nth_unstable(rank(window.len(), 50) - 1).1;
            if stands_out(times[index], median) {
                let excess = Duration::from_nanos(times[index] - median);
                self.found.count += 1;
                self.found.excess = self.found.excess.saturating_add(excess);
            }
        }
    }
}

fn stands_out(time_ns: u64, usual_ns: u64) -> bool {
    let excess_ns = time_ns.saturating_sub(usual_ns);
    excess_ns > usual_ns && excess_ns >= MIN_EXCESS_NS
}
