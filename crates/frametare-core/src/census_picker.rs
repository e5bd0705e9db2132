//! Apps send censuses continuously. This picks the ones that a recording stores.
//!
//! A marker gets the last census that each ledger took before it. Markers and censuses come by
//! different ways, so either may arrive first. A marker therefore waits until the ledger has sent
//! a later census, and each ledger's recent censuses are kept for a marker that is late.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use crate::{Census, Marker, Occasion};

/// Ledgers report several times a second, so one with no census for this long no longer exists.
const MAX_AGE: Duration = Duration::from_secs(2);
/// How far a marker may arrive behind a ledger's censuses.
const MAX_MARKER_DELAY: Duration = Duration::from_secs(5);
/// For all ledgers together.
const MAX_RECENT_CENSUSES: usize = 4096;
const MAX_WAITING_MARKERS: usize = 1024;

#[derive(Debug, Default)]
pub(crate) struct CensusPicker {
    ledgers: BTreeMap<LedgerKey, LedgerState>,
    /// The latest markers, as they arrived. A ledger that has not been heard of yet may need any of them.
    markers: VecDeque<Marker>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct LedgerKey {
    ledger: String,
    subject: u32,
}

#[derive(Debug, Default)]
struct LedgerState {
    /// In the order of time.
    recent: VecDeque<Census>,
    /// The time of its latest census of any occasion. No earlier one is still on its way.
    heard_until: Duration,
    /// How many of the picker's markers it is done with.
    answered_count: usize,
    had_frame: bool,
    /// The largest frame census since the last marker. Without it, an app that frees its caches
    /// before it exits would hide their growth.
    peak: Option<Census>,
}

impl CensusPicker {
    /// Returns the censuses that are to be stored now. Fails if this one is from a new ledger and
    /// `max_ledgers` are already tracked.
    pub fn offer(&mut self, census: Census, max_ledgers: usize) -> Result<Vec<Census>, ()> {
        let key = LedgerKey { ledger: census.ledger.clone(), subject: census.subject };
        let is_regular = matches!(census.occasion, Occasion::Passing | Occasion::Frame);
        let ledger_count = self.ledgers.len();
        if !self.ledgers.contains_key(&key) {
            if !is_regular {
                return Ok(vec![census]);
            } else if ledger_count >= max_ledgers {
                return Err(());
            }
        }
        let state = self.ledgers.entry(key).or_default();
        state.heard_until = state.heard_until.max(census.at);
        let mut picked = state.answer_passed(&self.markers);
        if is_regular {
            picked.extend(state.add(census, MAX_RECENT_CENSUSES / (ledger_count + 1)));
        } else {
            picked.push(census);
        }
        Ok(picked)
    }

    /// Returns the censuses that are to be stored now. The marker's others follow as their ledgers report.
    pub fn at_marker(&mut self, marker: &Marker) -> Vec<Census> {
        let mut picked = Vec::new();
        if self.markers.len() == MAX_WAITING_MARKERS
            && let Some(oldest) = self.markers.pop_front()
        {
            for state in self.ledgers.values_mut() {
                match state.answered_count.checked_sub(1) {
                    Some(count) => state.answered_count = count,
                    None => picked.extend(state.answer(&oldest)),
                }
            }
        }
        self.markers.push_back(marker.clone());
        for state in self.ledgers.values_mut() {
            picked.extend(state.answer_passed(&self.markers));
        }
        picked
    }

    /// The censuses for the markers that have waited long enough by `now`, for a ledger that has gone quiet.
    pub fn at_time(&mut self, now: Duration) -> impl Iterator<Item = Census> {
        let markers = &self.markers;
        self.ledgers.values_mut().flat_map(move |state| {
            state.heard_until = state.heard_until.max(now.saturating_sub(MAX_AGE));
            state.answer_passed(markers)
        })
    }

    pub fn at_end(&mut self) -> impl Iterator<Item = Census> {
        std::mem::take(&mut self.ledgers).into_values().flat_map(|mut state| {
            state.heard_until = Duration::MAX;
            let mut picked = state.answer_passed(&self.markers);
            if let Some(latest) = state.recent.pop_back() {
                let peak = state.peak.filter(|peak| peak.bytes > latest.bytes);
                picked.extend(peak.map(|peak| Census { occasion: Occasion::Peak, ..peak }));
                picked.push(Census { occasion: Occasion::End, ..latest });
            }
            picked
        })
    }
}

impl LedgerState {
    /// Returns the census if it is the first frame's.
    fn add(&mut self, census: Census, max_recent: usize) -> Option<Census> {
        let is_first_frame = census.occasion == Occasion::Frame && !self.had_frame;
        if is_first_frame {
            self.had_frame = true;
        } else if census.occasion == Occasion::Frame
            && self.peak.as_ref().is_none_or(|peak| census.bytes > peak.bytes)
        {
            self.peak = Some(census.clone());
        }
        let first = is_first_frame.then(|| census.clone());
        let oldest_needed = census.at.saturating_sub(MAX_MARKER_DELAY + MAX_AGE);
        self.recent.insert(self.count_until(census.at), census);
        let excess_count = self.recent.len().saturating_sub(max_recent.max(1));
        let old_count = self.recent.partition_point(|census| census.at < oldest_needed);
        self.recent.drain(..old_count.max(excess_count));
        first
    }

    /// The censuses for the waiting markers that the ledger has reported past.
    fn answer_passed(&mut self, markers: &VecDeque<Marker>) -> Vec<Census> {
        let mut picked = Vec::new();
        while let Some(marker) = markers.get(self.answered_count)
            && marker.at < self.heard_until
        {
            self.answered_count += 1;
            picked.extend(self.answer(marker));
        }
        picked
    }

    fn answer(&mut self, marker: &Marker) -> Option<Census> {
        let earlier_count = self.count_until(marker.at);
        let last = self.recent.get(earlier_count.checked_sub(1)?)?;
        if marker.at - last.at > MAX_AGE {
            return None;
        }
        if self.peak.as_ref().is_some_and(|peak| peak.at <= marker.at) {
            let later = self.recent.range(earlier_count..).rev();
            let frames = later.filter(|census| census.occasion == Occasion::Frame);
            self.peak = frames.max_by_key(|census| census.bytes).cloned();
        }
        let name = Some(marker.name.clone());
        Some(Census { at: marker.at, occasion: Occasion::Marker, marker: name, ..last.clone() })
    }

    fn count_until(&self, at: Duration) -> usize {
        self.recent.partition_point(|census| census.at <= at)
    }
}
