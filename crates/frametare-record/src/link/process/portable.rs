//! Systems that say only whether a process is still there.

use frametare_probe::{Probe, ProbeError};

use super::State;

pub struct Process(Option<Probe>);

impl Process {
    pub fn open(pid: u32) -> Self {
        Self(Probe::new(pid).ok().map(Probe::without_gpu))
    }

    pub fn state(&mut self) -> State {
        match self.0.as_mut().map(Probe::sample) {
            None | Some(Err(ProbeError::Gone { .. })) => State::Ended(None),
            Some(_) => State::Running,
        }
    }
}

/// Only Linux has namespaces.
pub fn own_pid_of(pid: u32, _namespace: u64) -> Option<u32> {
    Some(pid)
}

/// Threads cannot be looked at from outside.
pub fn own_thread_of(_pid: u32, _thread: u32) -> Option<u32> {
    None
}

/// Nor can their waits.
pub enum EpollWatch {}

impl EpollWatch {
    pub fn open(_pid: u32, _thread: u32) -> Option<Self> {
        None
    }

    pub fn is_waiting_for_events(&mut self) -> bool {
        match *self {}
    }
}

/// Only Linux's hooks see a compositor's frame callbacks.
pub enum CompositorPing {}

impl CompositorPing {
    pub fn send(_pid: u32) -> Option<Self> {
        None
    }

    pub fn is_answered(&self) -> bool {
        match *self {}
    }
}

/// X11 is listened to only on Linux.
pub enum PresentWatch {}

impl PresentWatch {
    pub fn start(_: u32) -> Option<Self> {
        None
    }

    pub fn add_window(&self, _: u32) {}

    pub fn completions(
        &self,
    ) -> impl Iterator<Item = (frametare_link::protocol::X11Present, Option<std::time::Duration>)>
    {
        std::iter::empty()
    }
}
