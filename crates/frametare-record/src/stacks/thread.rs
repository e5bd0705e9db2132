//! Takes a copy of one thread's stack, and disturbs the thread as little as it can.
//!
//! `/proc` has the place of a blocked thread. A running one is stopped only where `perf` cannot sample it.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::FileExt,
    rc::Rc,
    time::Instant,
};

use procfs::process::{Process, Status};
use syscalls::Sysno;

use super::{
    cut_call,
    ptrace::Stopped,
    snapshot::{Position, Snapshot},
};
use crate::link::own_thread_of;

/// A deeper stack loses its outermost functions.
const MAX_STACK_BYTES: usize = 128 << 10;
/// Functions that call no other may keep data below the stack pointer.
const RED_ZONE_BYTES: u64 = 128;
/// Calls that return early, with part of their work done, if the thread is stopped in them.
const TRANSFERS: [Sysno; 8] = [
    Sysno::write,
    Sysno::writev,
    Sysno::sendto,
    Sysno::sendmsg,
    Sysno::recvfrom,
    Sysno::recvmsg,
    Sysno::sendfile,
    Sysno::splice,
];
/// Calls that the kernel takes up again after a stop, with the same deadline.
const RESUMABLE: [Sysno; 11] = [
    Sysno::restart_syscall,
    Sysno::futex,
    Sysno::nanosleep,
    Sysno::clock_nanosleep,
    Sysno::poll,
    Sysno::ppoll,
    Sysno::select,
    Sysno::pselect6,
    Sysno::wait4,
    Sysno::waitid,
    Sysno::flock,
];

#[derive(Clone)]
pub struct Thread {
    pub process: Rc<Process>,
    pub id: u32,
    pub memory: Rc<File>,
}

/// A thread that is not running.
#[derive(Clone, Copy, PartialEq)]
pub struct Blocked {
    /// `None` outside a system call, which means that it waits for a page.
    call: Option<Sysno>,
    first_argument: u64,
    pub position: Position,
}

impl Blocked {
    pub fn name(&self) -> &'static str {
        self.call.map_or("a page fault", |call| call.name())
    }

    pub fn is_transfer(&self) -> bool {
        self.call.is_some_and(|call| TRANSFERS.contains(&call))
    }

    /// After a stop, the kernel calls some waits `restart_syscall`.
    pub fn continues(&self, earlier: &Self) -> bool {
        self == earlier
            || (self.call == Some(Sysno::restart_syscall) && self.position == earlier.position)
    }
}

impl Thread {
    pub fn open(pid: u32, id: u32) -> io::Result<Self> {
        let memory = File::open(format!("/proc/{pid}/mem"))?;
        let process = Process::new(pid as i32).map_err(io::Error::other)?;
        Ok(Self { process: process.into(), id, memory: memory.into() })
    }

    pub fn pid(&self) -> u32 {
        self.process.pid as u32
    }

    /// Another thread of its process.
    pub fn sibling(&self, id: u32) -> Self {
        Self { id, ..self.clone() }
    }

    /// The ids of all the process's threads.
    pub fn all_ids(&self) -> Vec<u32> {
        let entries = fs::read_dir(format!("/proc/{}/task", self.pid())).into_iter().flatten();
        entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect()
    }

    /// Whether it is running, or ready to.
    pub fn is_running(&self) -> bool {
        self.read("stat").is_some_and(|line| {
            line.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with('R'))
        })
    }

    /// `None` once it has ended.
    pub fn name(&self) -> Option<String> {
        let own = self.read("comm")?;
        // A thread starts with the name of the one that made it.
        let is_given = self.sibling(self.pid()).read("comm").as_ref() != Some(&own);
        Some(frametare_core::thread_name(self.pid(), self.id, is_given.then(|| own.trim_end())))
    }

    fn read(&self, file: &str) -> Option<String> {
        let bytes = fs::read(format!("/proc/{}/task/{}/{file}", self.pid(), self.id)).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The thread that holds the mutex which it waits for. glibc keeps that in the mutex.
    pub fn lock_holder(&self, blocked: &Blocked) -> Option<u32> {
        const CONTENDED: u32 = 2;
        blocked.call.filter(|call| *call == Sysno::futex)?;
        let mut words = [[0; 4]; 4];
        self.memory.read_exact_at(words.as_flattened_mut(), blocked.first_argument).ok()?;
        let [state, _, owner, users] = words.map(u32::from_ne_bytes);
        (state == CONTENDED && owner != 0 && users > 0).then(|| own_thread_of(self.pid(), owner))?
    }

    pub fn status(&self) -> io::Result<Status> {
        let status = self.process.task_from_tid(self.id as i32).and_then(|task| task.status());
        status.map_err(io::Error::other)
    }

    /// `None` if it is running, or ready to.
    pub fn blocked(&self) -> io::Result<Option<Blocked>> {
        let text =
            fs::read_to_string(format!("/proc/{}/task/{}/syscall", self.process.pid, self.id))?;
        // The call's number, its arguments, and the stack and instruction pointers.
        let words = Vec::from_iter(text.split_whitespace());
        let hex = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
        let parse = || {
            let [number, .., sp, ip] = words[..] else { return None };
            Some(Blocked {
                call: number.parse().ok().and_then(Sysno::new),
                first_argument: hex(words[1])?,
                position: Position { ip: hex(ip)?, sp: hex(sp)? },
            })
        };
        Ok(parse())
    }

    /// Whether it has a seccomp filter of its own. That may forbid the calls by which it would go on after a stop.
    pub fn is_locked_down(&self) -> bool {
        let filters = |path: &str| {
            let status = fs::read_to_string(path).unwrap_or_default();
            Vec::from_iter(
                status.lines().filter(|line| line.starts_with("Seccomp")).map(String::from),
            )
        };
        filters(&format!("/proc/{}/task/{}/status", self.process.pid, self.id))
            != filters("/proc/thread-self/status")
    }

    /// Whether a stop would leave the call as it is.
    pub fn can_stop_in(&self, blocked: &Blocked) -> bool {
        let is_pipe = || {
            let file =
                fs::read_link(format!("/proc/{}/fd/{}", self.process.pid, blocked.first_argument));
            file.is_ok_and(|file| file.to_string_lossy().starts_with("pipe:"))
        };
        blocked
            .call
            .is_some_and(|call| RESUMABLE.contains(&call) || (call == Sysno::read && is_pipe()))
    }

    /// Also returns whether the stop cut a call short, which then had to be finished.
    pub fn stop_and_copy(&self, status: &Status) -> io::Result<(Snapshot, bool)> {
        let is_our_child =
            status.ppid as u32 == std::process::id() && self.id == self.process.pid as u32;
        let stack = new_stack();
        let start = Instant::now();
        let mut stopped = Stopped::new(self.id, is_our_child)?;
        let registers = stopped.registers;
        let mut snapshot = self.copy(Position { ip: registers.rip, sp: registers.rsp }, stack);
        let rest = cut_call::rest_of(&registers, self.process.pid, &self.memory);
        (snapshot.bp, snapshot.held) = (Some(registers.rbp), Some(start.elapsed()));
        stopped.finish_call(&rest);
        Ok((snapshot, !rest.is_empty()))
    }

    pub fn copy_blocked(&self, blocked: &Blocked) -> Snapshot {
        self.copy(blocked.position, new_stack())
    }

    fn copy(&self, position: Position, mut stack: Vec<u8>) -> Snapshot {
        let stack_start = position.sp.saturating_sub(RED_ZONE_BYTES);
        // It ends early at the end of the stack.
        let length = self.memory.read_at(&mut stack, stack_start).unwrap_or(0);
        stack.truncate(length);
        Snapshot::new(position, stack_start, stack)
    }
}

/// Not zeros, so that its pages are touched before the thread is stopped.
fn new_stack() -> Vec<u8> {
    vec![1; MAX_STACK_BYTES]
}
