//! The shared memory of a set of processes: `MAP_SHARED` anonymous mappings, `memfd`s, System V
//! segments and files in a tmpfs.
//!
//! A page counts in full if any of them has touched it, whoever else maps it. Page tables are
//! walked only for the objects that they map more than once, and for the recorder's own.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    process,
    time::Instant,
};

use super::{
    budget::Budget,
    mappings::{self, Device, Mapping, Object},
};
use crate::process::Process;

/// Walking a mapping takes time even where it has no pages, and some apps reserve terabytes.
const MAX_WALKED_BYTES: u64 = 64 << 30;

pub(super) struct SharedPages {
    tmpfs: Vec<Device>,
    /// What the recorder maps itself: the hooks' rings.
    own_objects: HashSet<Object>,
    /// The processes that have any shared memory.
    holders: HashMap<u32, Holder>,
    /// The last total.
    bytes: u64,
    unchecked_bytes: u64,
    has_changed: bool,
}

#[derive(Default)]
struct Holder {
    /// `RssShmem`.
    counter_bytes: u64,
    rings: Vec<Mapping>,
    ring_bytes: u64,
    /// What the counter has twice because this process maps it twice.
    repeated_bytes: u64,
}

impl Holder {
    fn app_bytes(&self) -> u64 {
        self.counter_bytes.saturating_sub(self.ring_bytes)
    }

    fn distinct_bytes(&self) -> u64 {
        self.app_bytes().saturating_sub(self.repeated_bytes)
    }

    fn read_rings(&mut self, pid: u32) {
        let parts = mappings::touched(pid, &self.rings).unwrap_or_default();
        self.ring_bytes = sum_bytes(&parts);
    }
}

impl SharedPages {
    pub fn new() -> Self {
        let tmpfs = mappings::tmpfs_devices();
        let own = mappings::read(process::id(), &tmpfs).unwrap_or_default();
        let own = own.iter().filter(|mapping| !mapping.is_private);
        Self {
            tmpfs,
            own_objects: own.map(|mapping| mapping.object).collect(),
            holders: HashMap::new(),
            bytes: 0,
            unchecked_bytes: 0,
            has_changed: false,
        }
    }

    /// `counters` has each process's `RssShmem`.
    pub fn total(
        &mut self,
        counters: &HashMap<u32, u64>,
        budget: &mut Budget,
        now: Instant,
    ) -> u64 {
        self.follow(counters);
        if self.has_changed {
            self.has_changed = budget.spend(now, || self.walk()).is_none();
        }
        if self.has_changed {
            // A counter does not say whether a page is new to all, so the total moves only as far as it must.
            let sizes = || self.holders.values().map(Holder::distinct_bytes);
            self.bytes = self.bytes.clamp(sizes().max().unwrap_or(0), sizes().sum());
        }
        self.bytes
    }

    /// How much of the total may be there twice, because the last walk could not look at it.
    pub fn unchecked_bytes(&self) -> u64 {
        self.unchecked_bytes
    }

    fn follow(&mut self, counters: &HashMap<u32, u64>) {
        let mut before = std::mem::take(&mut self.holders);
        for (&pid, &bytes) in counters.iter().filter(|(_, bytes)| **bytes > 0) {
            let mut holder = before.remove(&pid).unwrap_or_default();
            if bytes != holder.counter_bytes {
                let old_app_bytes = holder.app_bytes();
                holder.counter_bytes = bytes;
                // A ring gains a page every few frames, which is no reason for a walk.
                holder.read_rings(pid);
                self.has_changed |= holder.app_bytes() != old_app_bytes;
            }
            self.holders.insert(pid, holder);
        }
        self.has_changed |= !before.is_empty();
    }

    fn walk(&mut self) {
        let mut mapped = HashMap::new();
        for (&pid, holder) in &mut self.holders {
            let Some(all) = mappings::read(pid, &self.tmpfs) else { continue };
            let (rings, others): (Vec<_>, Vec<_>) =
                all.into_iter().partition(|mapping| self.own_objects.contains(&mapping.object));
            holder.rings = rings;
            holder.read_rings(pid);
            mapped.insert(pid, others);
        }
        let repeated = repeated_objects(mapped.values().flatten());

        let (mut all_parts, mut unrepeated_bytes, mut unchecked_bytes) = (Vec::new(), 0, 0);
        let has_several = self.holders.len() > 1;
        for (&pid, holder) in &mut self.holders {
            let parts = mapped.remove(&pid).and_then(|mut mappings| {
                mappings.retain(|mapping| repeated.contains(&mapping.object));
                let sizes = mappings.iter().map(|mapping| mapping.range.end - mapping.range.start);
                (sizes.sum::<u64>() <= MAX_WALKED_BYTES)
                    .then(|| mappings::touched(pid, &mappings))?
            });
            // What it has unmapped since its counter was read was not walked, and would count as its own.
            let freed_bytes = holder.counter_bytes.saturating_sub(counter_bytes(pid));
            let app_bytes = holder.app_bytes().saturating_sub(freed_bytes);
            if parts.is_none() && has_several {
                unchecked_bytes += app_bytes;
            }
            let parts = parts.unwrap_or_default();
            holder.repeated_bytes = sum_bytes(&parts) - union_bytes(&parts);
            unrepeated_bytes += app_bytes.saturating_sub(sum_bytes(&parts));
            all_parts.extend(parts);
        }
        self.bytes = unrepeated_bytes + union_bytes(&all_parts);
        self.unchecked_bytes = unchecked_bytes;
    }
}

fn counter_bytes(pid: u32) -> u64 {
    let counters = Process::open(pid).and_then(|mut process| process.read());
    counters.map_or(0, |counters| counters.shared_bytes)
}

/// The objects of which some part is mapped more than once.
fn repeated_objects<'a>(mappings: impl Iterator<Item = &'a Mapping>) -> HashSet<Object> {
    let mut by_object = HashMap::<_, Vec<_>>::new();
    for Mapping { object, range, .. } in mappings {
        by_object.entry(*object).or_default().push((*object, range.clone()));
    }
    by_object.retain(|_, parts| sum_bytes(parts) > union_bytes(parts));
    by_object.into_keys().collect()
}

fn sum_bytes(parts: &[(Object, Range<u64>)]) -> u64 {
    parts.iter().map(|(_, range)| range.end - range.start).sum()
}

/// The size of the parts, with what overlaps counted once.
fn union_bytes(parts: &[(Object, Range<u64>)]) -> u64 {
    let mut parts = Vec::from_iter(parts);
    parts.sort_unstable_by_key(|(_, range)| range.start);
    let (mut ends, mut bytes) = (HashMap::new(), 0);
    for (object, range) in parts {
        let end = ends.entry(object).or_insert(0);
        bytes += range.end.saturating_sub(range.start.max(*end));
        *end = range.end.max(*end);
    }
    bytes
}
