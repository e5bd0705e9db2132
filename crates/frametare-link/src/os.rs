//! The few system calls that the standard library lacks.
#![allow(unsafe_code)]

use std::time::Duration;

#[cfg(unix)]
pub(crate) fn since_boot() -> Duration {
    // Apple's monotonic clock counts sleep, and Linux's does not.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    let clock = libc::CLOCK_BOOTTIME;
    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    let clock = libc::CLOCK_MONOTONIC;
    let mut time = libc::timespec::default();
    // SAFETY: it writes only to `time`, and cannot fail for these clocks.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

#[cfg(windows)]
pub(crate) fn since_boot() -> Duration {
    let mut ticks = 0;
    // SAFETY: it writes only to `ticks`, a count of 100 ns.
    unsafe {
        windows_sys::Win32::System::WindowsProgramming::QueryInterruptTimePrecise(&mut ticks)
    };
    Duration::from_nanos(ticks) * 100
}

#[cfg(unix)]
pub(crate) fn user_id() -> libc::uid_t {
    // SAFETY: it takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}

/// Blocks all signals on this thread, so that it handles none of the app's, and a SIGPIPE from a
/// dead recorder cannot kill the app.
pub(crate) fn block_signals() {
    #[cfg(unix)]
    // SAFETY: `sigfillset` initialises the set before it is read, and only this thread's mask changes.
    unsafe {
        let mut all = std::mem::MaybeUninit::uninit();
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), std::ptr::null_mut());
    }
}

pub(crate) fn at_exit(callback: extern "C" fn()) {
    // SAFETY: the callback is a plain function, which lives as long as the code that it is in.
    unsafe { libc::atexit(callback) };
}
