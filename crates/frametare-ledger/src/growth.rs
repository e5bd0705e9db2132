//! Finds the objects that were created between two snapshots and are still alive.

use std::{
    backtrace::Backtrace, borrow::Cow, cmp::Reverse, collections::BTreeMap, fmt, ops::Range,
    panic::Location, sync::Arc,
};

use frametare_core::OTHER_LABELS;

use crate::{Kind, Ledger, Totals, book::Book, groups::GroupTally, tally::Size};

/// The most groups that `Display` lists.
const MAX_GROUPS_SHOWN: usize = 20;

/// A point in one ledger's history. Taking a snapshot copies nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Snapshot(u64);

/// Objects of one kind and label that were made at one place.
///
/// In a label that was built at run time, each run of digits is replaced by `#`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Group {
    /// The objects' kind.
    pub kind: Kind,
    /// The label that the app gave the objects.
    pub label: Cow<'static, str>,
    /// The source location where the objects were tracked.
    pub site: &'static Location<'static>,
    /// The number of objects.
    pub count: u64,
    /// The objects' total size.
    pub bytes: u64,
    /// The backtrace of one of the objects. `None` unless the ledger keeps backtraces.
    pub backtrace: Option<Arc<Backtrace>>,
}

/// Groups of objects. `Display` gives a line for each of the largest.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Growth {
    /// The groups, largest first.
    pub groups: Vec<Group>,
}

impl Growth {
    pub(crate) fn of(groups: impl Iterator<Item = Group>) -> Self {
        let mut groups: Vec<_> = groups.collect();
        groups.sort_by_key(|group| Reverse((group.bytes, group.count)));
        Self { groups }
    }

    /// Whether there are no groups.
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }
}

impl fmt::Display for Growth {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for Group { kind, label, site, count, bytes, backtrace } in
            self.groups.iter().take(MAX_GROUPS_SHOWN)
        {
            let size = Size(*bytes);
            let kind = kind.name();
            let file = site.file();
            let line = site.line();
            writeln!(out, "{size} in {count} × {kind} {label:?}, made at {file}:{line}")?;
            backtrace.iter().try_for_each(|backtrace| writeln!(out, "{backtrace}"))?;
        }
        match self.groups.len().saturating_sub(MAX_GROUPS_SHOWN) {
            0 => Ok(()),
            more => writeln!(out, "and {more} more groups"),
        }
    }
}

impl Ledger {
    /// Marks the current point, for [`Ledger::diff`].
    pub fn snapshot(&self) -> Snapshot {
        Snapshot(self.book().serial)
    }

    /// The objects that were created between two of this ledger's snapshots and are alive now. It
    /// visits every live object, and blocks tracking on other threads meanwhile.
    pub fn diff(&self, from: Snapshot, to: Snapshot) -> Growth {
        let alive = live_groups(&self.book(), from.min(to).0..from.max(to).0);
        Growth::of(alive.into_iter().map(|(_, group)| group))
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
        let book = self.book();
        let before: Vec<Totals> = book.index.groups.iter().map(|group| group.live.get()).collect();
        let start = book.serial;
        drop(book);

        let result = work();

        let book = self.book();
        let created = live_groups(&book, start..book.serial);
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
                ..empty_group(tally)
            })
        });
        let growth = Growth::of(grown);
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

/// The live objects with these serials, by group.
pub(crate) fn live_groups(book: &Book, serials: Range<u64>) -> Vec<(Arc<GroupTally>, Group)> {
    let mut groups = BTreeMap::new();
    for slot in book.slots.live().filter(|slot| serials.contains(&slot.serial)) {
        let (_, group) = groups.entry(slot.group).or_insert_with(|| {
            let backtrace = slot.extras.as_ref().and_then(|extras| extras.backtrace.clone());
            (book.group(slot).clone(), Group { backtrace, ..empty_group(book.group(slot)) })
        });
        group.count += 1;
        group.bytes = group.bytes.saturating_add(slot.bytes);
    }
    groups.into_values().collect()
}

fn empty_group(tally: &GroupTally) -> Group {
    let kind = tally.kind.kind;
    let label = tally.label.clone();
    let site = tally.site;
    Group { kind, label, site, count: 0, bytes: 0, backtrace: None }
}
