//! Adds up the memory of Linux processes, with each page counted once.
//!
//! The kernel's counters, `RssAnon` and `RssShmem`, are cheap and prompt, but have a page once for
//! each mapping of it. Only the page tables show what is shared. Walking those takes about 8 ms a
//! GiB, under a lock that the app needs too. So every sample comes from the counters, less the
//! duplicates that the last walk found. A walk happens only when the counters show that the
//! duplicates may have changed, and only within a budget.
//!
//! The sum of `Pss` would be simpler, but needs a walk at every sample, and halves a page that the
//! X server maps too.

mod budget;
mod fork_group;
mod mappings;
mod rollup;
mod shared;

use std::{collections::HashMap, time::Instant};

use frametare_core::device::procfs::Stat;

use self::{
    budget::Budget,
    fork_group::{ForkGroup, Reading, Walk},
    shared::SharedPages,
};
use crate::process::Counters;

/// Less than this is not worth a warning, if it may have been counted twice.
const MIN_OVERCOUNT_BYTES: u64 = 1 << 20;

pub(crate) struct MemoryAccount {
    sample: Sample,
    /// By the address of their stack, which forks have in common.
    groups: HashMap<u64, ForkGroup>,
    fork_budget: Budget,
    shared: SharedPages,
    /// Apart from the other, so that busy forks do not hold up the figure of shared memory.
    shared_budget: Budget,
    may_have_overcounted: bool,
}

/// The processes that have been added since the last total.
#[derive(Default)]
struct Sample {
    /// The anonymous memory of those that are in no group.
    ungrouped_bytes: u64,
    grouped: HashMap<u64, Vec<Reading>>,
    shared_bytes: HashMap<u32, u64>,
}

impl MemoryAccount {
    /// The shared memory that this process has mapped now is left out of every total.
    pub fn new() -> Self {
        Self {
            sample: Sample::default(),
            groups: HashMap::new(),
            fork_budget: Budget::new(),
            shared: SharedPages::new(),
            shared_budget: Budget::new(),
            may_have_overcounted: false,
        }
    }

    /// Adds a process that shares no anonymous memory with the others.
    pub fn add(&mut self, pid: u32, counters: &Counters) {
        self.sample.ungrouped_bytes += self.add_shared(pid, counters).unwrap_or(0);
    }

    /// Adds a process that may be a fork of another, or have forks.
    pub fn add_member(&mut self, pid: u32, stat: &Stat, counters: &Counters) {
        let Some(bytes) = self.add_shared(pid, counters) else { return };
        if let Some(address) = stat.stack_address {
            let fault_bytes = stat.faults.saturating_mul(rustix::param::page_size() as u64);
            let reading = Reading {
                id: (pid, stat.started),
                parent: stat.parent,
                bytes,
                fault_bytes,
                is_fork: stat.is_fork,
            };
            self.sample.grouped.entry(address).or_default().push(reading);
        } else {
            // What hides its stack from us hides its page tables too.
            self.may_have_overcounted |= stat.is_fork && bytes >= MIN_OVERCOUNT_BYTES;
            self.sample.ungrouped_bytes += bytes;
        }
    }

    /// Returns the rest of its memory, which is anonymous.
    fn add_shared(&mut self, pid: u32, counters: &Counters) -> Option<u64> {
        let bytes = counters.memory_bytes?;
        self.sample.shared_bytes.insert(pid, counters.shared_bytes);
        Some(bytes - counters.shared_bytes)
    }

    /// The memory of the processes that were added since the last call. `None` if none had a figure.
    pub fn take_total(&mut self, now: Instant) -> Option<u64> {
        let Sample { ungrouped_bytes, grouped, shared_bytes } = std::mem::take(&mut self.sample);
        self.groups.retain(|address, _| grouped.contains_key(address));
        for (address, readings) in grouped {
            self.groups.entry(address).or_default().follow(&readings);
        }
        self.walk_fork_groups(now);
        let grouped_bytes: u64 = self.groups.values().map(ForkGroup::bytes).sum();
        let shared_total = self.shared.total(&shared_bytes, &mut self.shared_budget, now);
        self.may_have_overcounted |= self.shared.unchecked_bytes() >= MIN_OVERCOUNT_BYTES;
        (!shared_bytes.is_empty()).then_some(ungrouped_bytes + grouped_bytes + shared_total)
    }

    pub fn may_have_overcounted(&self) -> bool {
        self.may_have_overcounted
    }

    fn walk_fork_groups(&mut self, now: Instant) {
        let mut due = Vec::from_iter(self.groups.iter_mut().filter(|(_, group)| group.is_due()));
        // The budget may not reach to all of them.
        due.sort_by_key(|(_, group)| std::cmp::Reverse(group.uncertain_bytes()));
        for (address, group) in due {
            let walk = self.fork_budget.spend(now, || rollup::walk(*address, &group.pids()));
            let Some(walk) = walk else { return };
            self.may_have_overcounted |= matches!(walk, Walk::Refused);
            group.correct(walk);
        }
    }
}
