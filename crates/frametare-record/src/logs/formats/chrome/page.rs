//! One page's frames, and the times in which it wanted none.

use frametare_core::{stats::median, timeline::FREEZE};

use super::spans::{Micros, Span, Spans};

/// A wait of this length is always part of its frame.
const MAX_SHORT_WAIT_US: Micros = 20_000;
/// A page that draws at a steady pace of its own, such as a video's, has no longer frames than this.
const MAX_PACED_US: Micros = 350_000;
/// Tasks with less than this between them are one piece of work, and so are waits.
const SLACK_US: Micros = 2000;
/// A page's last frame may still be presented after it has been unloaded.
const MAX_UNLOAD_LAG_US: Micros = 100_000;
/// A page that is loaded within this of another's end takes its place.
const MAX_NAVIGATION_US: u64 = 1_000_000;
const NEIGHBOURS: usize = 15;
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

/// When a process's pages were given events.
#[derive(Default)]
pub(super) struct Dispatches {
    /// Keys and clicks.
    pub inputs: Vec<Micros>,
    pub unloads: Vec<Micros>,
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
    /// `None` if the trace does not have that, and for an `iframe`.
    pub loaded_at: Option<Micros>,
    /// At least one.
    presents: Vec<Span>,
    /// For each present, whether a key or a click came since the last.
    answers_input: Vec<bool>,
    missed: Vec<Micros>,
    idle: Spans,
    last_due: Micros,
    unloaded_at: Option<Micros>,
}

pub(super) struct PageFrame {
    /// Its frame time. That of the first is from its vsync.
    pub times: Span,
    /// The idle time within that. `None` if the page has not been idle since its last frame.
    pub waited_us: Option<Micros>,
    pub dropped_count: usize,
}

impl Page {
    /// `None` if it presented nothing. `busy` is when its main thread worked.
    pub fn new(
        events: PageEvents,
        busy: &Spans,
        dispatches: &Dispatches,
        end: Micros,
    ) -> Option<Self> {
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
        let work = Spans::joined(busy.iter(), SLACK_US);
        let work = work.iter().filter(|span| span.end - span.start >= MIN_WORK_US);
        let work = Spans::joined(work.map(|span| span.start..span.end + MIN_WORK_US), 0);
        let idle = Spans::joined(unneeded.chain(not_wanted), SLACK_US).without(&work);
        let inputs_before =
            |present: &Span| dispatches.inputs.partition_point(|at| *at < present.end);
        let answers_input = presents
            .array_windows()
            .map(|[last, present]| inputs_before(last) < inputs_before(present));
        let answers_input = [false].into_iter().chain(answers_input).collect();
        let last_sign = presents.last()?.end.max(last_due);
        let unloaded_at = dispatches
            .unloads
            .iter()
            .copied()
            .filter(|at| *at > last_sign - MAX_UNLOAD_LAG_US)
            .min();
        Some(Self {
            pid,
            address: String::new(),
            loaded_at: None,
            presents,
            answers_input,
            missed,
            idle,
            last_due,
            unloaded_at,
        })
    }

    pub fn loaded_from(self, address: &str, loaded_at: Option<Micros>) -> Self {
        Self { address: address.into(), loaded_at, ..self }
    }

    pub fn present_count(&self) -> usize {
        self.presents.len()
    }

    pub fn first_present(&self) -> &Span {
        &self.presents[0]
    }

    fn last_at(&self) -> Micros {
        self.presents[self.presents.len() - 1].end
    }

    pub fn frames(&self) -> impl Iterator<Item = PageFrame> {
        (0..self.presents.len()).map(|index| self.frame(index))
    }

    /// The time from the present before it.
    fn gap_before(&self, index: usize) -> Option<Span> {
        Some(self.presents.get(index.checked_sub(1)?)?.end..self.presents.get(index)?.end)
    }

    fn frame(&self, index: usize) -> PageFrame {
        let present = &self.presents[index];
        let Some(gap) = self.gap_before(index) else {
            return PageFrame { times: present.clone(), waited_us: Some(0), dropped_count: 0 };
        };
        let missed_before = |time: Micros| self.missed.partition_point(|missed| *missed < time);
        let idle_us = self.idle.length_in(&gap);
        let (start, waited_us) = match self.idle.within(&gap).next_back() {
            None => (gap.start, None),
            Some(_) if idle_us <= MAX_SHORT_WAIT_US || self.is_paced(index) => {
                (gap.start, Some(idle_us))
            }
            Some(rest) => (
                present.start.clamp(rest.end - MAX_VSYNC_LEAD_US, rest.end).max(rest.start),
                Some(0),
            ),
        };
        PageFrame {
            times: start..gap.end,
            waited_us,
            dropped_count: missed_before(gap.end) - missed_before(gap.start),
        }
    }

    /// Whether it is one of four frames in a row that came evenly, and that no input asked for.
    fn is_paced(&self, index: usize) -> bool {
        let length_us = |index| {
            self.gap_before(index)
                .filter(|_| !self.answers_input[index])
                .map(|gap| gap.end - gap.start)
        };
        length_us(index).is_some_and(|own_us| {
            let is_alike =
                |other| length_us(other).is_some_and(|us| (us - own_us).abs() <= MAX_SHORT_WAIT_US);
            own_us <= MAX_PACED_US
                && (index.saturating_sub(3)..=index).any(|first| (first..first + 4).all(is_alike))
        })
    }

    /// Whether `next` took its place in a tab, by a link or a reload.
    pub fn is_replaced_by(&self, next: &Self) -> bool {
        let has_stopped = self.last_due - self.last_at() < FREEZE_US;
        let ended_at = self.unloaded_at.or(has_stopped.then(|| self.last_at()));
        next.presents[0].end > self.last_at()
            && ended_at.zip(next.loaded_at).is_some_and(|(ended_at, loaded_at)| {
                ended_at.abs_diff(loaded_at) < MAX_NAVIGATION_US
            })
    }

    /// The idle times that are in no frame's time. `end` is that of the trace, or the first frame of the page that replaces it.
    pub fn rests(&self, end: Micros, is_replaced: bool) -> impl Iterator<Item = Span> {
        let before_frames = self
            .frames()
            .skip(1)
            .zip(&self.presents)
            .map(|(frame, last)| last.end..frame.times.start);
        let gone_at = self
            .unloaded_at
            .unwrap_or(if is_replaced { 0 } else { end })
            .min(end)
            .max(self.last_at());
        let gaps = before_frames.chain(std::iter::once(self.last_at()..gone_at));
        let rests = gaps.filter(|gap| !gap.is_empty()).flat_map(|gap| self.idle.within(&gap));
        rests.chain(Some(gone_at..end).filter(|gone| !gone.is_empty()))
    }

    /// Whether this work of its main thread shows without a stall: as a hitch, or as a freeze.
    pub fn shows(&self, work: &Span) -> bool {
        let [first, end] = [work.start, work.end]
            .map(|time| self.presents.partition_point(|present| present.end < time));
        let length_us = |times: Span| times.end - times.start;
        let is_hitch = |index: usize| {
            let around = index.saturating_sub(NEIGHBOURS).max(1)
                ..self.presents.len().min(index + NEIGHBOURS + 1);
            let usual_us =
                median(&mut Vec::from_iter(around.map(|other| length_us(self.frame(other).times))));
            usual_us.is_some_and(|usual_us| length_us(self.frame(index).times) > 2 * usual_us)
        };
        let holds_most = |index: &usize| {
            let times = self.frame(*index).times;
            2 * (times.end.min(work.end) - times.start.max(work.start)) > length_us(work.clone())
        };
        let is_showing = first > 0 && self.unloaded_at.is_none_or(|at| work.start < at);
        let is_freeze = length_us(work.clone()) > FREEZE_US && end == first && is_showing;
        is_freeze
            || (first.max(1)..self.presents.len().min(end + 1)).filter(holds_most).any(is_hitch)
    }
}
