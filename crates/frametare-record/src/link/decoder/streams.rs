//! The streams of one process: each frame's time, and the rests between frames.

use std::{collections::HashMap, ops::Range, sync::Arc, time::Duration};

use frametare_core::{Event, Frame, IdleEvidence, Stall, Stream, Timing, UNKNOWN_DISPLAY_BUDGET};
use frametare_link::protocol::{AppTime, Name, ThreadTimes, Wake};

use super::early_rests::EarlyRests;
use crate::link::{
    clock::time_between,
    idle::{Interruption, Look, MAX_LIMITER_NS, Rest, StreamWaits, Wait},
};

/// A rest in a shorter gap is not stored: the next frame's time says all there is to say.
const MIN_STORED_GAP_NS: AppTime = 1_000_000_000;
/// A rest that goes on is stored no more often than this.
const REPORT_INTERVAL_NS: AppTime = 150_000_000;
/// Only so many streams, the last to present, can be idle.
const MAX_WAITING_STREAMS: usize = 256;

/// Turns the app's times into the recording's.
pub(super) type TimeOf<'a> = &'a dyn Fn(AppTime) -> Duration;

#[derive(Default)]
pub(super) struct Streams {
    numbers: HashMap<Box<str>, usize>,
    #[expect(
        clippy::vec_box,
        reason = "thousands of windows would leave large tables behind as it grows"
    )]
    all: Vec<Box<StreamState>>,
    /// The numbers of those that are open and have waits seen for them, the last to present last.
    waiting: Vec<usize>,
    /// The presenting threads that wait for the main thread to give them work, each with since when.
    parked: HashMap<u32, AppTime>,
    early_rests: EarlyRests,
    next_report: AppTime,
    last_stall_end: AppTime,
    /// How many times frames may have been lost.
    pub losses: u64,
}

struct StreamState {
    stream: Arc<Stream>,
    losses_at_last_present: u64,
    times_at_last_present: Option<ThreadTimes>,
    /// That of its last frame. `None` if its frames do not say which thread presents them.
    thread: Option<u32>,
    waits: StreamWaits,
}

/// A present, as it was sent.
pub(super) struct Present {
    pub at: AppTime,
    pub budget: Option<Duration>,
    pub thread: Option<u32>,
    /// Those of the thread that presented.
    pub times: Option<ThreadTimes>,
    pub are_waits_seen: bool,
}

/// A frame with its time.
pub(super) struct Timed {
    pub stream: Arc<Stream>,
    pub frame: Frame,
    /// The thread's totals when that time began, and at its end.
    pub times: Option<(ThreadTimes, ThreadTimes)>,
    /// Within that time. `None` if the thread has not waited for events since its last frame.
    pub event_wait: Option<Duration>,
    /// The stream's present before it, unless frames may have been lost since.
    pub previous: Option<AppTime>,
    /// The idle time between the two.
    pub rest: Option<Range<AppTime>>,
}

impl Streams {
    pub fn number_of(&self, name: &Name) -> Option<usize> {
        self.numbers.get(name.as_str()).copied()
    }

    pub fn named(&self, name: &Name) -> Option<&Stream> {
        Some(&self.all[self.number_of(name)?].stream)
    }

    pub fn add(&mut self, name: Name, stream: Stream) -> usize {
        self.numbers.insert(name.as_str().into(), self.all.len());
        self.all.push(Box::new(StreamState {
            stream: stream.into(),
            losses_at_last_present: 0,
            times_at_last_present: None,
            thread: None,
            waits: StreamWaits::default(),
        }));
        self.all.len() - 1
    }

    pub fn present(
        &mut self,
        number: usize,
        present: &Present,
        mut frame: Frame,
        time_of: TimeOf,
        out: &mut Vec<Event>,
    ) -> Timed {
        let state = &mut self.all[number];
        state.thread = present.thread;
        if let Some(thread) = present.thread {
            // Each window of the thread's first frame was idle until then.
            if state.waits.has_presented() {
                self.early_rests.forget(thread);
            }
            let early = self.early_rests.of_thread(thread).iter();
            out.extend(early.map(|rest| {
                Event::Rest(state.stream.clone(), time_of(rest.start)..time_of(rest.end))
            }));
        }
        // Across a loss, the time since the last frame that arrived is not one frame's.
        let is_unbroken =
            std::mem::replace(&mut state.losses_at_last_present, self.losses) == self.losses;
        let previous =
            (is_unbroken && state.waits.has_presented()).then(|| state.waits.last_present());
        let interval = previous.and_then(|previous| time_between(previous, present.at));
        let budget = present.budget.unwrap_or(UNKNOWN_DISPLAY_BUDGET);
        frame.time = interval.map(|interval| Frame::time_of(interval, frame.requested, budget));

        let mut times_before = std::mem::replace(&mut state.times_at_last_present, present.times);
        let mut presented = state.waits.present(present.at, present.times);
        let is_stored = presented.has_stalled || interval > time_between(0, MIN_STORED_GAP_NS);
        let rest = presented.rest.as_mut().filter(|_| interval.is_some());
        if let Some(rest) = &rest {
            let busy = times_before.zip(present.times).map(busy_ns);
            frame.requested =
                time_between(rest.wake_up(present.at, busy.unwrap_or(0).max(0)), present.at);
            // If only the frame itself ended the rest, nothing shows when the app woke.
            frame.time = frame.requested.filter(|time| !time.is_zero());
            let at_wake =
                rest.times.zip(times_before).filter(|(woke, before)| woke.thread == before.thread);
            times_before = at_wake
                .map(|(woke, before)| ThreadTimes {
                    core_wait_ns: before.core_wait_ns,
                    driver_busy_ns: before.driver_busy_ns,
                    drawing_ns: before.drawing_ns,
                    ..woke
                })
                .or(times_before);
        }
        let stream = &state.stream;
        let timing = if frame.requested.is_some() {
            Timing::BetweenPresentsLessRests
        } else {
            stream.timing
        };
        if (timing, present.budget, None) != (stream.timing, stream.budget, stream.closed_at) {
            let changed =
                Stream { timing, budget: present.budget, closed_at: None, ..Stream::clone(stream) };
            state.stream = changed.into();
        }
        let idle = rest.as_ref().map(|rest| rest.from..rest.to);
        if let Some(rest) = rest.filter(|_| is_stored) {
            out.push(rest_event(&state.stream, rest, time_of));
        }
        let stream = state.stream.clone();
        if present.are_waits_seen {
            self.note_present(number, present, frame.time, time_of, out);
        }
        let event_wait = time_between(0, presented.waited_ns)
            .filter(|waited| !waited.is_zero() || presented.rest.is_some());
        let times_after = present.times.map(|times| ThreadTimes {
            gpu_wait_ns: times.gpu_wait_ns.saturating_add_signed(presented.display_wait_ns),
            ..times
        });
        Timed {
            stream,
            frame,
            times: times_before.zip(times_after),
            event_wait,
            previous,
            rest: idle,
        }
    }

    /// A thread that draws this window and passes over its others is not stuck, so they are idle.
    fn note_present(
        &mut self,
        number: usize,
        present: &Present,
        time: Option<Duration>,
        time_of: TimeOf,
        out: &mut Vec<Event>,
    ) {
        if self.waiting.last() != Some(&number) {
            self.waiting.retain(|other| *other != number);
            self.waiting.drain(..self.waiting.len().saturating_sub(MAX_WAITING_STREAMS - 1));
            self.waiting.push(number);
        }
        let Some(time) = time.filter(|time| *time < frametare_core::timeline::FREEZE) else {
            return;
        };
        let began = present.at.saturating_sub(time.as_nanos() as AppTime);
        let thread = self.all[number].thread;
        for place in 0..self.waiting.len() - 1 {
            let other = self.waiting[place];
            let last_present = self.all[other].waits.last_present();
            let is_passed_over = self.all[number].waits.has_animated_since(last_present);
            let state = &mut self.all[other];
            let is_resting = state.waits.has_ever_rested() || state.waits.sure_rest().is_some();
            let is_silent = present.at.saturating_sub(last_present) > MAX_LIMITER_NS;
            if state.thread == thread && is_silent && (is_resting || is_passed_over) {
                let from = if is_passed_over { last_present } else { began };
                let wait = Wait { times: present.times, ..Wait::between(from, present.at) };
                self.push_wait(other, wait, time_of, out);
            }
        }
    }

    /// For an app that says only after its first frames that it reports its waits.
    pub fn begin_to_see_waits(&mut self, out: &mut Vec<Event>) {
        self.waiting =
            (self.all.len().saturating_sub(MAX_WAITING_STREAMS)..self.all.len()).collect();
        for state in &mut self.all {
            let idle_evidence = IdleEvidence::Observed;
            state.stream = Stream { idle_evidence, ..Stream::clone(&state.stream) }.into();
            out.push(Event::Stream(state.stream.clone()));
        }
    }

    /// Adds a time in which a thread says that it had nothing to draw.
    pub fn declare_idle(
        &mut self,
        thread: u32,
        idle: Range<AppTime>,
        time_of: TimeOf,
        out: &mut Vec<Event>,
    ) {
        if self.waiting.iter().all(|number| self.all[*number].thread != Some(thread)) {
            return self.early_rests.push(thread, idle);
        }
        let wait =
            Wait { wake: Wake::Display, is_declared: true, ..Wait::between(idle.start, idle.end) };
        self.wait(thread, wait, time_of, out);
        self.report_rests(Some(idle.end), time_of, out);
    }

    /// Adds a wait for events of the thread with this id.
    pub fn wait(&mut self, thread: u32, wait: Wait, time_of: TimeOf, out: &mut Vec<Event>) {
        for place in 0..self.waiting.len() {
            let number = self.waiting[place];
            let presenter = self.all[number].thread.unwrap_or(thread);
            if presenter == thread {
                self.push_wait(number, wait, time_of, out);
            } else if let Some(since) = self.parked.get(&presenter) {
                let wait = Wait { from: wait.from.max(*since), times: None, ..wait };
                self.push_wait(number, wait, time_of, out);
            }
        }
    }

    fn push_wait(&mut self, number: usize, wait: Wait, time_of: TimeOf, out: &mut Vec<Event>) {
        let state = &mut self.all[number];
        let Interruption { rest, stall } = state.waits.push(wait);
        out.extend(rest.map(|mut rest| rest_event(&state.stream, &mut rest, time_of)));
        // Each window of a thread sees its stall. And a wait may be among the records that were lost.
        let is_whole = state.losses_at_last_present == self.losses;
        if let Some(work) = stall.filter(|work| is_whole && work.to != self.last_stall_end) {
            self.last_stall_end = work.to;
            let length = time_between(0, work.length_ns).unwrap_or_default();
            out.push(Event::Stall(Stall { at: time_of(work.to), length, cause: work.cause() }));
        }
    }

    /// The threads that have presented, and not since `time`.
    pub fn threads_silent_since(&self, time: AppTime) -> Vec<u32> {
        let mut threads = Vec::<(u32, AppTime)>::new();
        for state in self.waiting.iter().rev().map(|number| &self.all[*number]) {
            let new =
                state.thread.filter(|thread| threads.iter().all(|(known, _)| known != thread));
            threads.extend(new.map(|thread| (thread, state.waits.last_present())));
        }
        threads
            .into_iter()
            .filter(|(_, presented)| *presented < time)
            .map(|(thread, _)| thread)
            .collect()
    }

    pub fn look(&mut self, look: Look, time_of: TimeOf, out: &mut Vec<Event>) {
        if look.is_waiting {
            let wait = Wait { is_sampled: true, ..Wait::between(look.since, look.at) };
            return self.wait(look.thread, wait, time_of, out);
        }
        for number in &self.waiting {
            let state = &mut self.all[*number];
            if state.thread == Some(look.thread) {
                state.waits.note_busy(look.at);
            }
        }
    }

    /// A compositor that was late has answered the last present.
    pub fn note_display_ready(&mut self, at: AppTime) {
        if let Some(number) = self.waiting.last() {
            self.all[*number].waits.note_display_ready(at);
        }
    }

    pub fn park(&mut self, thread: u32, at: AppTime, is_parked: bool) {
        self.parked.remove(&thread);
        if is_parked && self.parked.len() < MAX_WAITING_STREAMS {
            self.parked.insert(thread, at);
        }
    }

    /// Reports the rests of the streams whose last frame is long before `now`, or with no `now` of all.
    pub fn report_rests(&mut self, now: Option<AppTime>, time_of: TimeOf, out: &mut Vec<Event>) {
        // The app's clock seems to go back when its first message says where it starts.
        let reported = self.next_report.saturating_sub(REPORT_INTERVAL_NS);
        if now.is_some_and(|now| (reported..self.next_report).contains(&now)) {
            return;
        }
        self.next_report = now.unwrap_or(0).saturating_add(REPORT_INTERVAL_NS);
        for number in &self.waiting {
            self.all[*number].report_rest(now, time_of, out);
        }
    }

    pub fn close(&mut self, name: &Name, at: AppTime, time_of: TimeOf, out: &mut Vec<Event>) {
        let Some(number) = self.number_of(name) else { return };
        let state = &mut self.all[number];
        state.report_rest(None, time_of, out);
        state.stream =
            Stream { closed_at: Some(time_of(at)), ..Stream::clone(&state.stream) }.into();
        out.push(Event::Stream(state.stream.clone()));
    }
}

impl StreamState {
    fn report_rest(&mut self, now: Option<AppTime>, time_of: TimeOf, out: &mut Vec<Event>) {
        let last_present = self.waits.last_present();
        if now.is_none_or(|now| now.saturating_sub(last_present) > MIN_STORED_GAP_NS / 2) {
            out.extend(self.waits.sure_rest().map(|rest| rest_event(&self.stream, rest, time_of)));
        }
    }
}

/// The two clocks are matched anew as they drift, and a rest is known by its start.
fn rest_event(stream: &Arc<Stream>, rest: &mut Rest, time_of: TimeOf) -> Event {
    let from = *rest.reported_from.get_or_insert_with(|| time_of(rest.from));
    Event::Rest(stream.clone(), from..time_of(rest.to).max(from))
}

/// The time between two totals in which the thread was not blocked.
pub(super) fn busy_ns((before, after): (ThreadTimes, ThreadTimes)) -> AppTime {
    let [before, after] = [before, after].map(|times| {
        let parts = [
            times.running_ns,
            times.gpu_wait_ns,
            times.overlay_ns,
            times.core_wait_ns.unwrap_or(0),
        ];
        parts.into_iter().fold(0, AppTime::saturating_add_unsigned)
    });
    after.saturating_sub(before)
}
