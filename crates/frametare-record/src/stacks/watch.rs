//! Sleeps until a frame is overdue, and then samples its thread until the frame is presented.

use std::{
    collections::{HashMap, HashSet},
    io,
    os::fd::OwnedFd,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
        mpsc::Sender,
    },
    time::Duration,
};

use frametare_core::MAX_STACK_SAMPLES;
use rustix::{
    buffer::spare_capacity,
    event::{self, EventfdFlags, epoll},
};

use self::overdue::{Obstacle, WatchedThread};
use super::{
    names::Job,
    presenting::{Alarm, PresentingThread},
    unwind::Modules,
};
use crate::{link::Hub, lock::lock};

mod overdue;

/// The key of the event that wakes the loop. Those of timers are their threads' ids.
const WAKE: u64 = u64::MAX;

/// How other threads reach the loop.
pub struct Control {
    epoll: OwnedFd,
    wake: OwnedFd,
    new_threads: Mutex<Vec<PresentingThread>>,
    is_stopping: AtomicBool,
}

impl Control {
    pub fn new() -> io::Result<Self> {
        let (epoll, wake) = (
            epoll::create(epoll::CreateFlags::CLOEXEC)?,
            event::eventfd(0, EventfdFlags::CLOEXEC)?,
        );
        let control =
            Self { epoll, wake, new_threads: Mutex::default(), is_stopping: false.into() };
        control.listen_to(&control.wake, WAKE)?;
        Ok(control)
    }

    /// With no threads, it has the loop look at the rings' deadlines again.
    pub fn add(&self, threads: impl IntoIterator<Item = PresentingThread>) {
        if !self.is_stopping.load(SeqCst) {
            lock(&self.new_threads).extend(threads);
            self.wake();
        }
    }

    pub fn stop(&self) {
        self.is_stopping.store(true, SeqCst);
        self.wake();
    }

    fn wake(&self) {
        _ = rustix::io::write(&self.wake, &1_u64.to_ne_bytes());
    }

    /// There is one event each time that it becomes readable.
    fn listen_to(&self, source: &OwnedFd, key: u64) -> io::Result<()> {
        Ok(epoll::add(
            &self.epoll,
            source,
            epoll::EventData::new_u64(key),
            epoll::EventFlags::IN | epoll::EventFlags::ET,
        )?)
    }
}

pub fn run(control: &Control, jobs: &Sender<Job>, hub: &Hub) {
    let clock = hub.clock();
    let mut state = State { control, threads: HashMap::new(), warned_pids: HashSet::new(), hub };
    let mut modules = Modules::default();
    let mut sample_count = 0;
    let mut events = Vec::with_capacity(64);
    while !control.is_stopping.load(SeqCst) {
        let next_look = state.threads.values().filter_map(|thread| thread.next_wake(clock)).min();
        let timeout =
            next_look.and_then(|at: Duration| at.saturating_sub(clock.now()).try_into().ok());
        _ = epoll::wait(&control.epoll, spare_capacity(&mut events), timeout.as_ref());
        for event in events.drain(..) {
            match u32::try_from(event.data.u64()) {
                Ok(id) => state.update(id, |thread| thread.became_overdue(clock)),
                Err(_) => state.add_new_threads(),
            }
        }
        for id in Vec::from_iter(state.threads.keys().copied()) {
            state.update(id, |thread| thread.check_deadline(clock));
        }
        let is_due =
            |thread: &WatchedThread| thread.next_look().is_some_and(|at| at <= clock.now());
        for id in Vec::from_iter(
            state.threads.iter().filter(|(_, thread)| is_due(thread)).map(|(id, _)| *id),
        ) {
            state.update(id, |thread| {
                let Some(job) = thread.look(clock, &mut modules)? else { return Ok(()) };
                sample_count += 1;
                _ = jobs.send(job);
                Ok(())
            });
            if sample_count == MAX_STACK_SAMPLES {
                return hub.warn(format!(
                    "later hitches have no stacks: a recording holds {MAX_STACK_SAMPLES} samples at most"
                ));
            }
        }
    }
}

struct State<'a> {
    control: &'a Control,
    threads: HashMap<u32, WatchedThread>,
    warned_pids: HashSet<u32>,
    hub: &'a Hub,
}

impl State<'_> {
    fn add_new_threads(&mut self) {
        let added = std::mem::take(&mut *lock(&self.control.new_threads));
        for presenting in added {
            let pid = presenting.pid;
            // An app's own link and the hooks may both send one thread. The hooks know more about it.
            let known = self.threads.get(&presenting.id).map(|watched| &watched.presenting.alarm);
            let is_in_ring = |alarm: &Alarm| alarm.due(self.hub.clock()).is_some();
            if known.is_some_and(is_in_ring) && !is_in_ring(&presenting.alarm) {
                continue;
            }
            match WatchedThread::new(presenting) {
                Ok(watched) => {
                    self.remove(watched.id());
                    if let Alarm::Timer { timer, .. } = &watched.presenting.alarm {
                        _ = self.control.listen_to(timer, watched.id().into());
                    }
                    self.threads.insert(watched.id(), watched);
                }
                Err(obstacle) => self.report(pid, &obstacle),
            }
        }
    }

    fn update(&mut self, id: u32, change: impl FnOnce(&mut WatchedThread) -> Result<(), Obstacle>) {
        let Some(thread) = self.threads.get_mut(&id) else { return };
        let pid = thread.presenting.pid;
        match change(thread) {
            Ok(()) => {}
            Err(Obstacle::Gone) => self.remove(id),
            Err(obstacle) => self.report(pid, &obstacle),
        }
    }

    fn remove(&mut self, id: u32) {
        // The app has the timer open too, so closing it would not do.
        if let Some(Alarm::Timer { timer, .. }) =
            self.threads.remove(&id).map(|watched| watched.presenting.alarm)
        {
            _ = epoll::delete(&self.control.epoll, &timer);
        }
    }

    fn report(&mut self, pid: u32, obstacle: &Obstacle) {
        let reason = match obstacle {
            Obstacle::Gone => return,
            Obstacle::Traced(tracer) => format!("a debugger or tracer (pid {tracer}) is attached to it. Detach that, and record again"),
            Obstacle::LockedDown => "it has a seccomp filter, so it is not stopped while it runs. Set kernel.perf_event_paranoid to 2".into(),
            Obstacle::Refused => "the system refuses to trace it. Launch it with `record` as its own user, and see that \
                /proc/sys/kernel/yama/ptrace_scope is 0 or 1; a container needs --cap-add SYS_PTRACE".into(),
        };
        if self.warned_pids.insert(pid) {
            self.hub.warn(format!("process {pid} gives no stacks: {reason}"));
        }
    }
}
