//! Reads a process's end in `/proc`, or from its pidfd once its parent has reaped it.

use std::{
    fs::{self, File},
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{
            fs::{FileExt, MetadataExt},
            process::ExitStatusExt,
        },
    },
    process::ExitStatus,
};

use frametare_core::device::procfs::Stat;
use frametare_link::protocol::pid_namespace;
use procfs::process::all_processes;
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use super::State;

pub struct Process {
    /// Both stay with the process, even if another gets its id.
    stat: Option<File>,
    pidfd: Option<OwnedFd>,
}

impl Process {
    pub fn open(pid: u32) -> Self {
        let id = pid.try_into().ok().and_then(Pid::from_raw);
        let pidfd = id.and_then(|id| pidfd_open(id, PidfdFlags::empty()).ok());
        Self { stat: File::open(format!("/proc/{pid}/stat")).ok(), pidfd }
    }

    pub fn state(&mut self) -> State {
        let mut buffer = [0; 2048];
        let length = self.stat.as_ref().and_then(|file| file.read_at(&mut buffer, 0).ok());
        let line = &buffer[..length.unwrap_or(0)];
        match Stat::parse(line) {
            Some(stat) if !stat.has_exited() => State::Running,
            _ => State::Ended(
                self.reaped_status().or_else(|| zombie_status(line)).map(ExitStatus::from_raw),
            ),
        }
    }

    /// It needs Linux 6.15.
    #[allow(unsafe_code)]
    fn reaped_status(&self) -> Option<i32> {
        let wanted = u64::from(libc::PIDFD_INFO_EXIT);
        // SAFETY: it is plain data, and the call writes only to it.
        let info = unsafe {
            let mut info = std::mem::zeroed::<libc::pidfd_info>();
            info.mask = wanted;
            (libc::ioctl(self.pidfd.as_ref()?.as_raw_fd(), libc::PIDFD_GET_INFO, &mut info) == 0)
                .then_some(info)?
        };
        (info.mask & wanted != 0).then_some(info.exit_code)
    }
}

/// The status reads 0 if we may not see it. So does `wchan`, which is otherwise 1 for a zombie.
fn zombie_status(line: &[u8]) -> Option<i32> {
    const WCHAN: usize = 35;
    const EXIT_CODE: usize = 52;
    let after_name = str::from_utf8(line.rsplit(|byte| *byte == b')').next()?).ok()?;
    let field = |number: usize| after_name.split_whitespace().nth(number - 3);
    field(EXIT_CODE)?.parse().ok().filter(|status| *status != 0 || field(WCHAN) != Some("0"))
}

/// Our id of the process that has `pid` in a pid namespace. `None` if it is gone.
pub fn own_pid_of(pid: u32, namespace: u64) -> Option<u32> {
    if Some(namespace) == pid_namespace() {
        return Some(pid);
    }
    let is_it = |process: &procfs::process::Process| {
        let has_pid = process.status().is_ok_and(|status| innermost_id(&status) == pid);
        // A sandbox with no /proc leaves the namespace unknown.
        let is_there = || match namespace {
            0 => fs::read_to_string(format!("/proc/{}/maps", process.pid))
                .is_ok_and(|maps| maps.contains("/libframetare_")),
            _ => fs::metadata(format!("/proc/{}/ns/pid", process.pid))
                .is_ok_and(|link| link.ino() == namespace),
        };
        has_pid && is_there()
    };
    all_processes().ok()?.flatten().filter(is_it).last().map(|process| process.pid as u32)
}

/// Our id of the thread that the process `pid` knows as `thread`.
pub fn own_thread_of(pid: u32, thread: u32) -> Option<u32> {
    let process = procfs::process::Process::new(pid as i32).ok()?;
    let is_it = |task: &procfs::process::Task| {
        task.status().is_ok_and(|status| innermost_id(&status) == thread)
    };
    let same_id = process.task_from_tid(thread as i32).ok().filter(is_it);
    let found = same_id.or_else(|| process.tasks().ok()?.flatten().find(is_it));
    found.map(|task| task.tid as u32)
}

fn innermost_id(status: &procfs::process::Status) -> u32 {
    *status.nspid.as_ref().and_then(|ids| ids.last()).unwrap_or(&status.pid) as u32
}
