//! Who holds a ledger's GPU memory at one moment, and what grew between two moments.

use std::{collections::BTreeMap, time::Duration};

use serde::Serialize;

use crate::{metric::APP_LEDGER, named::named_enum};

/// The most groups that a census lists. The rest are only in its totals.
pub const MAX_CENSUS_GROUPS: usize = 64;
/// The most labels of one kind and site that it lists, so that one cache does not crowd out all else.
pub const MAX_CENSUS_LABELS: usize = 16;
/// The label of the group that has a site's remaining objects.
pub const OTHER_LABELS: &str = "(other labels)";

named_enum! {
    /// When a census was taken, and so what it counts.
    Occasion {
        /// What is alive at some moment between frames. It is only stored as a later occasion.
        Passing = "passing",
        /// What is alive at the end of a frame. The first of these is stored.
        Frame = "frame",
        /// What is alive at a marker.
        Marker = "marker",
        /// The last that was heard of what is alive.
        End = "end",
        /// What a context left alive when it was destroyed. It may be nothing.
        Leaked = "leaked",
        /// What was marked for clean-up and outlived its frame.
        Swept = "swept",
        /// Nothing: a context has been created.
        Created = "created",
        /// The frame with most alive since the last marker, where that is more than at the end.
        Peak = "peak",
        /// What was alive when the process exited with a context not destroyed.
        Exit = "exit",
    }
}

/// The objects of one kind and label that were made at one place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Group {
    /// Such as `Texture`.
    pub kind: String,
    /// The app's words.
    pub label: String,
    /// Where they were made, as `file:line`. From the Vulkan layer, what the first of them was like.
    pub site: String,
    /// How many.
    pub count: u64,
    /// Their size together.
    pub bytes: u64,
}

/// The largest groups of a process's objects.
#[derive(Clone, Debug, PartialEq)]
pub struct Census {
    /// When.
    pub at: Duration,
    /// What the names of its ledger's metrics start with, such as `gpu.memory`.
    pub ledger: String,
    /// Which process it is about.
    pub subject: u32,
    /// What it counts.
    pub occasion: Occasion,
    /// The marker's name, if that is the occasion.
    pub marker: Option<String>,
    /// How many objects there are, listed or not.
    pub count: u64,
    /// Their size together.
    pub bytes: u64,
    /// The largest first.
    pub groups: Vec<Group>,
}

/// By how much a group grew.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Grown {
    /// The group, with what it gained as its count and bytes.
    #[serde(flatten)]
    pub gain: Group,
    /// Whether it was too small to be listed before, so that it may have gained more.
    pub at_least: bool,
    /// Its size afterwards.
    pub bytes_after: u64,
}

impl Group {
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
}

impl Census {
    /// The count and bytes of the objects that are in no listed group.
    pub fn unlisted(&self) -> (u64, u64) {
        self.groups.iter().fold((self.count, self.bytes), |(count, bytes), group| {
            (count.saturating_sub(group.count), bytes.saturating_sub(group.bytes))
        })
    }

    /// The groups that are certain to hold more than they did at `earlier`.
    ///
    /// Where a site has lost labels and gained others, as a cache of files does, those count as one.
    /// The Vulkan layer knows no sites, so each of its labels stands alone.
    pub fn growth_since(&self, earlier: &Self) -> Vec<Grown> {
        let (before, after) = (Group::merge(&earlier.groups), Group::merge(&self.groups));
        let mut sites = BTreeMap::<_, [BTreeMap<&str, &Group>; 2]>::new();
        for (side, groups) in [&before, &after].into_iter().enumerate() {
            for group in groups {
                let alone = (self.ledger != APP_LEDGER.prefix).then_some(&group.label);
                sites.entry((&group.kind, &group.site, alone)).or_default()[side]
                    .insert(&group.label, group);
            }
        }
        let mut grown = Vec::new();
        for [mut went, mut came] in sites.into_values() {
            came.retain(|label, group| {
                let stayed = (*label != OTHER_LABELS).then(|| went.remove(label)).flatten();
                grown.extend(
                    stayed.and_then(|before| gain(group, (before.count, before.bytes), false)),
                );
                stayed.is_none()
            });
            let (went, came): (Vec<_>, Vec<_>) =
                (went.into_values().collect(), came.into_values().collect());
            let pools: Vec<&[&Group]> =
                if went.is_empty() { came.chunks(1).collect() } else { vec![&came] };
            for pool in pools {
                let (count, bytes) = pooled(&went).map_or((0, 0), |went| (went.count, went.bytes));
                let (hidden_count, hidden_bytes) = earlier.most_in_unlisted(pool.len());
                let most = (count.saturating_add(hidden_count), bytes.saturating_add(hidden_bytes));
                grown.extend(pooled(pool).and_then(|pool| gain(&pool, most, hidden_count > 0)));
            }
        }
        grown.sort_by_key(|grown| std::cmp::Reverse(grown.gain.bytes));
        grown
    }

    /// The most objects and bytes that so many groups can have had without being listed.
    fn most_in_unlisted(&self, groups: usize) -> (u64, u64) {
        let (count, bytes) = self.unlisted();
        let smallest = self.groups.iter().map(|group| group.bytes).min().unwrap_or(u64::MAX);
        (count, bytes.min(smallest.saturating_mul(groups as u64)))
    }
}

fn gain(group: &Group, (count, bytes): (u64, u64), at_least: bool) -> Option<Grown> {
    ((group.bytes, group.count) > (bytes, count)).then(|| Grown {
        gain: Group {
            count: group.count.saturating_sub(count),
            bytes: group.bytes - bytes,
            ..group.clone()
        },
        at_least,
        bytes_after: group.bytes,
    })
}

/// Groups of one site as one, under the label of the largest that has its own.
fn pooled(groups: &[&Group]) -> Option<Group> {
    let largest = groups.iter().max_by_key(|group| (group.label != OTHER_LABELS, group.bytes))?;
    let sum = |part: fn(&Group) -> u64| {
        groups.iter().fold(0, |sum, group| part(group).saturating_add(sum))
    };
    let label = format!("{}{}", largest.label, if groups.len() > 1 { " and others" } else { "" });
    Some(Group {
        label,
        count: sum(|group| group.count),
        bytes: sum(|group| group.bytes),
        ..(*largest).clone()
    })
}
