//! The sampler's loop. It sleeps until a frame is overdue, or until a profile has samples to take.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    io,
    os::fd::{AsFd, OwnedFd},
    rc::Rc,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
        mpsc::Sender,
    },
};

use frametare_core::MAX_STACK_SAMPLES;
use rustix::{
    buffer::spare_capacity,
    event::{self, EventfdFlags, epoll},
};

use self::overdue::WatchedThread;
use super::{
    code::Code,
    names::Job,
    presenting::{Alarm, PresentingThread},
    profiler::Profiler,
    sampler::Obstacle,
    thread::Thread,
    unwind::Modules,
};
use crate::{link::Hub, lock::lock};

mod others;
mod overdue;

/// The key of the events that only wake the loop. Those of timers are their threads' ids.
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
    fn listen_to(&self, source: impl AsFd, key: u64) -> io::Result<()> {
        Ok(epoll::add(
            &self.epoll,
            source,
            epoll::EventData::new_u64(key),
            epoll::EventFlags::IN | epoll::EventFlags::ET,
        )?)
    }
}

pub fn run(control: &Control, jobs: &Sender<Job>, hub: &Hub, profiles: bool) {
    let clock = hub.clock();
    let mut state = State {
        control,
        jobs,
        hub,
        profiles,
        threads: HashMap::new(),
        processes: HashMap::new(),
        modules: Rc::default(),
        warned_pids: HashSet::new(),
        sample_count: 0,
    };
    let mut events = Vec::with_capacity(64);
    while !control.is_stopping.load(SeqCst) {
        let looks = state
            .threads
            .values()
            .filter(|_| state.has_room())
            .map(|thread| thread.next_wake(clock));
        let profilers =
            state.processes.values().map(|process| Some(process.profiler.as_ref()?.next_wake()));
        let timeout = looks.chain(profilers).flatten().min();
        let timeout = timeout.and_then(|at| at.saturating_sub(clock.now()).try_into().ok());
        _ = epoll::wait(&control.epoll, spare_capacity(&mut events), timeout.as_ref());
        for event in events.drain(..) {
            let overdue =
                u32::try_from(event.data.u64()).ok().and_then(|id| state.threads.get_mut(&id));
            overdue.into_iter().for_each(|thread| thread.became_overdue(clock));
        }
        // First, since a script's part of a sample must be read before the script moves on.
        state.take_profiles();
        state.add_new_threads();
        Vec::from_iter(state.threads.keys().copied()).into_iter().for_each(|id| state.look(id));
    }
    Vec::from_iter(state.threads.keys().copied()).into_iter().for_each(|id| state.remove(id));
}

struct State<'a> {
    control: &'a Control,
    jobs: &'a Sender<Job>,
    hub: &'a Hub,
    profiles: bool,
    threads: HashMap<u32, WatchedThread>,
    /// Those of the threads.
    processes: HashMap<u32, Process>,
    modules: Rc<RefCell<Modules>>,
    warned_pids: HashSet<u32>,
    /// Of overdue frames.
    sample_count: usize,
}

struct Process {
    code: Code,
    profiler: Option<Profiler>,
}

impl State<'_> {
    fn has_room(&self) -> bool {
        self.sample_count < MAX_STACK_SAMPLES
    }

    fn add_new_threads(&mut self) {
        let added = std::mem::take(&mut *lock(&self.control.new_threads));
        for presenting in added {
            let (pid, clock) = (presenting.pid, self.hub.clock());
            // After an `exec`, nothing that is known of the process holds.
            let gone =
                self.threads.values().filter(|known| !known.presenting.alarm.is_connected(clock));
            Vec::from_iter(gone.map(WatchedThread::id)).into_iter().for_each(|id| self.remove(id));
            // An app's own link and the hooks may both send one thread. The hooks know more about it.
            let known = self.threads.get(&presenting.id).map(|watched| &watched.presenting.alarm);
            let is_in_ring = |alarm: &Alarm| alarm.due(clock).is_some();
            if known.is_some_and(is_in_ring) && !is_in_ring(&presenting.alarm) {
                continue;
            }
            match WatchedThread::new(presenting) {
                Ok(watched) => {
                    self.forget_timer(watched.id());
                    if let Alarm::Timer { timer, .. } = &watched.presenting.alarm {
                        _ = self.control.listen_to(timer, watched.id().into());
                    }
                    if !self.processes.contains_key(&pid) {
                        self.add_process(&watched.sampler.thread);
                    }
                    self.threads.insert(watched.id(), watched);
                }
                Err(obstacle) => self.report(pid, &obstacle),
            }
        }
    }

    fn add_process(&mut self, thread: &Thread) {
        let (code, failure) = Code::open(thread, self.modules.clone());
        if let Some(reason) = failure {
            self.hub.warn(format!(
                "the Python functions of process {} cannot be named: {reason}",
                thread.pid()
            ));
        }
        let mut profiler = self.profiles.then(|| Profiler::start(thread, &code, self.hub.clock()));
        profiler.iter_mut().for_each(|profiler| listen_to_buffers(self.control, profiler));
        self.processes.insert(thread.pid(), Process { code, profiler });
    }

    fn take_profiles(&mut self) {
        let mut obstacles = Vec::new();
        for (pid, Process { code, profiler }) in &mut self.processes {
            let Some(profiler) = profiler else { continue };
            obstacles.extend(profiler.take(code, self.jobs).err().map(|obstacle| (*pid, obstacle)));
            listen_to_buffers(self.control, profiler);
        }
        obstacles.iter().for_each(|(pid, obstacle)| self.report(*pid, obstacle));
    }

    fn look(&mut self, id: u32) {
        let (room, clock) = (MAX_STACK_SAMPLES - self.sample_count, self.hub.clock());
        let Some(thread) = self.threads.get_mut(&id) else { return };
        let pid = thread.presenting.pid;
        let looked = match self.processes.get_mut(&pid).filter(|_| room > 0) {
            Some(process) => thread.look(clock, &mut process.code),
            None if thread.presenting.alarm.is_connected(clock) => return,
            None => Err(Obstacle::Gone),
        };
        match looked {
            Ok(samples) if samples.is_empty() => {}
            Ok(mut samples) => {
                samples.truncate(room);
                self.sample_count += samples.len();
                _ = self.jobs.send(Job::Overdue(samples));
                if !self.has_room() {
                    self.hub.warn(format!(
                        "later hitches have no stacks: a recording holds {MAX_STACK_SAMPLES} samples at most"
                    ));
                }
            }
            // A process goes on being profiled when the thread that first presented has ended.
            Err(Obstacle::Gone) if self.profiles && thread.presenting.alarm.is_connected(clock) => {
            }
            Err(Obstacle::Gone) => self.remove(id),
            Err(obstacle) => self.report(pid, &obstacle),
        }
    }

    /// The app has the timer open too, so closing it would not do.
    fn forget_timer(&self, id: u32) {
        if let Some(Alarm::Timer { timer, .. }) =
            self.threads.get(&id).map(|watched| &watched.presenting.alarm)
        {
            _ = epoll::delete(&self.control.epoll, timer);
        }
    }

    fn remove(&mut self, id: u32) {
        self.forget_timer(id);
        let Some(pid) = self.threads.remove(&id).map(|watched| watched.presenting.pid) else {
            return;
        };
        if self.threads.values().all(|other| other.presenting.pid != pid)
            && let Some(Process { mut code, profiler: Some(profiler) }) =
                self.processes.remove(&pid)
        {
            profiler
                .finish(&mut code, self.jobs)
                .into_iter()
                .for_each(|warning| self.hub.warn(warning));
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

fn listen_to_buffers(control: &Control, profiler: &mut Profiler) {
    for buffer in profiler.new_buffers() {
        _ = control.listen_to(buffer, WAKE);
    }
}
