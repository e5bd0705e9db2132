//! A census lists the groups of objects that hold a ledger's GPU memory at one moment. Comparing
//! two shows what grew.

use std::{collections::BTreeMap, time::Duration};

use serde::Serialize;

use crate::{ledger_names::APP_LEDGER, named::named_enum};

/// The most groups that a census lists. The rest are only in its totals.
pub const MAX_CENSUS_GROUPS: usize = 64;
/// The most labels of one kind and site that a census lists, so that one cache does not crowd out
/// all other groups.
pub const MAX_CENSUS_LABELS: usize = 16;
/// The label of the group that has a site's remaining objects.
pub const OTHER_LABELS: &str = "(other labels)";

named_enum! {
    /// When a census was taken, and so what it counts.
    Occasion {
        /// Live objects at some moment between frames. Such a census is stored only if it later
        /// becomes a `Marker` or `End` census.
        Passing = "passing",
        /// Live objects at the end of a frame. Only the first such census is stored.
        Frame = "frame",
        /// Live objects at a marker.
        Marker = "marker",
        /// Live objects in the last census received.
        End = "end",
        /// Objects that were alive when their context was destroyed. There may be none.
        Leaked = "leaked",
        /// Objects that were marked for clean-up and outlived their frame.
        Swept = "swept",
        /// A context was created. The census is empty.
        Created = "created",
        /// Live objects in the frame with the most bytes since the last marker, if that is more
        /// than at the end.
        Peak = "peak",
        /// Live objects when the process exited without destroying a context.
        Exit = "exit",
    }
}

/// The objects of one kind and label that were made at one place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ObjectGroup {
    /// The objects' kind, such as `Texture`.
    pub kind: String,
    /// The label that the app gave the objects.
    pub label: String,
    /// Where the objects were created, as `file:line`. From the Vulkan layer, a description of the
    /// first object instead.
    pub site: String,
    /// The number of objects.
    pub count: u64,
    /// The objects' total size.
    pub bytes: u64,
}

/// The largest groups of a process's objects.
#[derive(Clone, Debug, PartialEq)]
pub struct Census {
    /// When the census was taken.
    pub at: Duration,
    /// The prefix of the ledger's metric names, such as `gpu.memory`.
    pub ledger: String,
    /// The id of the process that owns the objects.
    pub subject: u32,
    /// Why the census was taken, which decides what it counts.
    pub occasion: Occasion,
    /// The marker's name. `None` unless the occasion is a marker.
    pub marker: Option<String>,
    /// The number of objects, including those in no listed group.
    pub count: u64,
    /// The total size of all `count` objects.
    pub bytes: u64,
    /// The listed groups, largest first.
    pub groups: Vec<ObjectGroup>,
}

/// By how much a group grew.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct GroupGrowth {
    /// The group, with what it gained as its count and bytes.
    #[serde(flatten)]
    pub gain: ObjectGroup,
    /// Whether the earlier census may have left the group unlisted, so that `gain` is a lower
    /// bound.
    pub at_least: bool,
    /// The group's size in the later census.
    pub bytes_after: u64,
}

impl ObjectGroup {
    /// Sums the groups that have the same kind, label and site. The largest comes first.
    pub fn merge<'a>(groups: impl IntoIterator<Item = &'a Self>) -> Vec<Self> {
        let mut merged = BTreeMap::new();
        for group in groups {
            let sum =
                merged.entry(group.key()).or_insert(Self { count: 0, bytes: 0, ..group.clone() });
            sum.count = sum.count.saturating_add(group.count);
            sum.bytes = sum.bytes.saturating_add(group.bytes);
        }
        let mut merged: Vec<_> = merged.into_values().collect();
        merged.sort_by_key(|group| std::cmp::Reverse((group.bytes, group.count)));
        merged
    }

    fn key(&self) -> (&str, &str, &str) {
        (&self.kind, &self.label, &self.site)
    }

    fn site_key(&self, has_sites: bool) -> SiteKey<'_> {
        SiteKey { kind: &self.kind, site: &self.site, label: (!has_sites).then_some(&self.label) }
    }

    fn size(&self) -> Size {
        Size { count: self.count, bytes: self.bytes }
    }
}

#[derive(Clone, Copy, Default)]
struct Size {
    count: u64,
    bytes: u64,
}

/// Groups with equal keys may replace each other between two censuses.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SiteKey<'a> {
    kind: &'a str,
    site: &'a str,
    /// `None` where the ledger reports real sites.
    label: Option<&'a str>,
}

/// One site's groups in two censuses, by label.
#[derive(Default)]
struct SiteGroups<'a> {
    before: BTreeMap<&'a str, &'a ObjectGroup>,
    after: BTreeMap<&'a str, &'a ObjectGroup>,
}

impl Census {
    /// The count and bytes of the objects that are in no listed group.
    pub fn unlisted(&self) -> (u64, u64) {
        self.groups.iter().fold((self.count, self.bytes), |(count, bytes), group| {
            (count.saturating_sub(group.count), bytes.saturating_sub(group.bytes))
        })
    }

    /// The groups that are certain to hold more than they did in `earlier`, largest gain first.
    ///
    /// Where a site has lost some labels and gained others, as a cache of files does, those labels
    /// count as one group. The Vulkan layer reports no sites, so each of its labels is compared
    /// separately.
    pub fn growth_since(&self, earlier: &Self) -> Vec<GroupGrowth> {
        let (before, after) =
            (ObjectGroup::merge(&earlier.groups), ObjectGroup::merge(&self.groups));
        let mut sites = BTreeMap::<_, SiteGroups>::new();
        let has_sites = self.ledger == APP_LEDGER.prefix;
        for group in &before {
            sites.entry(group.site_key(has_sites)).or_default().before.insert(&group.label, group);
        }
        for group in &after {
            sites.entry(group.site_key(has_sites)).or_default().after.insert(&group.label, group);
        }
        let mut grown = Vec::new();
        // Labels that are in both censuses are compared and taken out of these two maps.
        for SiteGroups { before: mut removed, after: mut added } in sites.into_values() {
            added.retain(|label, group| {
                let in_both = (*label != OTHER_LABELS).then(|| removed.remove(label)).flatten();
                if let Some(before) = in_both {
                    grown.extend(gain(group, before.size(), false));
                }
                in_both.is_none()
            });
            let (removed, added): (Vec<_>, Vec<_>) =
                (removed.into_values().collect(), added.into_values().collect());
            let pools: Vec<&[&ObjectGroup]> =
                if removed.is_empty() { added.chunks(1).collect() } else { vec![&added] };
            for pool in pools {
                let replaced = pooled(&removed).map(|group| group.size()).unwrap_or_default();
                let unlisted = earlier.max_unlisted(pool.len());
                let max_before = Size {
                    count: replaced.count.saturating_add(unlisted.count),
                    bytes: replaced.bytes.saturating_add(unlisted.bytes),
                };
                grown.extend(
                    pooled(pool).and_then(|pool| gain(&pool, max_before, unlisted.count > 0)),
                );
            }
        }
        grown.sort_by_key(|grown| std::cmp::Reverse(grown.gain.bytes));
        grown
    }

    /// The most objects and bytes that this many groups can have had without being listed.
    fn max_unlisted(&self, groups: usize) -> Size {
        let (count, bytes) = self.unlisted();
        let smallest = self.groups.iter().map(|group| group.bytes).min().unwrap_or(u64::MAX);
        Size { count, bytes: bytes.min(smallest.saturating_mul(groups as u64)) }
    }
}

fn gain(group: &ObjectGroup, Size { count, bytes }: Size, at_least: bool) -> Option<GroupGrowth> {
    ((group.bytes, group.count) > (bytes, count)).then(|| GroupGrowth {
        gain: ObjectGroup {
            count: group.count.saturating_sub(count),
            bytes: group.bytes - bytes,
            ..group.clone()
        },
        at_least,
        bytes_after: group.bytes,
    })
}

/// Sums one site's groups. The label is that of the largest group other than [`OTHER_LABELS`].
fn pooled(groups: &[&ObjectGroup]) -> Option<ObjectGroup> {
    let largest = groups.iter().max_by_key(|group| (group.label != OTHER_LABELS, group.bytes))?;
    let sum = |part: fn(&ObjectGroup) -> u64| {
        groups.iter().fold(0, |sum, group| part(group).saturating_add(sum))
    };
    let label = format!("{}{}", largest.label, if groups.len() > 1 { " and others" } else { "" });
    Some(ObjectGroup {
        label,
        count: sum(|group| group.count),
        bytes: sum(|group| group.bytes),
        ..(*largest).clone()
    })
}
