//! Receives the presenting threads of an app. `overdue.rs` in `frametare-link` sends them.

use std::{
    io::IoSliceMut,
    mem::MaybeUninit,
    os::{fd::OwnedFd, unix::net::UnixStream},
    sync::{Arc, Weak},
};

use rustix::net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};

/// A thread that presents frames.
#[derive(Debug)]
pub struct PresentingThread {
    /// Its process.
    pub pid: u32,
    /// Its id. `None` if the process is in a PID namespace of its own, where ids mean other things.
    pub thread: Option<u32>,
    /// The address of a byte that is not 0 while it is in a graphics call. Only hooks have one.
    pub flag_address: Option<u64>,
    /// Readable while its frame is overdue. It must not be read.
    pub timer: OwnedFd,
    connection: Weak<()>,
}

impl PresentingThread {
    /// Whether its process still runs the program that sent it.
    pub fn is_connected(&self) -> bool {
        self.connection.strong_count() > 0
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
        let [own_pid, thread, flag_address] = words.map(u64::from_le_bytes);
        on_thread(PresentingThread {
            pid,
            thread: thread.try_into().ok().filter(|_| own_pid == u64::from(pid)),
            flag_address: Some(flag_address).filter(|address| *address != 0),
            timer: descriptors.next()?,
            connection: Arc::downgrade(&connection),
        });
    }
}
