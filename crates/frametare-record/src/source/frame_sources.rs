//! Which processes have frames from a better source than the hooks.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex, Weak},
};

use frametare_core::MAX_STREAMS;

use crate::lock::lock;

/// The processes that send their own frames, or that PresentMon sees.
#[derive(Clone, Default)]
pub(crate) struct FrameSources {
    pids: Arc<Mutex<HashSet<u32>>>,
    slow_source: Arc<Mutex<Weak<()>>>,
}

impl FrameSources {
    pub fn add(&self, pid: u32) {
        let mut pids = lock(&self.pids);
        if pids.len() < MAX_STREAMS {
            pids.insert(pid);
        }
    }

    pub fn contains(&self, pid: u32) -> bool {
        lock(&self.pids).contains(&pid)
    }

    /// Says that a source runs which reports frames seconds late, until the result is dropped.
    pub fn expect_late_frames(&self) -> Arc<()> {
        let expectation = Arc::default();
        *lock(&self.slow_source) = Arc::downgrade(&expectation);
        expectation
    }

    pub fn is_any_slow(&self) -> bool {
        lock(&self.slow_source).strong_count() > 0
    }
}
