//! Adds up the memory of processes, on systems whose figure for each needs no correction that we can make.

use std::time::Instant;

use crate::process::Counters;

pub(crate) struct MemoryAccount(Option<u64>);

impl MemoryAccount {
    pub fn new() -> Self {
        Self(None)
    }

    pub fn add(&mut self, _pid: u32, counters: &Counters) {
        if let Some(bytes) = counters.memory_bytes {
            *self.0.get_or_insert(0) += bytes;
        }
    }

    pub fn take_total(&mut self, _now: Instant) -> Option<u64> {
        self.0.take()
    }

    pub fn may_have_overcounted(&self) -> bool {
        false
    }
}
