//! Stops a thread for a moment.
//!
//! The thread is traced only for that moment, so its signals do not pass through the recorder and a
//! debugger can attach at any other time. If the recorder dies, the kernel lets the thread go on.
#![allow(unsafe_code)]

use std::{
    ffi::{c_int, c_uint},
    io, mem,
    os::unix::process::ExitStatusExt,
    process::ExitStatus,
    thread,
    time::Duration,
};

use libc::{id_t, idtype_t, siginfo_t, user_regs_struct};

/// The kernel makes the call again, unless a signal handler runs. Then the call fails with `EINTR`.
const ERESTARTNOHAND: i64 = 514;

/// A stopped thread. It goes on when this is dropped.
pub struct Stopped {
    thread: u32,
    /// The signal that it was about to get, or 0.
    signal: c_int,
    is_our_child: bool,
    pub registers: user_regs_struct,
}

impl Stopped {
    /// `is_our_child` says that the thread is the first of a process whose exit the recorder waits for.
    pub fn new(thread: u32, is_our_child: bool) -> io::Result<Self> {
        // SAFETY: these requests take no pointer.
        unsafe {
            request(libc::PTRACE_SEIZE, thread, 0)?;
            _ = request(libc::PTRACE_INTERRUPT, thread, 0);
        }
        // The stop is left unreported, since taking it would lose its signal if the recorder died now.
        let change = wait(libc::P_PID, thread, libc::WNOWAIT)?;
        if change.si_code != libc::CLD_TRAPPED {
            return Err(release_dead(thread, is_our_child));
        }
        // SAFETY: a stop has a status, and registers are plain numbers.
        let (status, registers) = unsafe { (change.si_status(), mem::zeroed()) };
        let is_for_signal = status >> 8 != libc::PTRACE_EVENT_STOP;
        let mut stopped = Self {
            thread,
            signal: if is_for_signal { status } else { 0 },
            is_our_child,
            registers,
        };
        // SAFETY: the kernel writes one `user_regs_struct`.
        unsafe { request(libc::PTRACE_GETREGS, thread, &raw mut stopped.registers as usize) }?;
        Ok(stopped.with_call_restarted())
    }

    /// The thread may have just entered a call such as `epoll_wait`, which a stop makes fail.
    fn with_call_restarted(mut self) -> Self {
        let (call, result) = (self.registers.orig_rax as i64, self.registers.rax as i64);
        // `close` has done its work even then.
        if call >= 0 && call != libc::SYS_close && result == -i64::from(libc::EINTR) {
            self.registers.rax = -ERESTARTNOHAND as u64;
            // SAFETY: the kernel reads one `user_regs_struct`.
            _ = unsafe {
                request(libc::PTRACE_SETREGS, self.thread, &raw const self.registers as usize)
            };
        }
        self
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        // SAFETY: this request takes no pointer.
        if unsafe { request(libc::PTRACE_DETACH, self.thread, self.signal as usize) }.is_err() {
            release_dead(self.thread, self.is_our_child);
        }
    }
}

/// A thread that was killed while it was traced stays until its tracer has waited for it.
fn release_dead(thread: u32, is_our_child: bool) -> io::Error {
    if !is_our_child {
        _ = wait(libc::P_PID, thread, 0);
    }
    io::Error::from_raw_os_error(libc::ESRCH)
}

/// Waits for this child to exit, or with `None` for any. With `may_block` false it gives `None` if none has.
///
/// A plain `wait` would also take the sampler's stops, in whichever thread it is called.
pub fn reap(child: Option<u32>, may_block: bool) -> Option<(u32, ExitStatus)> {
    let kind = if child.is_some() { libc::P_PID } else { libc::P_ALL };
    let flags = libc::WNOWAIT | if may_block { 0 } else { libc::WNOHANG };
    loop {
        let change = wait(kind, child.unwrap_or(0), flags).ok()?;
        // SAFETY: it is zeroed, or describes a child.
        let pid = Some(unsafe { change.si_pid() }).filter(|pid| *pid != 0)?;
        let mut status = 0;
        if change.si_code == libc::CLD_TRAPPED {
            thread::sleep(Duration::from_millis(1));
        // SAFETY: it writes only `status`.
        } else if unsafe { libc::waitpid(pid, &mut status, libc::WNOHANG | libc::__WALL) } == pid {
            return Some((pid as u32, ExitStatus::from_raw(status)));
        }
    }
}

/// An exit, or the stop of a traced thread.
fn wait(kind: idtype_t, id: id_t, flags: c_int) -> io::Result<siginfo_t> {
    loop {
        // SAFETY: it is plain data, and the call writes only to it.
        let mut change = unsafe { mem::zeroed() };
        // SAFETY: see above.
        if unsafe { libc::waitid(kind, id, &mut change, libc::WEXITED | libc::__WALL | flags) } == 0
        {
            return Ok(change);
        }
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
}

/// # Safety
/// `data` is what the request takes.
unsafe fn request(request: impl TryInto<c_uint>, thread: u32, data: usize) -> io::Result<()> {
    let request = request.try_into().map_err(|_| io::ErrorKind::InvalidInput)?;
    // SAFETY: see above.
    match unsafe {
        libc::syscall(libc::SYS_ptrace, request as usize, thread as usize, 0_usize, data)
    } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
