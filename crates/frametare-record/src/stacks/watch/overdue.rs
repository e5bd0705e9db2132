//! The looks that are taken while one thread's frame is overdue.

use std::time::{Duration, Instant};

use frametare_core::StackSample;

use super::others::{OtherThreads, SAMPLE_TIMEOUT, with_look};
use crate::{
    link::Clock,
    stacks::{
        code::{Code, RawStack},
        presenting::PresentingThread,
        sampler::{Obstacle, ThreadSampler},
        thread::Thread,
    },
};

/// The time between looks starts here and grows, so that an idle app costs little. The last look is after 33 s.
const FIRST_INTERVAL: Duration = Duration::from_millis(1);
const GROWTH: f64 = 1.14;
const MAX_LOOKS: u32 = 64;
/// Finding the running threads reads a file for each thread. A frame that is overdue for less is no hitch.
const MIN_TIME_FOR_OTHERS: Duration = Duration::from_millis(3);
/// A presenting thread that runs is seldom waiting for others, so they are sampled at only one look in this many.
const LOOKS_PER_OTHERS_IF_RUNNING: u32 = 4;
/// The looks after the frame are spread over a few frames, and do not keep step with them.
const INTERVALS_AFTERWARDS: [Duration; 4] = [ms(3), ms(7), ms(11), ms(13)];

const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub struct WatchedThread {
    pub presenting: PresentingThread,
    pub sampler: ThreadSampler,
    overdue: Option<Overdue>,
    afterwards: Option<Afterwards>,
}

/// What is known of the frame that is overdue.
#[derive(Default)]
struct Overdue {
    since: Duration,
    /// Its deadline in the ring.
    due: Option<Duration>,
    thread_name: Option<String>,
    last_look: Duration,
    looks: u32,
    others: OtherThreads,
    last_look_at_others: Duration,
}

/// The other threads of a frame that has been presented.
struct Afterwards {
    overdue_since: Duration,
    others: OtherThreads,
    last_look: Duration,
    looks: usize,
}

impl Afterwards {
    fn next_look(&self) -> Option<Duration> {
        let interval = INTERVALS_AFTERWARDS.get(self.looks).filter(|_| !self.others.is_empty())?;
        Some(self.last_look + *interval)
    }
}

impl Overdue {
    fn next_look(&self) -> Option<Duration> {
        (self.looks < MAX_LOOKS)
            .then(|| self.last_look + FIRST_INTERVAL.mul_f64(GROWTH.powi(self.looks as i32)))
    }
}

impl WatchedThread {
    pub fn new(presenting: PresentingThread) -> Result<Self, Obstacle> {
        let sampler = ThreadSampler::new(Thread::open(presenting.pid, presenting.id)?);
        Ok(Self { presenting, sampler, overdue: None, afterwards: None })
    }

    pub fn id(&self) -> u32 {
        self.presenting.id
    }

    /// The next look, or the deadline of the frame that is under way.
    pub fn next_wake(&self, clock: Clock) -> Option<Duration> {
        let looks = [
            self.overdue.as_ref().and_then(Overdue::next_look),
            self.afterwards.as_ref().and_then(Afterwards::next_look),
            self.new_deadline(clock),
        ];
        looks.into_iter().flatten().min()
    }

    fn new_deadline(&self, clock: Clock) -> Option<Duration> {
        let known = self.overdue.as_ref().and_then(|overdue| overdue.due);
        self.presenting.alarm.due(clock).filter(|due| Some(*due) != known)
    }

    pub fn became_overdue(&mut self, clock: Clock) {
        let (now, due) = (clock.now(), self.presenting.alarm.due(clock));
        self.end_overdue(now);
        // The frame may have been presented since its deadline was seen.
        if due.is_none_or(|due| due <= now) {
            self.overdue = Some(Overdue {
                since: now,
                due,
                last_look: now,
                last_look_at_others: now,
                ..Overdue::default()
            });
        }
    }

    fn end_overdue(&mut self, now: Duration) {
        self.sampler.restart();
        let ended = self.overdue.take().filter(|overdue| !overdue.others.is_empty());
        if let Some(Overdue { since, mut others, .. }) = ended {
            others.restart();
            self.afterwards =
                Some(Afterwards { overdue_since: since, others, last_look: now, looks: 0 });
        }
    }

    /// Takes the looks that are due.
    pub fn look(
        &mut self,
        clock: Clock,
        code: &mut Code,
    ) -> Result<Vec<(StackSample, RawStack)>, Obstacle> {
        if !self.presenting.alarm.is_connected(clock) {
            return Err(Obstacle::Gone);
        }
        if self.new_deadline(clock).is_some_and(|due| due <= clock.now()) {
            self.became_overdue(clock);
        }
        let mut samples = self.look_afterwards(clock.now(), code);
        let is_due =
            |overdue: &mut Overdue| overdue.next_look().is_some_and(|at| at <= clock.now());
        let Some(mut overdue) = self.overdue.take_if(is_due) else { return Ok(samples) };
        let is_overdue = |watched: &Self, due| watched.presenting.alarm.is_overdue(due, clock);
        let due = overdue.due;
        let taken =
            is_overdue(self, due).then(|| self.look_while_overdue(&mut overdue, clock.now(), code));
        self.overdue = Some(overdue);
        // A sample from after the present is of the next frame.
        match taken.transpose()?.filter(|_| is_overdue(self, due)) {
            Some(taken) => samples.extend(taken),
            None => self.end_overdue(clock.now()),
        }
        Ok(samples)
    }

    fn look_while_overdue(
        &mut self,
        overdue: &mut Overdue,
        at: Duration,
        code: &mut Code,
    ) -> Result<Vec<(StackSample, RawStack)>, Obstacle> {
        let weight = at.saturating_sub(std::mem::replace(&mut overdue.last_look, at));
        overdue.looks += 1;
        let look = self.sampler.look(weight, Instant::now() + SAMPLE_TIMEOUT, code)?;
        let is_in_graphics_call = self.presenting.alarm.is_in_graphics_call();
        let (thread, wait) = (&self.sampler.thread, look.as_ref().and_then(|look| look.blocked));
        let template = self.template(at, overdue.since);

        let mut samples = Vec::new();
        let is_turn = wait.is_some() || overdue.looks.is_multiple_of(LOOKS_PER_OTHERS_IF_RUNNING);
        if is_turn && at >= overdue.since + MIN_TIME_FOR_OTHERS {
            let weight = at.saturating_sub(std::mem::replace(&mut overdue.last_look_at_others, at));
            let holder = wait.and_then(|wait| thread.lock_holder(&wait));
            samples = overdue.others.look(
                thread,
                holder,
                &StackSample { weight, ..template.clone() },
                code,
            );
        }
        let running = samples.iter().filter(|(other, _)| other.call.is_none() && wait.is_some());
        let busy_thread = running.filter_map(|(other, _)| other.thread_name.clone()).min();
        if overdue.thread_name.is_none() {
            overdue.thread_name = thread.name();
        }
        let thread_name = overdue.thread_name.clone();
        let own = StackSample { thread_name, is_in_graphics_call, busy_thread, ..template };
        samples.extend(look.map(|look| with_look(&own, look)));
        Ok(samples)
    }

    fn look_afterwards(&mut self, at: Duration, code: &mut Code) -> Vec<(StackSample, RawStack)> {
        let is_due = |after: &mut Afterwards| after.next_look().is_none_or(|due| due <= at);
        let after = self.afterwards.take_if(is_due).filter(|after| after.next_look().is_some());
        let Some(mut after) = after else { return Vec::new() };
        let weight = at.saturating_sub(std::mem::replace(&mut after.last_look, at));
        let template = StackSample { weight, ..self.template(at, after.overdue_since) };
        let samples = after.others.look_afterwards(&template, code);
        after.looks += 1;
        self.afterwards = Some(after).filter(|after| after.next_look().is_some());
        samples
    }

    fn template(&self, at: Duration, overdue_since: Duration) -> StackSample {
        StackSample {
            at,
            overdue_since,
            pid: self.presenting.pid,
            thread: self.id(),
            ..StackSample::default()
        }
    }
}
