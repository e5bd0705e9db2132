//! The anonymous memory of a process and its forks, which share pages until one of them writes.
//!
//! This is only the arithmetic. Between two walks:
//!
//! - A page that a member gains is its own, so growth is exact.
//! - A new fork is taken to share all that it can.
//! - A member is taken to free its own pages before those that it shares.
//! - A copy on write changes no counter but the number of faults, and waits for the next walk.
//!
//! Each guess errs towards the lower figure, and adds to the uncertainty that calls for a walk.

use std::collections::BTreeMap;

/// No walk is made to correct less than this, or less than a hundredth of the group's memory.
const MIN_TOLERANCE_BYTES: u64 = 512 << 10;
/// For how many samples a fork may still be between `vfork` and `exec`.
const MAX_VFORK_SAMPLES: u32 = 4;

/// A process id and its start time.
type Identity = (u32, u64);

/// The counters of one member.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub id: Identity,
    pub parent: u32,
    /// `RssAnon`.
    pub bytes: u64,
    /// A page for each fault since it started, which is the most that it can have copied.
    pub fault_bytes: u64,
    pub is_fork: bool,
}

/// What one member's page tables hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Pages {
    pub bytes: u64,
    /// With each page divided among the processes that have it.
    pub proportional_bytes: u64,
    /// The part of `bytes` that another process has too.
    pub shared_bytes: u64,
    /// The pages that are not anonymous. A fork inherits none of its parent's program and libraries.
    pub file_bytes: u64,
}

pub(super) enum Walk {
    /// In the order of [`ForkGroup::pids`].
    Done(Vec<Pages>),
    /// A member ended or freed shared pages meanwhile, so the parts do not add up.
    Disturbed,
    Refused,
}

#[derive(Default)]
pub(super) struct ForkGroup {
    members: BTreeMap<Identity, Member>,
    /// By how much the sum of the members' counters is too high.
    duplicate_bytes: u64,
    uncertain_bytes: u64,
    /// Whether a walk should wait for the next sample.
    is_settling: bool,
}

struct Member {
    last: Reading,
    shared_bytes: u64,
    age_samples: u32,
}

impl ForkGroup {
    pub fn bytes(&self) -> u64 {
        self.sizes().sum::<u64>() - self.duplicate_bytes
    }

    pub fn pids(&self) -> Vec<u32> {
        self.members.keys().map(|(pid, _)| *pid).collect()
    }

    pub fn uncertain_bytes(&self) -> u64 {
        self.uncertain_bytes
    }

    pub fn is_due(&self) -> bool {
        !self.is_settling && self.uncertain_bytes > self.tolerance_bytes()
    }

    /// Takes the counters of all members that there are now.
    pub fn follow(&mut self, readings: &[Reading]) {
        let mut before = std::mem::take(&mut self.members);
        let (mut newcomers, mut changed_bytes) = (Vec::new(), 0);
        let old_duplicate_bytes = self.duplicate_bytes;
        for &reading in readings {
            match before.remove(&reading.id) {
                Some(member) => changed_bytes += self.update(member, reading),
                None => newcomers.push(reading),
            }
        }
        for gone in before.values() {
            self.duplicate_bytes = self.duplicate_bytes.saturating_sub(gone.shared_bytes);
            changed_bytes += gone.shared_bytes;
        }
        // The process that the forks came from goes first.
        newcomers.sort_by_key(|reading| reading.is_fork);
        for &reading in &newcomers {
            changed_bytes += self.admit(reading);
        }
        // However busy the members are, no more than the duplicates can turn out to be copies.
        let at_stake = old_duplicate_bytes.max(self.duplicate_bytes).max(self.uncertain_bytes);
        self.uncertain_bytes = at_stake.min(self.uncertain_bytes.saturating_add(changed_bytes));
        self.keep_within_bounds();

        // A process that has just gone may still be giving up its pages. A fork that has done next
        // to nothing may be about to call `exec`.
        let is_fresh = |new: &Reading| new.is_fork && new.fault_bytes < MIN_TOLERANCE_BYTES;
        let is_unsettled = !before.is_empty() || newcomers.iter().any(is_fresh);
        // Never twice running, or a group that forks all the time would never be walked.
        self.is_settling = is_unsettled && !self.is_settling;
    }

    pub fn correct(&mut self, walk: Walk) {
        match walk {
            Walk::Done(pages) if self.has_vfork(&pages) => {}
            Walk::Done(pages) => {
                let guessed_bytes = std::mem::take(&mut self.duplicate_bytes);
                let pages = self.with_one_copy_of_each_address_space(pages);
                for (member, pages) in self.members.values_mut().zip(pages) {
                    member.last.bytes = pages.bytes;
                    member.shared_bytes = pages.shared_bytes;
                    self.duplicate_bytes += pages.bytes.saturating_sub(pages.proportional_bytes);
                }
                // The members are read one after another as they run, so a surprise is checked again.
                self.uncertain_bytes = guessed_bytes.abs_diff(self.duplicate_bytes);
            }
            Walk::Disturbed => {}
            // A guess that no walk corrects would hide every copy for good.
            Walk::Refused => (self.duplicate_bytes, self.uncertain_bytes) = (0, 0),
        }
        self.keep_within_bounds();
    }

    /// After `vfork` or `posix_spawn` a child has its parent's very page tables, and `Pss` has each page in both.
    fn has_vfork(&self, pages: &[Pages]) -> bool {
        let all = || self.members.values().zip(pages);
        let mut young = all().filter(|(member, _)| member.age_samples < MAX_VFORK_SAMPLES);
        young.any(|(child, own)| {
            all().any(|(parent, pages)| {
                parent.last.id.0 == child.last.parent && pages.file_bytes == own.file_bytes
            })
        })
    }

    /// A child of `clone(CLONE_VM)` keeps its parent's page tables for good.
    fn with_one_copy_of_each_address_space(&self, pages: Vec<Pages>) -> Vec<Pages> {
        let all = || self.members.values().zip(&pages);
        let each = all().map(|(child, own)| {
            let is_parents =
                all().any(|(parent, pages)| parent.last.id.0 == child.last.parent && pages == own);
            if is_parents {
                Pages { proportional_bytes: 0, shared_bytes: own.bytes, ..*own }
            } else {
                *own
            }
        });
        each.collect()
    }

    /// Returns how much of what it shared it may have copied or freed.
    fn update(&mut self, mut member: Member, reading: Reading) -> u64 {
        let Member { last, shared_bytes, .. } = member;
        let unshared_bytes = shared_bytes.saturating_sub(reading.bytes);
        self.duplicate_bytes = self.duplicate_bytes.saturating_sub(unshared_bytes);
        member.last = reading;
        member.shared_bytes -= unshared_bytes;
        member.age_samples = member.age_samples.saturating_add(1);
        self.members.insert(reading.id, member);
        let freed_bytes = last.bytes.saturating_sub(reading.bytes);
        shared_bytes.min(freed_bytes + reading.fault_bytes.saturating_sub(last.fault_bytes))
    }

    /// Returns how much it is taken to have inherited.
    fn admit(&mut self, reading: Reading) -> u64 {
        let largest = self.members.values_mut().max_by_key(|member| member.last.bytes);
        let mut shared_bytes = 0;
        // Without address randomisation, two runs of one program are in one group too.
        if let Some(parent) = largest.filter(|_| reading.is_fork) {
            shared_bytes = reading.bytes.min(parent.last.bytes);
            parent.shared_bytes = parent.shared_bytes.max(shared_bytes);
        }
        self.duplicate_bytes += shared_bytes;
        self.members.insert(reading.id, Member { last: reading, shared_bytes, age_samples: 0 });
        shared_bytes
    }

    /// The group has at least what its largest member has.
    fn keep_within_bounds(&mut self) {
        let beside_largest = self.sizes().sum::<u64>() - self.sizes().max().unwrap_or(0);
        self.duplicate_bytes = self.duplicate_bytes.min(beside_largest);
        self.uncertain_bytes = self.uncertain_bytes.min(beside_largest);
        for member in self.members.values_mut() {
            member.shared_bytes = member.shared_bytes.min(self.duplicate_bytes);
        }
    }

    fn sizes(&self) -> impl Iterator<Item = u64> {
        self.members.values().map(|member| member.last.bytes)
    }

    fn tolerance_bytes(&self) -> u64 {
        MIN_TOLERANCE_BYTES.max(self.bytes() / 100)
    }
}

#[cfg(test)]
mod tests;
