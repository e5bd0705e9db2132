//! Ctrl-C, Ctrl-\, SIGTERM and a closed terminal.

use std::{
    ffi::c_int,
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use anyhow::{Context, Result};
use frametare_record::source::{StopFlag, StopKind};
use signal_hook::{consts::*, flag, low_level};

/// The signals that ask a program to end.
fn ending_signals() -> Vec<c_int> {
    // These are caught even if they were ignored. A script stops its background recorder with them, and the
    // command must hear them too, or it could only be killed.
    let signals = [SIGINT, SIGTERM].into_iter();
    // Under `nohup` or `&` these are ignored, and a command inherits that only while we leave them so.
    #[cfg(unix)]
    let signals =
        signals.chain([SIGHUP, SIGQUIT].into_iter().filter(|signal| !is_ignored(*signal)));
    signals.collect()
}

/// Past `ulimit -f`, a write should fail as on a full disk, and not kill us.
fn survive_file_size_limit() -> io::Result<()> {
    #[cfg(unix)]
    if !is_ignored(SIGXFSZ) {
        flag::register(SIGXFSZ, Arc::default())?;
    }
    Ok(())
}

/// From now on those signals end a recording cleanly.
pub fn stop_recording_on_signal(stop: &StopFlag) -> Result<()> {
    const PROBLEM: &str = "cannot catch signals";
    for signal in ending_signals() {
        let kind = if signal == SIGINT { StopKind::CtrlC } else { StopKind::Request };
        flag::register_usize(signal, stop.atomic(), kind as usize).context(PROBLEM)?;
    }
    survive_file_size_limit().context(PROBLEM)
}

/// Holds those signals back until it is dropped, so that a half-written file can be removed first.
pub struct Deferral {
    signal: Arc<AtomicUsize>,
    is_over: Arc<AtomicBool>,
}

impl Deferral {
    pub fn start() -> io::Result<Self> {
        let deferral = Self { signal: Arc::default(), is_over: Arc::default() };
        let signals = ending_signals().into_iter();
        #[cfg(unix)]
        let signals = signals.filter(|signal| !is_ignored(*signal));
        for signal in signals {
            flag::register_usize(signal, deferral.signal.clone(), signal as usize)?;
            flag::register_conditional_default(signal, deferral.is_over.clone())?;
        }
        survive_file_size_limit().map(|()| deferral)
    }

    /// Fails once a signal has come.
    pub fn check(&self) -> io::Result<()> {
        if self.signal.load(SeqCst) == 0 { Ok(()) } else { Err(io::Error::other("interrupted")) }
    }
}

impl Drop for Deferral {
    fn drop(&mut self) {
        self.is_over.store(true, SeqCst);
        if let signal @ 1.. = self.signal.load(SeqCst) {
            _ = low_level::emulate_default_handler(signal as c_int);
        }
    }
}

#[cfg(unix)]
#[allow(unsafe_code)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills in the old.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
