//! Pairs each key press or click with the first frame that began after it.

use std::{collections::VecDeque, ops::Range};

use frametare_link::protocol::{AppTime, Wake};

const MS: AppTime = 1_000_000;
/// An app that has waited for events this long since an input has drawn nothing for it. A cursor blinks after 500 ms or more.
const MAX_IDLE_NS: AppTime = 400 * MS;
/// A timer that brings frames more often is a limiter, whose frames do answer input.
const MIN_BLINK_NS: AppTime = 350 * MS;
/// Timeouts are rounded to milliseconds.
const DEADLINE_ROUNDING_NS: AppTime = 2 * MS;
const MAX_WAITING: usize = 256;

struct Input {
    at: AppTime,
    read: AppTime,
    thread: Option<u32>,
    /// The time since then in waits for events, and in looks for them.
    rested_ns: AppTime,
    polled_ns: AppTime,
    /// The other threads' total at about that time.
    others_running_ns: u64,
}

/// The deadline that the latest waits for events share.
#[derive(Clone, Copy)]
struct Timer {
    deadline: AppTime,
    set_at: AppTime,
    has_fired: bool,
}

/// What is known of when a frame began.
pub(super) struct FrameStart {
    /// The present before it.
    pub previous: AppTime,
    /// Its own present call, and the end of that.
    pub call: Range<AppTime>,
    pub thread: Option<u32>,
    /// The presenting thread's time since `previous`, without that in which it was blocked.
    pub busy_ns: Option<AppTime>,
    /// The idle time that it followed.
    pub rest: Option<Range<AppTime>>,
    /// The total of the process's other threads, at its end.
    pub others_running_ns: u64,
}

#[derive(Default)]
pub(super) struct Inputs {
    waiting: VecDeque<Input>,
    timer: Option<Timer>,
    woke: AppTime,
    /// At the last wake-up or frame.
    others_running_ns: u64,
}

impl Inputs {
    pub fn push(&mut self, at: AppTime, read: AppTime, thread: Option<u32>) {
        // A frame's value is of its earliest input.
        if self.waiting.len() < MAX_WAITING {
            self.waiting.push_back(Input {
                at,
                read,
                thread,
                rested_ns: 0,
                polled_ns: 0,
                others_running_ns: self.others_running_ns,
            });
        }
    }

    pub fn note_wait(&mut self, times: Range<AppTime>, deadline: Option<AppTime>, wake: Wake) {
        self.woke = times.end;
        self.timer = deadline.map(|deadline| {
            let same = self
                .timer
                .filter(|timer| timer.deadline.abs_diff(deadline) <= DEADLINE_ROUNDING_NS as u64);
            Timer {
                deadline,
                set_at: same.map_or(times.start, |timer| timer.set_at),
                has_fired: wake == Wake::Timeout,
            }
        });
    }

    pub fn note_others_running(&mut self, total_ns: u64) {
        self.others_running_ns = total_ns;
    }

    pub fn note_polls(&mut self, times: Range<AppTime>) {
        for input in &mut self.waiting {
            input.polled_ns = input.polled_ns.saturating_add(time_after(input.read, &times));
        }
    }

    /// For a frame before which others may be missing.
    pub fn clear(&mut self) {
        self.waiting.clear();
    }

    /// Takes the inputs that this frame answers, and returns the time of the earliest.
    pub fn answer(&mut self, frame: &FrameStart) -> Option<AppTime> {
        let interval_ns = frame.call.end.saturating_sub(frame.previous);
        let blink = self
            .timer
            .take()
            .filter(|timer| timer.has_fired && frame.rest.is_some() && interval_ns > MIN_BLINK_NS);
        // A thread that is mostly blocked may have begun at any time.
        let busy_ns =
            frame.busy_ns.filter(|busy_ns| frame.rest.is_none() && *busy_ns > interval_ns / 2);
        let began_by =
            busy_ns.map_or(AppTime::MAX, |ns| frame.call.end.saturating_sub(ns).max(self.woke));
        self.others_running_ns = frame.others_running_ns;
        let mut earliest = None;
        self.waiting.retain_mut(|input| {
            let rested_ns = frame.rest.as_ref().map_or(0, |rest| time_after(input.read, rest));
            input.rested_ns = input.rested_ns.saturating_add(rested_ns);
            // A worker may be computing the answer.
            let worked_ns = frame.others_running_ns.saturating_sub(input.others_running_ns);
            if input.rested_ns.max(input.polled_ns).saturating_sub_unsigned(worked_ns) > MAX_IDLE_NS
            {
                return false;
            }
            let was_taken_for_it = input.thread.is_some() && input.thread == frame.thread;
            let is_answered = input.read <= frame.call.start
                && (was_taken_for_it || input.at <= began_by)
                && blink.is_none_or(|timer| timer.set_at > input.at);
            if is_answered {
                earliest = Some(input.at.min(earliest.unwrap_or(AppTime::MAX)));
            }
            !is_answered
        });
        earliest
    }
}

fn time_after(start: AppTime, times: &Range<AppTime>) -> AppTime {
    times.end.saturating_sub(times.start.max(start)).max(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(
        previous_ms: i64,
        at_ms: i64,
        busy_ms: i64,
        rest_ms: Option<Range<i64>>,
    ) -> FrameStart {
        FrameStart {
            previous: previous_ms * MS,
            call: (at_ms - 1) * MS..at_ms * MS,
            thread: Some(1),
            others_running_ns: 0,
            busy_ns: Some(busy_ms * MS),
            rest: rest_ms.map(|rest| rest.start * MS..rest.end * MS),
        }
    }

    #[test]
    fn an_input_that_another_thread_reads_during_a_frame_goes_to_the_next() {
        let mut inputs = Inputs::default();
        inputs.push(10 * MS, 10 * MS, Some(2));
        let answers =
            [frame(0, 30, 29, None), frame(30, 60, 29, None)].map(|frame| inputs.answer(&frame));
        assert_eq!(answers, [None, Some(10 * MS)]);
    }

    #[test]
    fn a_blink_answers_no_input_but_a_timer_that_the_input_set_does() {
        for (second_deadline_ms, expected) in [(500, None), (480, Some(450 * MS))] {
            let mut inputs = Inputs::default();
            inputs.note_wait(0..450 * MS, Some(500 * MS), Wake::Display);
            inputs.push(450 * MS, 451 * MS, Some(1));
            inputs.note_wait(
                452 * MS..second_deadline_ms * MS,
                Some(second_deadline_ms * MS),
                Wake::Timeout,
            );
            assert_eq!(inputs.answer(&frame(0, 502, 3, Some(0..second_deadline_ms))), expected);
            assert_eq!(inputs.answer(&frame(502, 1002, 3, Some(502..1000))), None);
        }
    }

    #[test]
    fn looks_for_events_are_idle_time_unless_a_worker_ran_meanwhile() {
        for (worked_ms, expected) in [(0, None), (550, Some(100 * MS))] {
            let mut inputs = Inputs::default();
            inputs.push(100 * MS, 100 * MS, Some(1));
            inputs.note_polls(100 * MS..690 * MS);
            let frame =
                FrameStart { others_running_ns: worked_ms * MS as u64, ..frame(0, 700, 3, None) };
            assert_eq!(inputs.answer(&frame), expected);
        }
    }

    #[test]
    fn a_long_handler_is_latency_and_a_long_rest_is_not() {
        for (rest_ms, expected) in [(0..100, Some(100 * MS)), (0..2990, None)] {
            let mut inputs = Inputs::default();
            inputs.push(100 * MS, 100 * MS, Some(1));
            assert_eq!(inputs.answer(&frame(0, 3000, 3, Some(rest_ms))), expected);
        }
    }
}
