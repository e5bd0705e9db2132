//! What the process's other threads did, as a presenting thread sees it.

use std::{
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    time::{Duration, Instant},
};

use crate::{os, wire::ns};

/// The process's clock takes a system call, and other threads' time in it moves in steps of a millisecond or more.
const MIN_READ_INTERVAL: Duration = Duration::from_millis(2);

/// Whether threads of the process do the GPU's work.
pub(super) static IS_SOFTWARE: AtomicBool = AtomicBool::new(false);
/// The time that all threads have spent compiling shaders.
pub(super) static COMPILATION_NS: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy)]
pub(super) struct OthersClock {
    read_at: Instant,
    cpu_time: Duration,
}

impl OthersClock {
    pub fn new(now: Instant, own_cpu_time: Duration) -> Self {
        let cpu_time = os::process_cpu_time().unwrap_or_default().saturating_sub(own_cpu_time);
        Self { read_at: now, cpu_time }
    }

    /// The nanoseconds for which other threads have run since the last call, or 0 if that was a moment ago.
    #[inline]
    pub fn advance(&mut self, now: Instant, own_cpu_time: Duration) -> u64 {
        if now.saturating_duration_since(self.read_at) < MIN_READ_INTERVAL {
            return 0;
        }
        self.advance_now(now, own_cpu_time)
    }

    pub fn advance_now(&mut self, now: Instant, own_cpu_time: Duration) -> u64 {
        let before = std::mem::replace(self, Self::new(now, own_cpu_time)).cpu_time;
        self.cpu_time = self.cpu_time.max(before);
        ns(self.cpu_time - before)
    }
}

pub(super) fn is_software() -> bool {
    IS_SOFTWARE.load(Relaxed)
}
