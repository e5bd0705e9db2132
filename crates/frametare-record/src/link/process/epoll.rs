//! Sees from outside whether a thread is blocked in an `epoll` that includes the display.

use std::{
    fs::{self, File},
    os::unix::fs::FileExt,
};

use rustix::{
    net::{SocketAddrUnix, getpeername},
    process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open},
};

const EPOLL_CALLS: &[libc::c_long] = &[
    libc::SYS_epoll_pwait,
    libc::SYS_epoll_pwait2,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_epoll_wait,
];
/// An event loop for windows has a few descriptors.
const MAX_DESCRIPTORS: usize = 64;

pub struct EpollWatch {
    pid: u32,
    /// `/proc/PID/task/TID/syscall`. Reading it does not disturb the thread.
    syscall: File,
    /// The last `epoll` that was looked into, and whether it has the display.
    known: Option<(u32, bool)>,
}

impl EpollWatch {
    /// `thread` is the id that the process knows.
    pub fn open(pid: u32, thread: u32) -> Option<Self> {
        let path = format!("/proc/{pid}/task/{}/syscall", super::own_thread_of(pid, thread)?);
        Some(Self { pid, syscall: File::open(path).ok()?, known: None })
    }

    pub fn is_waiting_for_events(&mut self) -> bool {
        let Some(epoll) = self.current_epoll() else { return false };
        let known = self.known.filter(|(known, _)| *known == epoll);
        self.known.insert(known.unwrap_or_else(|| (epoll, has_display(self.pid, epoll, true)))).1
    }

    fn current_epoll(&self) -> Option<u32> {
        let mut bytes = [0; 256];
        let length = self.syscall.read_at(&mut bytes, 0).ok()?;
        let mut words = str::from_utf8(&bytes[..length]).ok()?.split(' ');
        words.next()?.parse().ok().filter(|call| EPOLL_CALLS.contains(call))?;
        u32::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok()
    }
}

/// One event loop may lie within another.
fn has_display(pid: u32, epoll: u32, may_nest: bool) -> bool {
    let info = fs::read_to_string(format!("/proc/{pid}/fdinfo/{epoll}")).unwrap_or_default();
    let members = info
        .lines()
        .filter_map(|line| line.strip_prefix("tfd:")?.split_whitespace().next()?.parse().ok());
    members.take(MAX_DESCRIPTORS).any(|member| {
        is_display(pid, member) == Some(true) || (may_nest && has_display(pid, member, false))
    })
}

fn is_display(pid: u32, descriptor: u32) -> Option<bool> {
    // Closing a copy of some other file could have effects of its own.
    let target = fs::read_link(format!("/proc/{pid}/fd/{descriptor}")).ok()?;
    target.to_str()?.strip_prefix("socket:")?;
    let process = pidfd_open(Pid::from_raw(pid.try_into().ok()?)?, PidfdFlags::empty()).ok()?;
    let socket =
        pidfd_getfd(process, descriptor.try_into().ok()?, PidfdGetfdFlags::empty()).ok()?;
    let peer = SocketAddrUnix::try_from(getpeername(socket).ok()??).ok()?;
    let name = String::from_utf8_lossy(peer.path_bytes().or(peer.abstract_name())?);
    Some(name.contains("/.X11-unix/X") || name.rsplit('/').next()?.contains("wayland"))
}
