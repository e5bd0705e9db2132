//! Stops a thread for a moment.
//!
//! The thread is traced only for that moment, so its signals do not pass through the recorder and a
//! debugger can attach at any other time. If the recorder dies, the kernel lets the thread go on.
//! If the recorder is stopped, a timer continues it.
#![allow(unsafe_code)]

use std::{
    ffi::{c_int, c_uint},
    io, mem,
    os::unix::process::ExitStatusExt,
    process::ExitStatus,
    ptr,
    sync::{Mutex, MutexGuard},
    thread,
    time::{Duration, Instant},
};

use libc::{id_t, idtype_t, siginfo_t, user_regs_struct};

use super::cut_call::Call;
use crate::lock::lock;

/// The kernel makes the call again, unless a signal handler runs. Then the call fails with `EINTR`.
const ERESTARTNOHAND: i64 = 514;
const SYSCALL_INSTRUCTION_BYTES: u64 = 2;
/// A call that has to be finished may wait for this long. Then it returns with what it has done.
const FINISH_TIMEOUT: Duration = Duration::from_secs(2);
/// The longest that a recorder which is stopped holds a thread.
const WATCHDOG_TIME: Duration = Duration::from_millis(20);

/// Held while a thread is traced.
static TRACING: Mutex<()> = Mutex::new(());

/// A stopped thread. It goes on when this is dropped.
pub struct Stopped {
    thread: u32,
    /// The signal that it was about to get, or 0.
    signal: c_int,
    is_our_child: bool,
    pub registers: user_regs_struct,
    watchdog: Watchdog,
    _tracing: MutexGuard<'static, ()>,
}

impl Stopped {
    /// `is_our_child` says that the thread is the first of a process whose exit the recorder waits for.
    pub fn new(thread: u32, is_our_child: bool) -> io::Result<Self> {
        let (_tracing, watchdog) = (lock(&TRACING), Watchdog::new()?);
        // SAFETY: these requests take no pointer, and registers are plain numbers.
        let mut stopped = unsafe {
            request(libc::PTRACE_SEIZE, thread, libc::PTRACE_O_TRACESYSGOOD as usize)?;
            _ = request(libc::PTRACE_INTERRUPT, thread, 0);
            Self { thread, signal: 0, is_our_child, registers: mem::zeroed(), watchdog, _tracing }
        };
        stopped.wait_for_stop(None)?;
        stopped.registers = stopped.read_registers()?;
        Ok(stopped.with_call_restarted())
    }

    /// Returns whether it has stopped at the start or the end of a call. At `interrupt_at`, a call is made to end.
    fn wait_for_stop(&mut self, mut interrupt_at: Option<Instant>) -> io::Result<bool> {
        let start = Instant::now();
        let change = loop {
            self.watchdog.wind();
            // The stop is left unreported, since taking it would lose its signal if the recorder died now.
            let change = wait(libc::P_PID, self.thread, libc::WNOWAIT | libc::WNOHANG)?;
            // SAFETY: it is zeroed, or describes a child.
            if unsafe { change.si_pid() } != 0 {
                break change;
            }
            if interrupt_at.take_if(|at| *at <= Instant::now()).is_some() {
                // SAFETY: this request takes no pointer.
                _ = unsafe { request(libc::PTRACE_INTERRUPT, self.thread, 0) };
            }
            match start.elapsed() < Duration::from_micros(100) {
                true => thread::yield_now(),
                false => thread::sleep((start.elapsed() / 8).min(Duration::from_millis(1))),
            }
        };
        if change.si_code != libc::CLD_TRAPPED {
            return Err(io::Error::from_raw_os_error(libc::ESRCH));
        }
        // SAFETY: a stop has a status.
        let status = unsafe { change.si_status() };
        let is_at_call = status == libc::SIGTRAP | 0x80;
        if !is_at_call && status >> 8 != libc::PTRACE_EVENT_STOP {
            self.signal = status;
        }
        Ok(is_at_call)
    }

    fn read_registers(&self) -> io::Result<user_regs_struct> {
        let mut registers = self.registers;
        // SAFETY: the kernel writes one `user_regs_struct`.
        unsafe { request(libc::PTRACE_GETREGS, self.thread, &raw mut registers as usize) }?;
        Ok(registers)
    }

    fn write_registers(&self, registers: &user_regs_struct) -> io::Result<()> {
        // SAFETY: the kernel reads one `user_regs_struct`.
        unsafe { request(libc::PTRACE_SETREGS, self.thread, ptr::from_ref(registers) as usize) }
    }

    /// Has the thread make the rest of a call that the stop has cut short, and adds that to the call's result.
    pub fn finish_call(&mut self, rest: &[Call]) {
        // A signal would have cut the call short without us.
        if rest.is_empty() || self.signal != 0 {
            return;
        }
        let deadline = Instant::now() + FINISH_TIMEOUT;
        for call in rest {
            let moved = self.make(call, deadline).unwrap_or(0);
            self.registers.rax += moved;
            if moved < call.bytes || Instant::now() >= deadline {
                break;
            }
        }
        _ = self.write_registers(&self.registers);
    }

    /// The bytes that it moved. `None` if it failed, or if a signal came first.
    fn make(&mut self, call: &Call, deadline: Instant) -> Option<u64> {
        let [rdi, rsi, rdx, r10, r8, r9] = call.arguments;
        let (rax, rip) = (call.number.id() as u64, self.registers.rip - SYSCALL_INSTRUCTION_BYTES);
        let at_call = user_regs_struct { rax, rip, rdi, rsi, rdx, r10, r8, r9, ..self.registers };
        self.write_registers(&at_call).ok()?;
        // It stops as it enters the call, and as it leaves.
        for interrupt_at in [None, Some(deadline)] {
            // SAFETY: this request takes no pointer.
            unsafe { request(libc::PTRACE_SYSCALL, self.thread, 0) }.ok()?;
            self.wait_for_stop(interrupt_at).ok()?.then_some(())?;
        }
        Some(self.read_registers().ok()?.rax).filter(|moved| *moved <= call.bytes)
    }

    /// The thread may have just entered a call such as `epoll_wait`, which a stop makes fail.
    fn with_call_restarted(mut self) -> Self {
        let (call, result) = (self.registers.orig_rax as i64, self.registers.rax as i64);
        // `close` has done its work even then.
        if call >= 0 && call != libc::SYS_close && result == -i64::from(libc::EINTR) {
            self.registers.rax = -ERESTARTNOHAND as u64;
            _ = self.write_registers(&self.registers);
        }
        self
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        // SAFETY: this request takes no pointer.
        if unsafe { request(libc::PTRACE_DETACH, self.thread, self.signal as usize) }.is_err()
            && !self.is_our_child
        {
            // A thread that was killed while it was traced stays until its tracer has waited for it.
            _ = wait(libc::P_PID, self.thread, 0);
        }
    }
}

/// A thread whose call is being finished has registers that are not its own, so the recorder must not exit meanwhile.
pub fn wait_until_released() {
    let deadline = Instant::now() + 2 * FINISH_TIMEOUT;
    while TRACING.try_lock().is_err() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(1));
    }
}

/// Sends this process SIGCONT unless it is wound in time. So SIGSTOP cannot leave it holding a thread.
struct Watchdog(libc::timer_t);

impl Watchdog {
    fn new() -> io::Result<Self> {
        // SAFETY: both are plain data, and the call writes only to the timer's id.
        let watchdog = unsafe {
            let (mut event, mut timer) = mem::zeroed::<(libc::sigevent, libc::timer_t)>();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_SIGNAL, libc::SIGCONT);
            (libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut timer) == 0)
                .then(|| Self(timer))
        };
        watchdog.inspect(Self::wind).ok_or_else(io::Error::last_os_error)
    }

    fn wind(&self) {
        let time = libc::timespec { tv_sec: 0, tv_nsec: WATCHDOG_TIME.subsec_nanos().into() };
        // SAFETY: the timer exists, and the call only reads the times.
        unsafe {
            libc::timer_settime(
                self.0,
                0,
                &libc::itimerspec { it_interval: time, it_value: time },
                ptr::null_mut(),
            )
        };
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // SAFETY: the timer exists, and is not used again.
        unsafe { libc::timer_delete(self.0) };
    }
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
