//! The looks at one thread while its frame is overdue.

use std::{cell::OnceCell, io, time::Duration};

use frametare_core::StackSample;
use procfs::process::Status;

use crate::{
    link::Clock,
    stacks::{
        names::Job,
        perf::{Outcome, PerfSampler},
        presenting::PresentingThread,
        snapshot::Snapshot,
        thread::{Blocked, Thread},
        unwind::{AddressSpace, Modules, Unwound},
    },
};

/// The time between looks starts here and grows, so that an idle app costs little. The last look is after 33 s.
const FIRST_INTERVAL: Duration = Duration::from_millis(1);
const GROWTH: f64 = 1.14;
const MAX_LOOKS: u32 = 64;
/// Looking for a busy thread reads a file for each thread, so it is not done at every look.
const LOOKS_PER_BUSY_THREAD: u32 = 4;

/// Why a thread gives no sample.
pub enum Obstacle {
    Gone,
    Refused,
    /// Another process, with this id, is tracing it.
    Traced(i32),
    LockedDown,
}

impl From<io::Error> for Obstacle {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::PermissionDenied { Self::Refused } else { Self::Gone }
    }
}

pub struct WatchedThread {
    pub presenting: PresentingThread,
    thread: Thread,
    code: AddressSpace,
    /// Opened at the first look. `None` where the system does not allow it.
    perf: OnceCell<Option<PerfSampler>>,
    overdue: Option<Overdue>,
}

/// What is known of the frame that is overdue.
#[derive(Default)]
struct Overdue {
    since: Duration,
    /// Its deadline in the ring.
    due: Option<Duration>,
    /// The time of the looks whose sample has yet to come.
    awaited_weight: Duration,
    has_cut_call: bool,
    last_look: Duration,
    looks: u32,
    has_fresh_code: bool,
    /// How often the thread had blocked by the last look.
    switches: u64,
    /// Where it was blocked at the last look, and its frame pointer if it has been stopped there.
    blocked: Option<(Blocked, Option<u64>)>,
    /// The last wait that it was stopped in. On a busy machine, it may not be back in it by the next look.
    stopped_in: Option<Blocked>,
    blocked_looks: u32,
    busy_thread: Option<String>,
}

impl WatchedThread {
    pub fn new(presenting: PresentingThread) -> Result<Self, Obstacle> {
        let thread = Thread::open(presenting.pid, presenting.id)?;
        Ok(Self {
            presenting,
            thread,
            code: AddressSpace::default(),
            perf: OnceCell::new(),
            overdue: None,
        })
    }

    pub fn id(&self) -> u32 {
        self.thread.id
    }

    pub fn next_look(&self) -> Option<Duration> {
        let overdue = self.overdue.as_ref().filter(|overdue| overdue.looks < MAX_LOOKS)?;
        Some(overdue.last_look + FIRST_INTERVAL.mul_f64(GROWTH.powi(overdue.looks as i32)))
    }

    /// The next look, or the deadline of the frame that is under way.
    pub fn next_wake(&self, clock: Clock) -> Option<Duration> {
        self.next_look().into_iter().chain(self.new_deadline(clock)).min()
    }

    fn new_deadline(&self, clock: Clock) -> Option<Duration> {
        let known = self.overdue.as_ref().and_then(|overdue| overdue.due);
        self.presenting.alarm.due(clock).filter(|due| Some(*due) != known)
    }

    pub fn check_deadline(&mut self, clock: Clock) -> Result<(), Obstacle> {
        if !self.presenting.alarm.is_connected(clock) {
            return Err(Obstacle::Gone);
        }
        match self.new_deadline(clock) {
            Some(due) if due <= clock.now() => self.became_overdue(clock),
            _ => Ok(()),
        }
    }

    pub fn became_overdue(&mut self, clock: Clock) -> Result<(), Obstacle> {
        self.cancel_sample();
        let (now, due) = (clock.now(), self.presenting.alarm.due(clock));
        // The frame may have been presented since its deadline was seen.
        if due.is_none_or(|due| due <= now) {
            let switches = switches(&self.status()?);
            self.overdue =
                Some(Overdue { since: now, due, last_look: now, switches, ..Overdue::default() });
        }
        Ok(())
    }

    fn status(&self) -> Result<Status, Obstacle> {
        self.thread.status().or(Err(Obstacle::Gone))
    }

    fn cancel_sample(&mut self) {
        self.perf.get_mut().into_iter().flatten().for_each(PerfSampler::cancel);
    }

    /// `None` if this look gives no sample.
    pub fn look(&mut self, clock: Clock, modules: &mut Modules) -> Result<Option<Job>, Obstacle> {
        let alarm = &self.presenting.alarm;
        let Some(mut overdue) =
            self.overdue.take().filter(|overdue| alarm.is_overdue(overdue.due, clock))
        else {
            self.cancel_sample();
            return Ok(None);
        };
        let at = clock.now();
        let mut sample = StackSample {
            at,
            weight: at.saturating_sub(std::mem::replace(&mut overdue.last_look, at)),
            overdue_since: overdue.since,
            pid: self.presenting.pid,
            thread: self.id(),
            ..StackSample::default()
        };
        overdue.looks += 1;
        let unwound = self.sample_into(&mut sample, &mut overdue, modules);
        // A sample from after the present is of the next frame.
        let is_in_time = self.presenting.alarm.is_overdue(overdue.due, clock);
        self.overdue = Some(overdue);
        Ok(unwound?
            .filter(|_| is_in_time)
            .map(|unwound| Job::Sample(sample.into(), unwound.places, self.code.program.clone())))
    }

    fn sample_into(
        &mut self,
        sample: &mut StackSample,
        overdue: &mut Overdue,
        modules: &mut Modules,
    ) -> Result<Option<Unwound>, Obstacle> {
        let status = self.status()?;
        let new_switches = switches(&status)
            .saturating_sub(std::mem::replace(&mut overdue.switches, switches(&status)));
        let earlier = overdue.blocked.take();
        let Some(blocked) = self.thread.blocked()? else {
            // A stop can cut a call short, so a thread that is likely to be in one is left to run.
            let may_stop = new_switches <= 1
                && !overdue.has_cut_call
                && earlier.is_none_or(|(wait, _)| !wait.is_transfer());
            let snapshot = self.copy_running(&status, may_stop, sample, overdue)?;
            return Ok(snapshot.map(|snapshot| self.unwind(&snapshot, sample, overdue, modules)));
        };
        self.cancel_sample();
        overdue.awaited_weight = Duration::ZERO;

        let earlier = earlier.or(overdue.stopped_in.map(|wait| (wait, None)));
        let earlier = earlier.filter(|(earlier, _)| blocked.continues(earlier));
        let (named, mut bp) = earlier.unwrap_or((blocked, None));
        // It may have left the call and come back to it from elsewhere.
        bp = bp.filter(|_| new_switches <= 1);
        let mut snapshot = self.thread.copy_blocked(&blocked);
        if self.thread.blocked()? != Some(blocked) {
            return Ok(None);
        }
        snapshot.bp = bp;
        let mut unwound = self.unwind(&snapshot, sample, overdue, modules);
        if unwound.needs_bp
            && status.state.starts_with('S')
            && status.tracerpid == 0
            && self.thread.can_stop_in(&named)
            && !self.thread.is_locked_down()
            && self.thread.blocked()? == Some(blocked)
        {
            overdue.stopped_in = Some(named);
            let stopped = self.stop_and_copy(&status, sample, overdue)?;
            if stopped.position.sp == blocked.position.sp {
                bp = stopped.bp;
                unwound = self.unwind(&stopped, sample, overdue, modules);
            }
        }
        overdue.blocked = Some((named, bp));
        if overdue.blocked_looks.is_multiple_of(LOOKS_PER_BUSY_THREAD) {
            overdue.busy_thread = self.thread.busy_thread(overdue.busy_thread.as_deref());
        }
        overdue.blocked_looks += 1;
        sample.call = Some(named.name().into());
        sample.busy_thread = overdue.busy_thread.clone();
        Ok(Some(unwound))
    }

    fn copy_running(
        &mut self,
        status: &Status,
        may_stop: bool,
        sample: &mut StackSample,
        overdue: &mut Overdue,
    ) -> Result<Option<Snapshot>, Obstacle> {
        self.perf.get_or_init(|| PerfSampler::open(self.thread.id).ok());
        let Some(Some(perf)) = self.perf.get_mut() else {
            if status.tracerpid != 0 {
                return Err(Obstacle::Traced(status.tracerpid));
            }
            if status.seccomp.is_some_and(|mode| mode != 0) && self.thread.is_locked_down() {
                return Err(Obstacle::LockedDown);
            }
            return may_stop.then(|| self.stop_and_copy(status, sample, overdue)).transpose();
        };
        sample.weight += std::mem::take(&mut overdue.awaited_weight);
        match perf.sample()? {
            Outcome::Sampled(snapshot) => return Ok(Some(snapshot)),
            Outcome::NotYet => overdue.awaited_weight = sample.weight,
            Outcome::Missed => {}
        }
        Ok(None)
    }

    fn stop_and_copy(
        &self,
        status: &Status,
        sample: &mut StackSample,
        overdue: &mut Overdue,
    ) -> Result<Snapshot, Obstacle> {
        let (snapshot, has_cut_call) = self.thread.stop_and_copy(status)?;
        overdue.has_cut_call |= has_cut_call;
        sample.held = snapshot.held;
        // The stop counts as a switch.
        overdue.switches += 1;
        Ok(snapshot)
    }

    fn unwind(
        &mut self,
        snapshot: &Snapshot,
        sample: &mut StackSample,
        overdue: &mut Overdue,
        modules: &mut Modules,
    ) -> Unwound {
        sample.is_in_graphics_call = self.presenting.alarm.is_in_graphics_call();
        if !std::mem::replace(&mut overdue.has_fresh_code, true) {
            self.code.refresh(&self.thread);
        }
        self.code.unwind(snapshot, &self.thread, modules)
    }
}

fn switches(status: &Status) -> u64 {
    status.voluntary_ctxt_switches.unwrap_or(0)
}
