//! What was made between two points and is still alive.

use std::{
    backtrace::Backtrace, borrow::Cow, cmp::Reverse, collections::BTreeMap, fmt, ops::Range,
    panic::Location, sync::Arc,
};

use frametare_core::OTHER_LABELS;

use crate::{Kind, Ledger, Totals, book::Book, groups::GroupTally, tally::Size};

/// The most groups that are written out.
const MOST_SHOWN: usize = 20;

/// A point in one ledger's life. Taking one copies nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Snapshot(u64);

/// Objects of one kind and label that were made at one place.
///
/// In a label that was made at run time, each run of digits stands as `#`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Group {
    /// What sort they are.
    pub kind: Kind,
    /// The app's words.
    pub label: Cow<'static, str>,
    /// Where they were made.
    pub site: &'static Location<'static>,
    /// How many.
    pub count: u64,
    /// Their size together.
    pub bytes: u64,
    /// The backtrace of one of them, if the ledger keeps backtraces.
    pub backtrace: Option<Arc<Backtrace>>,
}

/// Groups of objects. `Display` gives a line for each of the largest.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Growth {
    /// The largest first.
    pub groups: Vec<Group>,
}

impl Growth {
    pub(crate) fn of(groups: impl Iterator<Item = Group>) -> Self {
        let mut groups: Vec<_> = groups.collect();
        groups.sort_by_key(|group| Reverse((group.bytes, group.count)));
        Self { groups }
    }

    /// Whether there is nothing in it.
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }
}

impl fmt::Display for Growth {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for Group { kind, label, site, count, bytes, backtrace } in
            self.groups.iter().take(MOST_SHOWN)
        {
            let (size, kind, file, line) = (Size(*bytes), kind.name(), site.file(), site.line());
            writeln!(out, "{size} in {count} × {kind} {label:?}, made at {file}:{line}")?;
            backtrace.iter().try_for_each(|backtrace| writeln!(out, "{backtrace}"))?;
        }
        match self.groups.len().saturating_sub(MOST_SHOWN) {
            0 => Ok(()),
            more => writeln!(out, "and {more} more groups"),
        }
    }
}

impl Ledger {
    /// This point, for [`Ledger::diff`].
    pub fn snapshot(&self) -> Snapshot {
        Snapshot(self.book().serial)
    }

    /// What was made between two of this ledger's snapshots and is alive now. It visits every live
    /// object, and other threads' tracking waits meanwhile.
    pub fn diff(&self, from: Snapshot, to: Snapshot) -> Growth {
        let alive = alive(&self.book(), from.min(to).0..from.max(to).0);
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
    #[track_caller]
    pub fn assert_no_growth<T>(&self, work: impl FnOnce() -> T) -> T {
        let book = self.book();
        let before: Vec<Totals> = book.index.groups.iter().map(|group| group.live.get()).collect();
        let start = book.serial;
        drop(book);

        let result = work();

        let book = self.book();
        let made = alive(&book, start..book.serial);
        let changes = book.index.groups.iter().enumerate().map(|(number, tally)| {
            (tally, before.get(number).copied().unwrap_or_default(), tally.live.get())
        });
        let has_grown =
            |before: Totals, now: Totals| now.count > before.count || now.bytes > before.bytes;
        // Labels that came or went are judged together, for each site: one may have replaced another.
        let came_or_went = |tally: &GroupTally, before: Totals, now: Totals| {
            before.count == 0 || now.count == 0 || tally.label == OTHER_LABELS
        };
        let mut turnover = BTreeMap::<u64, [Totals; 2]>::new();
        for (tally, before, now) in changes.clone().filter(|it| came_or_went(it.0, it.1, it.2)) {
            let [then, since] = turnover.entry(tally.site_fingerprint).or_default();
            (*then, *since) = (*then + before, *since + now);
        }
        let grown = changes.filter_map(|(tally, before, now)| {
            let site =
                turnover.get(&tally.site_fingerprint).filter(|_| came_or_went(tally, before, now));
            (has_grown(before, now) && site.is_none_or(|[then, since]| has_grown(*then, *since)))
                .then(|| Group {
                    count: now.count.saturating_sub(before.count),
                    bytes: now.bytes.saturating_sub(before.bytes),
                    backtrace: (made.iter().find(|(other, _)| Arc::ptr_eq(other, tally)))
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

/// The live objects with these serials, by group.
pub(crate) fn alive(book: &Book, serials: Range<u64>) -> Vec<(Arc<GroupTally>, Group)> {
    let mut groups = BTreeMap::new();
    for slot in book.slots.live().filter(|slot| serials.contains(&slot.serial)) {
        let (_, group) = groups.entry(slot.group).or_insert_with(|| {
            let backtrace = slot.rare.as_ref().and_then(|rare| rare.backtrace.clone());
            (book.group(slot).clone(), Group { backtrace, ..empty_group(book.group(slot)) })
        });
        group.count += 1;
        group.bytes = group.bytes.saturating_add(slot.bytes);
    }
    groups.into_values().collect()
}

fn empty_group(tally: &GroupTally) -> Group {
    let (kind, label, site) = (tally.kind.kind, tally.label.clone(), tally.site);
    Group { kind, label, site, count: 0, bytes: 0, backtrace: None }
}
