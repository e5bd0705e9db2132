//! The looks at one thread while its frame is overdue.

use std::{io, time::Duration};

use frametare_core::StackSample;
use procfs::process::Status;
use rustix::event::{self, PollFd, PollFlags, Timespec};

use crate::{
    link::Clock,
    stacks::{
        names::Job,
        presenting::PresentingThread,
        thread::{Blocked, Snapshot, Thread},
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
    Namespace,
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
    overdue: Option<Overdue>,
}

/// What is known of the frame that is overdue.
#[derive(Default)]
struct Overdue {
    since: Duration,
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
        let thread = Thread::open(&presenting, presenting.thread.ok_or(Obstacle::Namespace)?)?;
        Ok(Self { presenting, thread, code: AddressSpace::default(), overdue: None })
    }

    pub fn id(&self) -> u32 {
        self.thread.id
    }

    pub fn next_look(&self) -> Option<Duration> {
        let overdue = self.overdue.as_ref().filter(|overdue| overdue.looks < MAX_LOOKS)?;
        Some(overdue.last_look + FIRST_INTERVAL.mul_f64(GROWTH.powi(overdue.looks as i32)))
    }

    pub fn became_overdue(&mut self, now: Duration) -> Result<(), Obstacle> {
        let switches = switches(&self.status()?);
        self.overdue = Some(Overdue { since: now, last_look: now, switches, ..Overdue::default() });
        Ok(())
    }

    fn status(&self) -> Result<Status, Obstacle> {
        self.presenting
            .is_connected()
            .then(|| self.thread.status().ok())
            .flatten()
            .ok_or(Obstacle::Gone)
    }

    fn is_still_overdue(&self) -> bool {
        let timer = &mut [PollFd::new(&self.presenting.timer, PollFlags::IN)];
        event::poll(timer, Some(&Timespec::default())) == Ok(1)
    }

    /// `None` if this look gives no sample.
    pub fn look(&mut self, clock: Clock, modules: &mut Modules) -> Result<Option<Job>, Obstacle> {
        let Some(mut overdue) = self.overdue.take().filter(|_| self.is_still_overdue()) else {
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
        self.overdue = Some(overdue);
        Ok(unwound?
            .map(|unwound| Job::Sample(sample.into(), unwound.places, self.code.program.clone())))
    }

    fn sample_into(
        &mut self,
        sample: &mut StackSample,
        overdue: &mut Overdue,
        modules: &mut Modules,
    ) -> Result<Option<Unwound>, Obstacle> {
        let status = self.status()?;
        if status.tracerpid != 0 {
            return Err(Obstacle::Traced(status.tracerpid));
        }
        let new_switches = switches(&status)
            .saturating_sub(std::mem::replace(&mut overdue.switches, switches(&status)));
        let earlier = overdue.blocked.take();
        let Some(blocked) = self.thread.blocked()? else {
            // A stop can cut a large write short, so a thread that keeps blocking is left to run.
            if new_switches > 1 || earlier.is_some_and(|(wait, _)| wait.is_transfer()) {
                return Ok(None);
            }
            let snapshot = self.stop_and_copy(&status, sample, overdue)?;
            return Ok(Some(self.unwind(&snapshot, sample, overdue, modules)));
        };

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
            && self.thread.can_stop_in(&named)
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

    fn stop_and_copy(
        &self,
        status: &Status,
        sample: &mut StackSample,
        overdue: &mut Overdue,
    ) -> Result<Snapshot, Obstacle> {
        let snapshot = self.thread.stop_and_copy(status)?;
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
        if !std::mem::replace(&mut overdue.has_fresh_code, true) {
            self.code.refresh(&self.thread);
        }
        sample.is_in_graphics_call = snapshot.is_in_graphics_call;
        self.code.unwind(snapshot, &self.thread, modules)
    }
}

fn switches(status: &Status) -> u64 {
    status.voluntary_ctxt_switches.unwrap_or(0)
}
