//! Takes samples of one thread, running or blocked, in the way that disturbs it least.

use std::{
    cell::OnceCell,
    io,
    time::{Duration, Instant},
};

use procfs::process::Status;

use super::{
    code::{Code, RawStack},
    perf::{Outcome, PerfSampler},
    snapshot::Snapshot,
    thread::{Blocked, Thread},
};

/// How long to watch a thread that often blocks, to see which kind of wait it makes.
const WAIT_WATCH_TIME: Duration = Duration::from_millis(1);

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

pub struct Look {
    pub stack: RawStack,
    /// The time that it stands for.
    pub weight: Duration,
    /// How long the thread was stopped for it.
    pub held: Option<Duration>,
    /// `None` if it was running.
    pub blocked: Option<Blocked>,
}

/// How often a thread has blocked since the last look.
#[derive(Clone, Copy, PartialEq)]
enum Blocking {
    /// There has been no look.
    Unknown,
    AtMostOnce,
    Seldom,
    /// More than once a millisecond.
    Often,
}

pub struct ThreadSampler {
    pub thread: Thread,
    /// Opened at the first look. `None` where the system does not allow it.
    perf: OnceCell<Option<PerfSampler>>,
    seen: Seen,
}

/// What the looks since the last [`ThreadSampler::restart`] have seen.
#[derive(Default)]
struct Seen {
    /// The time of the looks whose sample has yet to come.
    awaited_weight: Duration,
    has_cut_call: bool,
    /// How often the thread had blocked by the last look, and when that was.
    switches: Option<(u64, Instant)>,
    /// Where it was blocked at the last look, and its frame pointer if it has been stopped there.
    blocked: Option<(Blocked, Option<u64>)>,
    /// The last wait that it was stopped in. On a busy machine, it may not be back in it by the next look.
    stopped_in: Option<Blocked>,
    /// Whether all its waits go on after a stop. `None` before the first.
    are_waits_resumable: Option<bool>,
}

impl ThreadSampler {
    pub fn new(thread: Thread) -> Self {
        Self { thread, perf: OnceCell::new(), seen: Seen::default() }
    }

    /// One that never uses `perf_event_open`.
    pub fn stopping(thread: Thread) -> Self {
        Self { perf: OnceCell::from(None), ..Self::new(thread) }
    }

    /// Forgets what it has seen, and a sample that is on its way.
    pub fn restart(&mut self) {
        self.cancel_sample();
        self.seen = Seen::default();
    }

    /// Forgets what has kept the thread from being stopped. It may have gone on to other work.
    pub fn forget_waits(&mut self) {
        (self.seen.has_cut_call, self.seen.are_waits_resumable) = (false, None);
    }

    fn cancel_sample(&mut self) {
        self.perf.get_mut().into_iter().flatten().for_each(PerfSampler::cancel);
        self.seen.awaited_weight = Duration::ZERO;
    }

    fn perf(&mut self) -> Option<&mut PerfSampler> {
        self.perf.get_or_init(|| PerfSampler::open(self.thread.id).ok());
        self.perf.get_mut()?.as_mut()
    }

    /// Has the kernel begin on a sample of the running thread, so that several threads' can be awaited together.
    pub fn ask(&mut self) {
        _ = self.perf().map(PerfSampler::ask);
    }

    /// A look that stands for `weight`, and waits for the kernel's sample until `deadline`. `None` if it gives no sample.
    pub fn look(
        &mut self,
        weight: Duration,
        deadline: Instant,
        code: &mut Code,
    ) -> Result<Option<Look>, Obstacle> {
        let (status, blocking) = self.status()?;
        let earlier = self.seen.blocked.take();
        if let Some(blocked) = self.thread.blocked()? {
            self.note_wait(&blocked);
            if let Some(look) = self.look_blocked(blocked, earlier, (&status, blocking), code)? {
                self.cancel_sample();
                return Ok(Some(Look { weight, ..look }));
            }
        }
        let was_in_transfer = earlier.is_some_and(|(wait, _)| wait.is_transfer());
        let weight = weight + std::mem::take(&mut self.seen.awaited_weight);
        let snapshot = match self.perf() {
            Some(perf) => match perf.sample(deadline.saturating_duration_since(Instant::now()))? {
                Outcome::Sampled(snapshot) => Some(snapshot),
                Outcome::NotYet => {
                    self.seen.awaited_weight = weight;
                    None
                }
                Outcome::Missed => None,
            },
            None if was_in_transfer => None,
            None => {
                let snapshot = self.stop_if_harmless(&status, blocking)?;
                if blocking == Blocking::Unknown {
                    self.seen.awaited_weight = weight;
                }
                snapshot
            }
        };
        Ok(snapshot.map(|snapshot| Look {
            stack: code.stack_of(&snapshot, &self.thread),
            weight,
            held: snapshot.held,
            blocked: None,
        }))
    }

    fn status(&mut self) -> Result<(Status, Blocking), Obstacle> {
        let status = self.thread.status().or(Err(Obstacle::Gone))?;
        let switches = status.voluntary_ctxt_switches.unwrap_or(0);
        let blocking = match self.seen.switches.replace((switches, Instant::now())) {
            None => Blocking::Unknown,
            Some((before, then)) => match switches.saturating_sub(before) {
                0 | 1 => Blocking::AtMostOnce,
                count if u128::from(count) <= then.elapsed().as_millis() => Blocking::Seldom,
                _ => Blocking::Often,
            },
        };
        Ok((status, blocking))
    }

    fn note_wait(&mut self, wait: &Blocked) {
        let are_others = self.seen.are_waits_resumable.unwrap_or(true);
        self.seen.are_waits_resumable = Some(are_others && self.thread.can_stop_in(wait));
    }

    /// A stop can cut a call short. So a thread that often blocks is stopped only if its waits go on afterwards.
    fn stop_if_harmless(
        &mut self,
        status: &Status,
        blocking: Blocking,
    ) -> Result<Option<Snapshot>, Obstacle> {
        if status.tracerpid != 0 {
            return Err(Obstacle::Traced(status.tracerpid));
        }
        if status.seccomp.is_some_and(|mode| mode != 0) && self.thread.is_locked_down() {
            return Err(Obstacle::LockedDown);
        }
        if self.seen.has_cut_call {
            return Ok(None);
        }
        let start = Instant::now();
        while blocking == Blocking::Often
            && self.seen.are_waits_resumable.is_none()
            && start.elapsed() < WAIT_WATCH_TIME
        {
            self.thread.blocked()?.inspect(|wait| self.note_wait(wait));
        }
        let may_stop = match blocking {
            Blocking::Unknown => false,
            Blocking::AtMostOnce => true,
            Blocking::Seldom => self.seen.are_waits_resumable != Some(false),
            Blocking::Often => self.seen.are_waits_resumable == Some(true),
        };
        let is_harmless = |wait| blocking == Blocking::Often && self.thread.can_stop_in(&wait);
        let may_stop = may_stop && self.thread.blocked()?.is_none_or(is_harmless);
        may_stop.then(|| self.stop_and_copy(status)).transpose()
    }

    /// `None` if the thread woke while it was read.
    fn look_blocked(
        &mut self,
        blocked: Blocked,
        earlier: Option<(Blocked, Option<u64>)>,
        (status, blocking): (&Status, Blocking),
        code: &mut Code,
    ) -> Result<Option<Look>, Obstacle> {
        let earlier = earlier.or(self.seen.stopped_in.map(|wait| (wait, None)));
        let earlier = earlier.filter(|(earlier, _)| blocked.continues(earlier));
        let (named, mut bp) = earlier.unwrap_or((blocked, None));
        // It may have left the call and come back to it from elsewhere.
        bp = bp.filter(|_| blocking == Blocking::AtMostOnce);
        let snapshot = self.thread.copy_blocked(&blocked).with_bp(bp);
        if self.thread.blocked()? != Some(blocked) {
            return Ok(None);
        }
        let (mut stack, mut held) = (code.stack_of(&snapshot, &self.thread), None);
        if stack.needs_bp
            && status.state.starts_with('S')
            && status.tracerpid == 0
            && self.thread.can_stop_in(&named)
            && !self.thread.is_locked_down()
            && self.thread.blocked()? == Some(blocked)
        {
            self.seen.stopped_in = Some(named);
            let stopped = self.stop_and_copy(status)?;
            held = stopped.held;
            if stopped.position.sp == blocked.position.sp {
                bp = stopped.bp;
                stack = code.stack_of(&stopped, &self.thread);
            }
        }
        self.seen.blocked = Some((named, bp));
        Ok(Some(Look { stack, weight: Duration::ZERO, held, blocked: Some(named) }))
    }

    fn stop_and_copy(&mut self, status: &Status) -> Result<Snapshot, Obstacle> {
        let (snapshot, has_cut_call) = self.thread.stop_and_copy(status)?;
        self.seen.has_cut_call |= has_cut_call;
        // The stop counts as a switch.
        self.seen.switches = self.seen.switches.map(|(count, then)| (count + 1, then));
        Ok(snapshot)
    }
}
