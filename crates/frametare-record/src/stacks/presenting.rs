//! The presenting threads of an app. `overdue.rs` in `frametare-link` sends them, and the hooks list them in their ring.

use std::{
    io::IoSliceMut,
    mem::MaybeUninit,
    os::{fd::OwnedFd, unix::net::UnixStream},
    sync::{Arc, Weak},
    time::Duration,
};

use rustix::{
    event::{self, PollFd, PollFlags, Timespec},
    net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags},
};

use crate::link::{Clock, RingThread, own_thread_of};

/// A thread that presents frames.
pub struct PresentingThread {
    pub pid: u32,
    pub id: u32,
    pub alarm: Alarm,
}

/// How the recorder learns that a thread's frame is overdue.
pub enum Alarm {
    /// It is readable while the frame is overdue, and must not be read.
    Timer { timer: OwnedFd, connection: Weak<()> },
    /// The hooks have no timer, so the recorder wakes at each deadline to look.
    Ring(RingThread),
}

impl From<RingThread> for PresentingThread {
    fn from(thread: RingThread) -> Self {
        Self { pid: thread.pid, id: thread.id, alarm: Alarm::Ring(thread) }
    }
}

impl Alarm {
    /// Whether its process still runs the program that set it.
    pub fn is_connected(&self, clock: Clock) -> bool {
        match self {
            Self::Timer { connection, .. } => connection.strong_count() > 0,
            Self::Ring(thread) => thread.due(clock).is_some(),
        }
    }

    /// The ring's deadline. It tells one overdue frame from the next.
    pub fn due(&self, clock: Clock) -> Option<Duration> {
        match self {
            Self::Timer { .. } => None,
            Self::Ring(thread) => thread.due(clock),
        }
    }

    /// Whether the frame that had this deadline has yet to be presented.
    pub fn is_overdue(&self, due: Option<Duration>, clock: Clock) -> bool {
        match self {
            Self::Timer { timer, .. } => {
                event::poll(&mut [PollFd::new(timer, PollFlags::IN)], Some(&Timespec::default()))
                    == Ok(1)
            }
            Self::Ring(thread) => thread.due(clock) == due,
        }
    }

    /// Only hooks know.
    pub fn is_in_graphics_call(&self) -> bool {
        matches!(self, Self::Ring(thread) if thread.is_in_graphics_call())
    }
}

/// Gives `on_thread` each thread of one process, until that disconnects.
pub fn receive(socket: &UnixStream, on_thread: impl Fn(PresentingThread)) -> Option<()> {
    let pid = net::sockopt::socket_peercred(socket).ok()?.pid.as_raw_nonzero().get() as u32;
    let connection = Arc::new(());
    loop {
        let mut words = [[0; 8]; 3];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let mut receive = || {
            let buffers = &mut [IoSliceMut::new(words.as_flattened_mut())];
            net::recvmsg(socket, buffers, &mut control, RecvFlags::CMSG_CLOEXEC)
        };
        rustix::io::retry_on_intr(&mut receive).ok()?;
        let RecvAncillaryMessage::ScmRights(mut descriptors) = control.drain().next()? else {
            return None;
        };
        let alarm =
            Alarm::Timer { timer: descriptors.next()?, connection: Arc::downgrade(&connection) };
        if let Some(id) = own_thread_of(pid, u64::from_le_bytes(words[1]) as u32) {
            on_thread(PresentingThread { pid, id, alarm });
        }
    }
}
