//! Finds the objects that were created between two snapshots and are still alive.

use std::{collections::BTreeMap, sync::Arc};

use frametare_core::OTHER_LABELS;

use crate::{
    groups::GroupTally,
    growth::{Group, Growth},
    ledger::Ledger,
    tally::Totals,
};

/// A point in one ledger's history. Taking a snapshot copies nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Snapshot(u64);

impl Ledger {
    /// Marks the current point, for [`Ledger::diff`].
    pub fn snapshot(&self) -> Snapshot {
        Snapshot(self.0.book().serial)
    }

    /// The objects that were created between two of this ledger's snapshots and are alive now. It
    /// visits every live object, and blocks tracking on other threads meanwhile.
    pub fn diff(&self, from: Snapshot, to: Snapshot) -> Growth {
        let alive = self.0.book().live_groups(from.min(to).0..from.max(to).0);
        Growth::new(alive.into_iter().map(|(_, group)| group))
    }

    /// Runs `work`, and panics if any group ends with more objects or bytes than it began with.
    /// A cache that drops an old entry for each new one passes.
    ///
    /// ```should_panic
    /// # use frametare_ledger::{Kind, Ledger};
    /// # let ledger = Ledger::builder().any_thread(true).build();
    /// let mut cache = Vec::new();
    /// ledger.assert_no_growth(|| cache.push(ledger.track(Kind::Texture, "thumbnail", 4096)));
    /// ```
    ///
    /// # Panics
    ///
    /// If any group grew, unless the thread is already panicking.
    #[track_caller]
    pub fn assert_no_growth<T>(&self, work: impl FnOnce() -> T) -> T {
        let book = self.0.book();
        let before: Vec<Totals> = book.index.groups.iter().map(|group| group.live.get()).collect();
        let start = book.serial;
        drop(book);

        let result = work();

        let book = self.0.book();
        let created = book.live_groups(start..book.serial);
        let changes = book.index.groups.iter().enumerate().map(|(number, tally)| {
            let before = before.get(number).copied().unwrap_or_default();
            (tally, Change { before, after: tally.live.get() })
        });
        // Labels that appeared or vanished are summed per site: one may have replaced another.
        let is_turnover = |tally: &GroupTally, change: &Change| {
            change.before.count == 0 || change.after.count == 0 || tally.label == OTHER_LABELS
        };
        let mut turnover = BTreeMap::<u64, Change>::new();
        for (tally, change) in changes.clone().filter(|(tally, change)| is_turnover(tally, change))
        {
            let site = turnover.entry(tally.site_fingerprint).or_default();
            site.before = site.before + change.before;
            site.after = site.after + change.after;
        }
        let grown = changes.filter_map(|(tally, change)| {
            let site =
                turnover.get(&tally.site_fingerprint).filter(|_| is_turnover(tally, &change));
            (change.has_grown() && site.is_none_or(Change::has_grown)).then(|| Group {
                count: change.after.count.saturating_sub(change.before.count),
                bytes: change.after.bytes.saturating_sub(change.before.bytes),
                backtrace: (created.iter().find(|(other, _)| Arc::ptr_eq(other, tally)))
                    .and_then(|(_, group)| group.backtrace.clone()),
                ..Group::empty(tally)
            })
        });
        let growth = Growth::new(grown);
        drop(book);
        assert!(growth.is_empty() || std::thread::panicking(), "GPU memory grew by\n{growth}");
        result
    }
}

/// A group's or a site's totals before and after some work.
#[derive(Default)]
struct Change {
    before: Totals,
    after: Totals,
}

impl Change {
    fn has_grown(&self) -> bool {
        self.after.count > self.before.count || self.after.bytes > self.before.bytes
    }
}
