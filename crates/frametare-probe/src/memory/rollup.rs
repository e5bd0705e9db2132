//! Walks the page tables of a group of forks, through `smaps_rollup`.

use std::fs;

use frametare_core::device::procfs::{Stat, field_bytes};

use super::fork_group::{Pages, Walk};
use crate::process::Process;

pub(super) fn walk(stack_address: u64, pids: &[u32]) -> Walk {
    let read = |pid: &u32| parse(&fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?);
    let pages = Vec::from_iter(pids.iter().map(read));
    let is_undisturbed = |(pid, pages): (&u32, &Option<Pages>)| {
        let shared_bytes = pages.map_or(0, |pages| pages.shared_bytes);
        // The counter is less exact than the walk.
        anonymous_bytes(*pid, stack_address).is_some_and(|bytes| bytes >= shared_bytes / 8 * 7)
    };
    if !pids.iter().zip(&pages).all(is_undisturbed) {
        return Walk::Disturbed;
    }
    pages.into_iter().collect::<Option<_>>().map_or(Walk::Refused, Walk::Done)
}

/// `None` if the process has ended or called `exec`.
fn anonymous_bytes(pid: u32, stack_address: u64) -> Option<u64> {
    let counters = Process::open(pid).ok()?.read().ok()?;
    let stat = Stat::parse(&fs::read(format!("/proc/{pid}/stat")).ok()?)?;
    let bytes = counters.memory_bytes? - counters.shared_bytes;
    (stat.stack_address == Some(stack_address)).then_some(bytes)
}

/// `None` before Linux 5.3, which has no `Pss_Anon`.
fn parse(rollup: &str) -> Option<Pages> {
    let bytes = field_bytes(rollup, "Anonymous:")?;
    let proportional_bytes = field_bytes(rollup, "Pss_Anon:")?;
    // `Shared_Dirty` has shared memory too. But a page that is shared is at least half others'.
    let others_bytes = bytes.saturating_sub(proportional_bytes);
    let shared_bytes = field_bytes(rollup, "Shared_Dirty:")?.clamp(others_bytes, 2 * others_bytes);
    let file_bytes = field_bytes(rollup, "Rss:")?.saturating_sub(bytes);
    Some(Pages { bytes, proportional_bytes, shared_bytes: shared_bytes.min(bytes), file_bytes })
}
