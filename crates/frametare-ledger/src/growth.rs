//! Groups of objects that leaked or grew.

use std::{backtrace::Backtrace, borrow::Cow, cmp::Reverse, fmt, panic::Location, sync::Arc};

use crate::{
    groups::GroupTally,
    tally::{Kind, Size},
};

/// The most groups that `Display` lists.
const MAX_GROUPS_SHOWN: usize = 20;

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

impl Group {
    pub(crate) fn empty(tally: &GroupTally) -> Self {
        let (kind, label, site) = (tally.kind.kind, tally.label.clone(), tally.site);
        Self { kind, label, site, count: 0, bytes: 0, backtrace: None }
    }
}

/// Groups of objects. `Display` gives a line for each of the largest.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Growth {
    /// The groups, largest first.
    pub groups: Vec<Group>,
}

impl Growth {
    pub(crate) fn new(groups: impl Iterator<Item = Group>) -> Self {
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
