//! Decides which of a hooked app's waits for events are idle time.
//!
//! An app that waits for input and one that waits out the rest of its frame make the same call. What
//! tells them apart is that a limiter's or a display's waits are short and come at a steady pace.

use std::{ops::Range, time::Duration};

use frametare_core::{
    Cause,
    timeline::{FREEZE, MIN_STALL, START_UP_FRAMES},
};
use frametare_link::protocol::{AppTime, ThreadTimes, Wake};

const MS: AppTime = 1_000_000;
/// A wait for the display's next frame is shorter than this.
const MIN_REST_NS: AppTime = 20 * MS;
/// No limiter waits longer in one frame. It allows for 10 fps.
pub(super) const MAX_LIMITER_NS: AppTime = 110 * MS;
/// One that waits until its own deadline, at a steady pace, may wait this long. A cursor blinks more slowly.
const MAX_STEADY_LIMITER_NS: AppTime = 350 * MS;
/// Steady wake-ups by the display are its frames if they are this close, and otherwise a steady typist.
const MAX_DISPLAY_INTERVAL_NS: AppTime = 35 * MS;
/// Work of this length between two waits is no part of an idle time.
const MAX_IDLE_WORK_NS: AppTime = 50 * MS;
/// Timeouts are rounded to milliseconds.
const DEADLINE_ROUNDING_NS: AppTime = 2 * MS;
/// A limiter may end on a short wait, to be exact.
const MAX_FINE_WAIT_NS: AppTime = 3 * MS;
/// A recorder that is kept from its looks leaves a hole between them, which is no stall.
const MIN_SAMPLED_STALL_NS: AppTime = 500 * MS;
const KEPT_INTERVALS: usize = 8;

/// One wait for events.
#[derive(Clone, Copy)]
pub(super) struct Wait {
    pub from: AppTime,
    pub to: AppTime,
    /// When it would have timed out.
    pub deadline: Option<AppTime>,
    pub wake: Wake,
    /// The thread's totals at its end.
    pub times: Option<ThreadTimes>,
    /// Whether it ends at a [`Look`], and so some time before the thread woke.
    pub is_sampled: bool,
    /// Whether the app said that it had nothing to draw.
    pub is_declared: bool,
}

/// A look at a thread from outside.
#[derive(Clone, Copy)]
pub(super) struct Look {
    pub thread: u32,
    /// When the look before it was.
    pub since: AppTime,
    pub at: AppTime,
    pub is_waiting: bool,
}

impl Wait {
    /// A wait of which nothing but the times is known.
    pub fn between(from: AppTime, to: AppTime) -> Self {
        Self {
            from,
            to,
            deadline: None,
            wake: Wake::Other,
            times: None,
            is_sampled: false,
            is_declared: false,
        }
    }
}

/// Waits with little work between them.
#[derive(Clone, Copy)]
pub(super) struct Rest {
    pub from: AppTime,
    pub to: AppTime,
    pub times: Option<ThreadTimes>,
    /// If it ends at a [`Look`]: the next look, which found the thread busy, or `AppTime::MAX` before that.
    pub woke_by: Option<AppTime>,
    /// The time of the recording's that `from` has been given.
    pub reported_from: Option<Duration>,
}

impl Rest {
    /// When the thread woke for the frame that it presented `at`, having been busy for `busy_ns` since the one before.
    pub fn wake_up(&self, at: AppTime, busy_ns: AppTime) -> AppTime {
        self.woke_by.map_or(self.to, |woke_by| woke_by.min(at.saturating_sub(busy_ns)).max(self.to))
    }
}

/// Work with no wait for events in it.
#[derive(Clone, Copy, Default)]
pub(super) struct Work {
    pub to: AppTime,
    pub length_ns: AppTime,
    running_ns: u64,
}

impl Work {
    pub fn cause(&self) -> Cause {
        if self.running_ns >= self.length_ns.unsigned_abs() / 2 {
            Cause::Cpu
        } else {
            Cause::Blocked
        }
    }
}

/// Long work that a rest followed, so that it is in no frame's time.
#[derive(Default)]
pub(super) struct Interruption {
    /// The rest that it ended.
    pub rest: Option<Rest>,
    /// `None` for a freeze, which the timeline finds by itself.
    pub stall: Option<Work>,
}

/// What a frame's time is made of.
pub(super) struct Presented {
    /// The rest that it followed.
    pub rest: Option<Rest>,
    /// Whether a stall came before that.
    pub has_stalled: bool,
    /// The time in waits for events since then, or since the frame before.
    pub waited_ns: AppTime,
    /// The time in waits that have proved to be for the display.
    pub display_wait_ns: AppTime,
}

/// The waits of one stream's thread since its last frame.
#[derive(Default)]
pub(super) struct StreamWaits {
    presented: AppTime,
    waited_ns: AppTime,
    longest: Option<Wait>,
    /// Since the rest, or the last frame.
    longest_work: Work,
    /// The thread's totals at the end of the last wait or present.
    times: Option<ThreadTimes>,
    /// Whether a stall lies between the last frame and the rest.
    has_stalled: bool,
    /// The latest waits, which may yet become a rest, and their time together.
    quiet: Range<AppTime>,
    quiet_ns: AppTime,
    rest: Option<Rest>,
    waited_since_rest_ns: AppTime,
    /// When a compositor that was late let it draw again.
    display_ready_at: Option<AppTime>,
    /// The times between its last presents.
    intervals: [AppTime; KEPT_INTERVALS],
    frame_count: usize,
    /// The number of the last frame that followed a rest.
    rested_at_frame: Option<usize>,
}

impl StreamWaits {
    pub fn push(&mut self, wait: Wait) -> Interruption {
        let from = wait.from.max(self.quiet.end);
        let (work_ns, wait_ns) =
            (from.saturating_sub(self.quiet.end), wait.to.saturating_sub(from));
        if wait_ns <= 0 {
            return Interruption::default();
        }
        let ran = wait.times.zip(self.times).filter(|(now, before)| now.thread == before.thread);
        let running_ns =
            ran.map_or(0, |(now, before)| now.running_ns.saturating_sub(before.running_ns));
        if work_ns > self.longest_work.length_ns {
            self.longest_work = Work { to: from, length_ns: work_ns, running_ns };
        }
        self.times = wait.times.or(self.times);
        if self.quiet_ns == 0 || work_ns > wait_ns.min(MAX_IDLE_WORK_NS) {
            (self.quiet.start, self.quiet_ns) = (from, 0);
        }
        self.quiet.end = wait.to;
        self.quiet_ns = self.quiet_ns.saturating_add(wait_ns);
        self.waited_ns = self.waited_ns.saturating_add(wait_ns);
        let length = |wait: &Wait| wait.to.saturating_sub(wait.from);
        self.longest = self.longest.into_iter().chain([wait]).max_by_key(length);

        // After a slow answer to a key, a short wait for the toolkit's next tick belongs to that frame.
        let busy_ns =
            self.quiet.start.saturating_sub(self.rest.map_or(self.presented, |rest| rest.to));
        let is_short = match wait.is_declared {
            true => self.waited_ns <= MIN_REST_NS,
            false => self.quiet_ns <= busy_ns.clamp(MIN_REST_NS, MAX_LIMITER_NS),
        };
        if is_short {
            self.waited_since_rest_ns = self.waited_since_rest_ns.saturating_add(wait_ns);
            return Interruption::default();
        }
        self.waited_since_rest_ns = 0;
        let interruption = self.take_interruption(busy_ns, wait.is_sampled);
        let first =
            Rest { from: self.quiet.start, to: 0, times: None, woke_by: None, reported_from: None };
        let rest = self.rest.get_or_insert(first);
        (rest.to, rest.times) = (wait.to, wait.times.or(rest.times));
        rest.woke_by = wait.is_sampled.then_some(AppTime::MAX);
        interruption
    }

    fn take_interruption(&mut self, busy_ns: AppTime, is_sampled: bool) -> Interruption {
        let work = std::mem::take(&mut self.longest_work);
        if busy_ns > FREEZE.as_nanos() as AppTime {
            return Interruption { rest: self.rest.take(), stall: None };
        }
        // An app loads after its first frames, and the looks begin some time into its first rest.
        let is_up = self.rest.is_some()
            || self.has_ever_rested()
            || (self.frame_count > START_UP_FRAMES + 1 && !is_sampled);
        let least_ns =
            if is_sampled { MIN_SAMPLED_STALL_NS } else { MIN_STALL.as_nanos() as AppTime };
        if !is_up || work.length_ns < least_ns {
            return Interruption::default();
        }
        self.has_stalled = true;
        Interruption { rest: self.rest.take(), stall: Some(work) }
    }

    /// Notes a look that found the thread in no wait for events.
    pub fn note_busy(&mut self, at: AppTime) {
        if let Some(Rest { woke_by: Some(woke_by), .. }) = &mut self.rest {
            *woke_by = at.min(*woke_by);
        }
    }

    pub fn note_display_ready(&mut self, at: AppTime) {
        self.display_ready_at = Some(at);
    }

    /// Whether the app drew as soon as the compositor let it. The rest of a hidden window has been reported by then.
    fn was_held_by_display(&self, rest: &Rest) -> bool {
        let is_its_end = |at: AppTime| rest.to.saturating_sub(at) <= MIN_REST_NS;
        rest.reported_from.is_none()
            && !self.has_stalled
            && self.display_ready_at.is_some_and(is_its_end)
    }

    /// The rest that the stream is in or has had since its last frame, if that is sure to be one.
    pub fn sure_rest(&mut self) -> Option<&mut Rest> {
        self.rest.as_mut().filter(|_| self.waited_ns > MAX_LIMITER_NS)
    }

    pub fn last_present(&self) -> AppTime {
        self.presented
    }

    pub fn has_presented(&self) -> bool {
        self.frame_count > 0
    }

    /// Whether it has presented several frames since `time`.
    pub fn has_animated_since(&self, time: AppTime) -> bool {
        let since = self.intervals.iter().fold(self.presented, |at, ns| at.saturating_sub(*ns));
        self.frame_count > KEPT_INTERVALS && since > time
    }

    pub fn has_ever_rested(&self) -> bool {
        self.rested_at_frame.is_some()
    }

    pub fn present(&mut self, at: AppTime, times: Option<ThreadTimes>) -> Presented {
        let interval_ns = at.saturating_sub(self.presented);
        let rest = self.rest.filter(|rest| rest.to <= at && !self.is_paced(interval_ns));
        let (rest, waited_ns, display_wait_ns) = match rest {
            Some(rest) if self.was_held_by_display(&rest) => (None, 0, self.waited_ns),
            Some(rest) => (Some(rest), self.waited_since_rest_ns, 0),
            None => (None, self.waited_ns, 0),
        };
        let (mut intervals, has_stalled) = (self.intervals, self.has_stalled);
        intervals[self.frame_count % KEPT_INTERVALS] = interval_ns;
        *self = Self {
            presented: at,
            times,
            quiet: at..at,
            intervals,
            frame_count: self.frame_count + 1,
            rested_at_frame: rest.map(|_| self.frame_count).or(self.rested_at_frame),
            ..Self::default()
        };
        Presented { rest, has_stalled, waited_ns, display_wait_ns }
    }

    /// Whether the waits were a limiter's or the display's.
    fn is_paced(&self, interval_ns: AppTime) -> bool {
        let Some(wait) = self.longest.filter(|_| !self.has_stalled) else {
            return false;
        };
        let is_alike =
            |other: &&AppTime| other.abs_diff(interval_ns) <= interval_ns.unsigned_abs() / 4;
        let is_steady = self.intervals.iter().filter(is_alike).count() >= 2;
        // An event does not bring a limiter's frame forward: it waits on until its deadline.
        let is_planned = wait
            .deadline
            .is_some_and(|at| at.saturating_sub(self.quiet.end) <= DEADLINE_ROUNDING_NS);
        if self.waited_ns > MAX_LIMITER_NS {
            // Another timer may have fired between a steady typist's keys.
            let since_deadline_ns =
                self.quiet.end.saturating_sub(wait.deadline.unwrap_or(0).max(wait.to));
            let is_planned = is_planned && since_deadline_ns <= MAX_FINE_WAIT_NS;
            return is_steady && is_planned && self.waited_ns <= MAX_STEADY_LIMITER_NS;
        }
        // Looks do not show what woke a thread, but they are only taken of an app that waits for input.
        let is_typist = !is_planned
            && (wait.wake == Wake::Display || wait.is_sampled)
            && interval_ns > MAX_DISPLAY_INTERVAL_NS;
        let has_rested_lately =
            self.rested_at_frame.is_some_and(|frame| frame + KEPT_INTERVALS > self.frame_count);
        (is_steady && !is_typist) || (is_planned && !has_rested_lately)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timer_between_a_steady_typists_keys_is_no_limiter() {
        for (timer_ms, is_idle) in [(200, true), (299, false)] {
            let mut waits = StreamWaits::default();
            let mut presented = Vec::from_iter((0..6).map(|frame| {
                let [start, fired, woke] = [0, timer_ms, 299].map(|ms| (300 * frame + ms) * MS);
                waits.push(Wait {
                    deadline: Some(fired),
                    wake: Wake::Timeout,
                    ..Wait::between(start, fired)
                });
                waits.push(Wait { wake: Wake::Display, ..Wait::between(fired, woke) });
                waits.present(woke + MS, None)
            }));
            assert_eq!(presented.pop().unwrap().rest.is_some(), is_idle);
        }
    }
}
