//! Sends a census: the list of an account's largest groups of objects.

use std::{
    cell::Cell,
    cmp::Reverse,
    hash::BuildHasher,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use frametare_core::{MAX_CENSUS_LABELS, OTHER_LABELS, Occasion};
use frametare_link::{is_recording, memory};
use rustc_hash::FxBuildHasher;

use crate::{account::Account, groups::GroupTally, tally::Totals};

struct CensusRow {
    group: Arc<GroupTally>,
    totals: Totals,
    /// Whether this row sums the site's labels past [`MAX_CENSUS_LABELS`].
    is_overflow: bool,
}

pub(super) fn send_live_census(account: &Account, occasion: Occasion) {
    with_rows(
        |rows| add_live(account, rows),
        |rows| {
            account.last_live.store(hash(rows), Relaxed);
            send(account, occasion, rows);
        },
    );
}

/// Skips an unchanged census, so that a burst of markers does not fill the link's queue with
/// copies.
pub(super) fn send_census_if_changed(account: &Account) {
    with_rows(
        |rows| add_live(account, rows),
        |rows| {
            if account.last_live.swap(hash(rows), Relaxed) != hash(rows) {
                send(account, Occasion::Passing, rows);
            }
        },
    );
}

pub(crate) fn send_census(
    account: &Account,
    occasion: Occasion,
    groups: impl Iterator<Item = (Arc<GroupTally>, Totals)>,
) {
    if is_recording() {
        let rows = groups.map(|(group, totals)| CensusRow { group, totals, is_overflow: false });
        with_rows(|all| all.extend(rows), |rows| send(account, occasion, rows));
    }
}

fn add_live(account: &Account, rows: &mut Vec<CensusRow>) {
    for ledger in account.ledgers() {
        let groups = ledger.groups().map(|group| (group, group.live.get()));
        let live = groups.filter(|(_, totals)| totals.count > 0);
        rows.extend(live.map(|(group, totals)| CensusRow {
            group: group.clone(),
            totals,
            is_overflow: false,
        }));
    }
}

fn hash(rows: &[CensusRow]) -> u64 {
    rows.iter().fold(1, |hash, CensusRow { group, totals, .. }| {
        FxBuildHasher.hash_one((hash, group.fingerprint, totals.count, totals.bytes))
    })
}

/// Passes the rows that `fill` adds to `consume`: merged, limited to [`MAX_CENSUS_LABELS`] labels
/// per site, and sorted largest first.
fn with_rows(fill: impl FnOnce(&mut Vec<CensusRow>), consume: impl FnOnce(&[CensusRow])) {
    // Reused, so that a census allocates nothing once the groups have stopped changing.
    thread_local!(static ROWS: Cell<Vec<CensusRow>> = const { Cell::new(Vec::new()) });
    let mut rows = ROWS.try_with(Cell::take).unwrap_or_default();
    fill(&mut rows);
    let size =
        |row: &CensusRow| (Reverse((row.totals.bytes, row.totals.count)), row.group.fingerprint);

    rows.sort_unstable_by_key(|row| row.group.fingerprint);
    merge(&mut rows, |one, other| one.group.fingerprint == other.group.fingerprint);

    let is_other = |row: &CensusRow| row.group.label == OTHER_LABELS;
    rows.sort_unstable_by_key(|row| (row.group.site_fingerprint, is_other(row), size(row)));
    let same_site = |one: &CensusRow, other: &CensusRow| {
        one.group.site_fingerprint == other.group.site_fingerprint
    };
    for site in rows.chunk_by_mut(same_site) {
        site.iter_mut().skip(MAX_CENSUS_LABELS).for_each(|row| row.is_overflow = true);
    }
    merge(&mut rows, |one, other| one.is_overflow && other.is_overflow && same_site(one, other));

    rows.sort_unstable_by_key(size);
    consume(&rows);
    rows.clear();
    _ = ROWS.try_with(|kept| kept.set(rows));
}

/// Adds each row to the one before it, where the two belong together.
fn merge(rows: &mut Vec<CensusRow>, belong_together: impl Fn(&CensusRow, &CensusRow) -> bool) {
    rows.dedup_by(|row, kept| {
        let is_merged = belong_together(row, kept);
        if is_merged {
            kept.totals = kept.totals + row.totals;
        }
        is_merged
    });
}

fn send(account: &Account, occasion: Occasion, rows: &[CensusRow]) {
    let groups = rows.iter().map(|CensusRow { group, totals, is_overflow }| memory::CensusGroup {
        kind: group.kind.kind.name(),
        label: if *is_overflow { OTHER_LABELS } else { &group.label },
        file: group
            .description
            .as_deref()
            .map_or(group.site.file(), |description| if *is_overflow { "" } else { description }),
        line: if group.description.is_some() { 0 } else { group.site.line() },
        count: totals.count,
        bytes: totals.bytes,
    });
    memory::census(account.names.prefix, occasion, groups);
}
