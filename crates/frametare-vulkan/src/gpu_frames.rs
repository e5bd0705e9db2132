//! Adds the GPU's work on a device's submits up into frames. A frame has the submits since the present before it.

use std::{
    collections::VecDeque,
    ops::Range,
    time::{Duration, Instant},
};

use frametare_link::hooks::{GpuClock, PresentCall};

/// A frame that so many others have followed stays without a value.
const MAX_OPEN_FRAMES: usize = 64;
/// So does a frame with more batches.
const MAX_BATCHES: usize = 4096;

/// A longer pause between two batches is a wait for the app or for the display.
const MAX_SWITCH_NS: i64 = 1_000_000;

/// Where a batch's timestamps will be: the number of its queue, and of a slot there.
pub type Place = (usize, usize);

struct Batch {
    frame: u64,
    place: Place,
    submitted: Instant,
    /// From before its commands and after them, once the GPU has written both.
    stamps: Option<[u64; 2]>,
}

pub struct GpuFrames {
    pub clock: GpuClock,
    /// Whether the timestamps of two queues are of one clock.
    has_one_clock: bool,
    batches: Vec<Batch>,
    /// Those that have been presented, by their numbers.
    open: VecDeque<(u64, PresentCall)>,
    current: u64,
    /// Whether all the work of the current frame is timed.
    is_whole: bool,
    spans_ns: Vec<Range<i64>>,
}

impl GpuFrames {
    pub fn new(clock: GpuClock, has_one_clock: bool) -> Self {
        Self {
            clock,
            has_one_clock,
            batches: Vec::new(),
            open: VecDeque::new(),
            current: 0,
            is_whole: true,
            spans_ns: Vec::new(),
        }
    }

    /// Whether it is of any use to time a further batch.
    pub fn takes_batches(&self) -> bool {
        self.is_whole && self.batches.len() < MAX_BATCHES
    }

    pub fn add_batch(&mut self, place: Place, submitted: Instant) {
        self.batches.push(Batch { frame: self.current, place, submitted, stamps: None });
    }

    /// Some of the current frame's work goes untimed, so it gets no value.
    pub fn miss_batch(&mut self) {
        self.is_whole = false;
    }

    pub fn end_frame(&mut self, call: PresentCall) {
        if std::mem::replace(&mut self.is_whole, true) {
            self.open.drain(..self.open.len().saturating_sub(MAX_OPEN_FRAMES - 1));
            self.open.push_back((self.current, call));
        }
        self.current += 1;
    }

    /// `take` gives a place's timestamps if they are there, and frees it.
    pub fn take_stamps(&mut self, mut take: impl FnMut(Place) -> Option<[u64; 2]>) {
        for batch in self.batches.iter_mut().filter(|batch| batch.stamps.is_none()) {
            batch.stamps = take(batch.place);
        }
    }

    /// Sends the values of the frames whose timestamps have all been taken.
    pub fn send_results(&mut self, now: Instant) {
        let Self { clock, has_one_clock, batches, open, current, spans_ns, .. } = self;
        open.retain(|(frame, call)| {
            let own = || batches.iter().filter(|batch| batch.frame == *frame);
            if own().any(|batch| batch.stamps.is_none()) {
                return true;
            }
            let Some(Batch { place: (queue, _), stamps: Some([origin, _]), submitted, .. }) =
                own().next()
            else {
                call.gpu_was_busy(Duration::ZERO);
                return false;
            };
            let stamps = || own().filter_map(|batch| batch.stamps);
            spans_ns.clear();
            spans_ns.extend(
                stamps().map(|[from, to]| {
                    clock.ns_between(*origin, from)..clock.ns_between(*origin, to)
                }),
            );
            let is_comparable = *has_one_clock || own().all(|batch| batch.place.0 == *queue);
            let busy_ns = union_ns(spans_ns)
                .filter(|ns| is_comparable && GpuClock::is_possible(*ns, *submitted, now));
            if let Some(busy_ns) = busy_ns {
                call.gpu_was_busy(Duration::from_nanos(busy_ns.unsigned_abs()));
                let pauses_ns =
                    spans_ns.windows(2).map(|pair| pair[1].start.saturating_sub(pair[0].end));
                if let switching_ns @ 1.. =
                    pauses_ns.filter(|ns| (0..MAX_SWITCH_NS).contains(ns)).sum::<i64>()
                {
                    call.gpu_was_awaited(Duration::from_nanos(switching_ns.unsigned_abs()));
                }
                let last =
                    stamps().map(|[_, to]| to).max_by_key(|to| clock.ns_between(*origin, *to));
                last.and_then(|last| clock.instant_of(last, *submitted, now))
                    .inspect(|done| call.gpu_was_done(*done));
            }
            false
        });
        batches.retain(|batch| {
            batch.stamps.is_none()
                || batch.frame == *current
                || open.iter().any(|(frame, _)| *frame == batch.frame)
        });
    }
}

/// The time that at least one span covers. `None` if one ends before it starts.
fn union_ns(spans_ns: &mut [Range<i64>]) -> Option<i64> {
    spans_ns.sort_unstable_by_key(|span| span.start);
    let mut counted_to = i64::MIN;
    spans_ns.iter().try_fold(0_i64, |total, span| {
        let added = span.end.saturating_sub(span.start.max(counted_to)).max(0);
        counted_to = counted_to.max(span.end);
        total.checked_add(added).filter(|_| span.start <= span.end)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn queues_that_overlap_count_once_and_the_time_between_batches_not_at_all() {
        assert_eq!(union_ns(&mut [20..25, 0..10, -2..3, 4..6]), Some(17));
        assert_eq!(union_ns(&mut [0..10, Range { start: 30, end: 20 }]), None);
    }
}
