//! Works out how each process ended that has a ring or a socket.
//!
//! The system's word counts first, and then the process's own. With neither, the end is unknown.

use std::{
    collections::{HashMap, VecDeque},
    process::ExitStatus,
    sync::Mutex,
    time::Duration,
};

use frametare_core::{Event, Exit, ProcessEnd};

use super::{
    clock::Clock,
    process::{Process, State, exit_of},
};
use crate::{lock::lock, source::Sink};

/// How long to wait for the status of a child of ours that is gone. Another thread reaps it.
const REAPING_LAG: Duration = Duration::from_millis(50);
const MAX_REAPED: usize = 1024;

pub(crate) struct Ends {
    clock: Clock,
    sink: Sink,
    processes: Mutex<Processes>,
}

#[derive(Default)]
struct Processes {
    watched: HashMap<u32, Watched>,
    /// The statuses of our own last children.
    reaped: VecDeque<(u32, ExitStatus)>,
    /// The last `exec`, which each ring of its process reports.
    last_exec: Option<ProcessEnd>,
    /// The last crash of a process that had made a context and sent nothing.
    early_crash: Option<ProcessEnd>,
}

struct Watched {
    process: Process,
    /// How many rings and sockets it has open.
    channels: usize,
    /// Whether it has sent a record. One that only made a context may be a probe that an app expects to fail.
    has_sent: bool,
    has_drawn: bool,
    has_replaced_itself: bool,
    /// How it said that it would end.
    said: Option<Exit>,
    alive_at: Duration,
    found_gone_at: Option<Duration>,
}

/// What a ring or a socket has shown of its process.
#[derive(Clone, Copy)]
pub(super) struct Activity {
    pub alive_at: Duration,
    pub has_sent: bool,
    pub has_drawn: bool,
}

impl Ends {
    pub(super) fn new(clock: Clock, sink: Sink) -> Self {
        Self { clock, sink, processes: Mutex::default() }
    }

    /// With `is_there` false, the id is not one of ours and must not be looked up.
    pub(super) fn open(&self, pid: u32, is_there: bool) {
        let mut processes = lock(&self.processes);
        let watched = processes.watched.entry(pid).or_insert_with(|| Watched {
            process: Process::open(if is_there { pid } else { u32::MAX }),
            channels: 0,
            has_sent: false,
            has_drawn: false,
            has_replaced_itself: false,
            said: None,
            alive_at: Duration::ZERO,
            found_gone_at: None,
        });
        watched.channels += 1;
        watched.has_replaced_itself = false;
    }

    pub(super) fn note(&self, pid: u32, activity: Activity) {
        if let Some(watched) = lock(&self.processes).watched.get_mut(&pid) {
            watched.alive_at = watched.alive_at.max(activity.alive_at);
            watched.has_sent |= activity.has_sent;
            watched.has_drawn |= activity.has_drawn;
        }
    }

    pub(super) fn has_ended(&self, pid: u32) -> bool {
        let mut processes = lock(&self.processes);
        processes.watched.get_mut(&pid).is_none_or(|watched| watched.has_ended(self.clock.now()))
    }

    /// One of the process's channels has closed. `said` is how it said that it would end.
    pub(super) fn close(&self, pid: u32, said: Option<Exit>) {
        let mut processes = lock(&self.processes);
        let Processes { watched: all, last_exec, .. } = &mut *processes;
        let Some(watched) = all.get_mut(&pid) else { return };
        watched.channels -= 1;
        if said != Some(Exit::Exec) {
            // A socket that an `exec` closes says nothing.
            watched.said = said.or(watched.said);
            return;
        }
        let exec = ProcessEnd { at: watched.alive_at, pid, exit: Exit::Exec };
        let is_known = last_exec.is_some_and(|last| {
            last.pid == pid && last.at.abs_diff(exec.at) < Duration::from_millis(1)
        });
        let is_news = watched.has_sent && !is_known;
        (watched.has_sent, watched.has_drawn, watched.said) = (false, false, None);
        watched.has_replaced_itself = true;
        *last_exec = Some(exec);
        drop(processes);
        if is_news {
            self.sink.events(vec![Event::ProcessEnd(exec)]);
        }
    }

    /// Takes the status of a child of the recorder's.
    pub fn reaped(&self, pid: u32, status: ExitStatus) {
        let reaped = &mut lock(&self.processes).reaped;
        reaped.truncate(MAX_REAPED - 1);
        reaped.push_front((pid, status));
    }

    /// Records the ends that are now known. Returns whether a process that has closed its channels has yet to end.
    pub(super) fn settle(&self) -> bool {
        let now = self.clock.now();
        let mut ends = Vec::new();
        let mut processes = lock(&self.processes);
        let Processes { watched: all, reaped, early_crash, .. } = &mut *processes;
        all.retain(|&pid, watched| {
            // After an `exec` it is another program.
            if watched.channels > 0 || (watched.has_replaced_itself && !watched.has_sent) {
                return watched.channels > 0;
            }
            let of_child =
                reaped.iter().find(|(child, _)| *child == pid).map(|(_, status)| *status);
            let Some(exit) = watched.exit(of_child, now) else { return true };
            let end = ProcessEnd { at: watched.alive_at, pid, exit };
            if watched.has_sent {
                ends.push(Event::ProcessEnd(end));
            } else if !matches!(exit, Exit::Status(_)) && end.is_crash(None, now) {
                *early_crash = Some(end);
            }
            false
        });
        let is_waiting = all.values().any(|watched| watched.channels == 0);
        // Under the lock, so that whoever finds nothing left to settle knows that all has been sent.
        if !ends.is_empty() {
            self.sink.events(ends);
        }
        is_waiting
    }

    /// A crash before the first frame. It counts only if no process drew.
    pub fn early_crash(&self) -> Option<ProcessEnd> {
        lock(&self.processes).early_crash
    }

    /// Whether the process has a ring or a socket, and whether it has drawn.
    pub fn is_drawing(&self, pid: u32) -> Option<bool> {
        let processes = lock(&self.processes);
        let watched = processes.watched.get(&pid).filter(|watched| watched.channels > 0);
        watched.map(|watched| watched.has_drawn)
    }
}

impl Watched {
    fn has_ended(&mut self, now: Duration) -> bool {
        let is_running = self.process.state() == State::Running;
        if is_running {
            self.alive_at = self.alive_at.max(now);
        }
        !is_running
    }

    /// `None` while it is too early to say.
    fn exit(&mut self, of_child: Option<ExitStatus>, now: Duration) -> Option<Exit> {
        let State::Ended(status) = self.process.state() else {
            // A process closes its socket a moment before it ends, or long before if it goes on without.
            if now > self.alive_at + Duration::from_secs(1) {
                self.alive_at = now;
            }
            return None;
        };
        let gone_at = *self.found_gone_at.get_or_insert(now);
        match (status.or(of_child).map(exit_of), self.said) {
            (Some(Exit::Status(0)), Some(stopped @ Exit::Signal(_))) => Some(stopped),
            (Some(exit), _) => Some(exit),
            (None, said) => (now >= gone_at + REAPING_LAG).then(|| said.unwrap_or(Exit::Unknown)),
        }
    }
}
