//! Ctrl-C, Ctrl-\, SIGTERM and a closed terminal all end a recording cleanly.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use signal_hook::{consts::*, flag};

/// The last of those signals to have come, or 0.
#[derive(Clone)]
pub struct Signals(Arc<AtomicUsize>);

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let last = Arc::<AtomicUsize>::default();
        let catch = |signal| flag::register_usize(signal, last.clone(), signal as usize);
        catch(SIGINT)?;
        catch(SIGTERM)?;
        #[cfg(unix)]
        {
            // Under `nohup` or `&` one is ignored, and the command inherits that only while we leave it so.
            for signal in [SIGHUP, SIGQUIT].into_iter().filter(|signal| !is_ignored(*signal)) {
                catch(signal)?;
            }
            // Past `ulimit -f`, a write should fail as on a full disk, and not kill us.
            flag::register(SIGXFSZ, Arc::default())?;
        }
        Ok(Self(last))
    }

    /// Whether one has come since the last call, and if so whether it was Ctrl-C.
    pub fn take(&self) -> Option<bool> {
        Some(self.0.swap(0, SeqCst))
            .filter(|signal| *signal != 0)
            .map(|signal| signal == SIGINT as usize)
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
