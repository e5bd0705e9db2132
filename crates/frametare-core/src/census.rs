//! Who holds a ledger's GPU memory at one moment, and what grew between two moments.

use std::{collections::BTreeMap, time::Duration};

use serde::Serialize;

use crate::named::named_enum;

/// The most groups that a census lists. The rest are only in its totals.
pub const MAX_CENSUS_GROUPS: usize = 64;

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
    }
}

/// The objects of one kind and label that were made at one place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Group {
    /// Such as `Texture`.
    pub kind: String,
    /// The app's words.
    pub label: String,
    /// Where they were made, as `file:line`.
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
    pub fn growth_since(&self, earlier: &Self) -> Vec<Grown> {
        // A group that was not listed had at most this much.
        let (unlisted_count, unlisted_bytes) = earlier.unlisted();
        let smallest = earlier.groups.iter().map(|group| group.bytes).min().unwrap_or(u64::MAX);
        let unlisted = (unlisted_count, unlisted_bytes.min(smallest));

        let before = Group::merge(&earlier.groups);
        let before: BTreeMap<_, _> =
            before.iter().map(|group| (group.key(), (group.count, group.bytes))).collect();
        let grown = Group::merge(&self.groups).into_iter().filter_map(|group| {
            let listed = before.get(&group.key()).copied();
            let (count, bytes) = listed.unwrap_or(unlisted);
            ((group.bytes, group.count) > (bytes, count)).then(|| Grown {
                at_least: listed.is_none() && unlisted_count > 0,
                bytes_after: group.bytes,
                gain: Group {
                    count: group.count.saturating_sub(count),
                    bytes: group.bytes - bytes,
                    ..group
                },
            })
        });
        grown.collect()
    }
}

/// Picks, from the censuses that apps send all the time, those that a recording keeps.
#[derive(Debug, Default)]
pub(crate) struct CensusPicker {
    /// The latest of each ledger and process, and whether it has had a frame.
    latest: BTreeMap<(String, u32), (Census, bool)>,
}

impl CensusPicker {
    /// Ledgers report several times a second. One that has been silent for this long has gone.
    const MAX_AGE: Duration = Duration::from_secs(2);

    /// Gives it back if it is to be stored now. It fails if `room` ledgers are followed already.
    pub fn offer(&mut self, census: Census, room: usize) -> Result<Option<Census>, ()> {
        if !matches!(census.occasion, Occasion::Passing | Occasion::Frame) {
            return Ok(Some(census));
        }
        let key = (census.ledger.clone(), census.subject);
        let had_frame = match self.latest.get(&key) {
            None if self.latest.len() >= room => return Err(()),
            known => known.is_some_and(|(_, had_frame)| *had_frame),
        };
        let first = (census.occasion == Occasion::Frame && !had_frame).then(|| census.clone());
        self.latest.insert(key, (census, had_frame || first.is_some()));
        Ok(first)
    }

    pub fn at_marker(&self, at: Duration, name: &str) -> impl Iterator<Item = Census> {
        let fresh = (self.latest.values())
            .filter(move |(census, _)| at.saturating_sub(census.at) <= Self::MAX_AGE);
        fresh.map(move |(census, _)| Census {
            at,
            occasion: Occasion::Marker,
            marker: Some(name.into()),
            ..census.clone()
        })
    }

    pub fn at_end(&mut self) -> impl Iterator<Item = Census> {
        let latest = std::mem::take(&mut self.latest).into_values();
        latest.map(|(census, _)| Census { occasion: Occasion::End, ..census })
    }
}
