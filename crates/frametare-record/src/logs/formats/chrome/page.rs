//! One page's frames, and the times in which it wanted none.

use frametare_core::timeline::{FREEZE, MIN_STALL};

use super::spans::{Micros, Span, Spans};

/// A page that draws at a pace of its own, such as a video's, waits no longer than this in a frame.
const MAX_PACED_WAIT_US: Micros = 110_000;
/// Work of this length is no idle time, and nor is as long again after it, in which its frame is asked for.
const MIN_WORK_US: Micros = 20_000;
/// A frame that is asked for is given the vsync before that.
const MAX_VSYNC_LEAD_US: Micros = 17_000;
const FREEZE_US: Micros = FREEZE.as_micros() as Micros;

/// What became of a frame that was due.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Presented,
    /// It was dropped while something moved.
    Missed,
    /// It was dropped while nothing moved.
    Dropped,
    /// There was nothing to draw.
    NotWanted,
}

/// A page's events, in any order.
#[derive(Default)]
pub(super) struct PageEvents {
    pub pid: u32,
    /// When it began or ceased to ask for frames.
    pub needs: Vec<(Micros, bool)>,
    /// Each from its vsync.
    pub presents: Vec<Span>,
    pub missed: Vec<Micros>,
    pub not_wanted: Vec<Span>,
    pub last_due: Micros,
}

impl PageEvents {
    pub fn push(&mut self, times: Span, outcome: Outcome) {
        self.last_due = self.last_due.max(times.end);
        match outcome {
            Outcome::Presented => self.presents.push(times),
            Outcome::Missed => self.missed.push(times.start),
            Outcome::NotWanted => self.not_wanted.push(times),
            Outcome::Dropped => {}
        }
    }
}

pub(super) struct Page {
    pub pid: u32,
    pub address: String,
    /// At least one.
    presents: Vec<Span>,
    missed: Vec<Micros>,
    idle: Spans,
    last_due: Micros,
}

pub(super) struct PageFrame {
    pub at: Micros,
    /// Its frame time. `None` for the first.
    pub times: Option<Span>,
    /// The idle time within that. `None` if the page has not been idle since its last frame.
    pub waited_us: Option<Micros>,
    pub dropped_count: usize,
}

impl Page {
    /// `None` if it presented nothing. `busy` is when its main thread worked.
    pub fn new(events: PageEvents, address: &str, busy: &Spans, end: Micros) -> Option<Self> {
        let PageEvents { pid, mut needs, mut presents, mut missed, not_wanted, last_due } = events;
        // A frame in which the compositor and the main thread both had a part is reported twice.
        presents.sort_unstable_by_key(|present| (present.end, present.start));
        presents.dedup_by_key(|present| present.end);
        missed.sort_unstable();
        missed.dedup();
        needs.sort_by_key(|(at, _)| *at);
        needs.push((end, true));
        let unneeded = needs
            .array_windows()
            .filter(|[(_, is_needed), _]| !is_needed)
            .map(|[(from, _), (to, _)]| *from..*to);
        let work = busy.iter().filter(|span| span.end - span.start >= MIN_WORK_US);
        let work = Spans::joined(work.map(|span| span.start..span.end + MIN_WORK_US), 0);
        let idle = Spans::joined(unneeded.chain(not_wanted), 2000).without(&work);
        (!presents.is_empty()).then(|| Self {
            pid,
            address: address.into(),
            presents,
            missed,
            idle,
            last_due,
        })
    }

    pub fn present_count(&self) -> usize {
        self.presents.len()
    }

    pub fn frames(&self) -> impl Iterator<Item = PageFrame> {
        let first =
            PageFrame { at: self.presents[0].end, times: None, waited_us: None, dropped_count: 0 };
        [first].into_iter().chain(
            self.presents
                .array_windows()
                .map(|[last, present]| self.frame_after(last.end, present)),
        )
    }

    fn frame_after(&self, last_at: Micros, present: &Span) -> PageFrame {
        let (at, gap) = (present.end, last_at..present.end);
        let missed_before = |time: Micros| self.missed.partition_point(|missed| *missed < time);
        let (start, waited_us) =
            match (self.idle.within(&gap).next_back(), self.idle.length_in(&gap)) {
                (None, _) => (last_at, None),
                (Some(_), idle_us @ ..=MAX_PACED_WAIT_US) => (last_at, Some(idle_us)),
                (Some(rest), _) => (
                    present.start.clamp(rest.end - MAX_VSYNC_LEAD_US, rest.end).max(rest.start),
                    Some(0),
                ),
            };
        PageFrame {
            at,
            times: Some(start..at),
            waited_us,
            dropped_count: missed_before(at) - missed_before(last_at),
        }
    }

    /// A page that is replaced may stop without a word, and is not hung then.
    pub fn is_replaced_by(&self, other: &Self) -> bool {
        let last_at = self.presents[self.presents.len() - 1].end;
        let has_stopped = self.last_due - last_at < FREEZE_US;
        has_stopped
            && other.presents[0].end > self.presents[0].end
            && other.presents[0].end.abs_diff(last_at) < FREEZE_US as u64
    }

    /// The idle times that are in no frame's time, up to the trace's `end`.
    pub fn rests(&self, end: Micros, was_replaced: bool) -> impl Iterator<Item = Span> {
        let before_frames = self
            .frames()
            .skip(1)
            .zip(&self.presents)
            .filter_map(|(frame, last)| Some(last.end..frame.times?.start));
        let after_frames = self.presents[self.presents.len() - 1].end..end;
        let gaps =
            before_frames.chain([after_frames.clone()].into_iter().filter(move |_| !was_replaced));
        let rests = gaps.filter(|gap| !gap.is_empty()).flat_map(|gap| self.idle.within(&gap));
        rests.chain(was_replaced.then_some(after_frames))
    }

    /// The long work that held no frame up: it drew nothing, or the compositor went on without it.
    pub fn stalls(&self, busy: &Spans) -> impl Iterator<Item = Span> {
        let is_long = |work: &Span| {
            work.end - work.start >= MIN_STALL.as_micros() as Micros
                && work.start > self.presents[0].end
        };
        busy.iter().filter(is_long).filter(|work| {
            let [first, end] = [work.start, work.end]
                .map(|time| self.presents.partition_point(|present| present.end < time));
            let around = &self.presents[first - 1..self.presents.len().min(end + 1)];
            let mut frames = around
                .array_windows()
                .filter_map(|[last, present]| self.frame_after(last.end, present).times);
            let is_in_frame = frames.any(|times| {
                2 * (times.end.min(work.end) - times.start.max(work.start)) > work.end - work.start
            });
            // The timeline finds a freeze by itself.
            !is_in_frame && (work.end - work.start <= FREEZE_US || end > first)
        })
    }
}
