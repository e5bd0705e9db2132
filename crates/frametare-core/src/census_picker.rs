//! Apps send censuses continuously. This picks the ones that a recording stores.

use std::{collections::BTreeMap, time::Duration};

use crate::{Census, Occasion};

/// Ledgers report several times a second, so one with no census for this long no longer exists.
const MAX_AGE: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub(crate) struct CensusPicker(BTreeMap<LedgerKey, LedgerState>);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct LedgerKey {
    ledger: String,
    subject: u32,
}

#[derive(Debug)]
struct LedgerState {
    latest: Census,
    had_frame: bool,
    /// The largest frame census since the last marker. Without it, an app that frees its caches
    /// before it exits would hide their growth.
    peak: Option<Census>,
}

impl CensusPicker {
    /// Returns the census if it is to be stored now. Fails if it is from a new ledger and
    /// `max_ledgers` are already tracked.
    pub fn offer(&mut self, census: Census, max_ledgers: usize) -> Result<Option<Census>, ()> {
        if !matches!(census.occasion, Occasion::Passing | Occasion::Frame) {
            return Ok(Some(census));
        }
        let key = LedgerKey { ledger: census.ledger.clone(), subject: census.subject };
        let (had_frame, mut peak) = match self.0.remove(&key) {
            None if self.0.len() >= max_ledgers => return Err(()),
            known => known.map(|known| (known.had_frame, known.peak)).unwrap_or_default(),
        };
        let is_frame = census.occasion == Occasion::Frame;
        if is_frame && had_frame && peak.as_ref().is_none_or(|peak| census.bytes > peak.bytes) {
            peak = Some(census.clone());
        }
        let first = (is_frame && !had_frame).then(|| census.clone());
        self.0.insert(key, LedgerState { latest: census, had_frame: had_frame || is_frame, peak });
        Ok(first)
    }

    pub fn at_marker(&mut self, at: Duration, name: &str) -> impl Iterator<Item = Census> {
        let fresh =
            self.0.values_mut().filter(move |state| at.saturating_sub(state.latest.at) <= MAX_AGE);
        fresh.map(move |state| {
            state.peak = None;
            Census {
                at,
                occasion: Occasion::Marker,
                marker: Some(name.into()),
                ..state.latest.clone()
            }
        })
    }

    pub fn at_end(&mut self) -> impl Iterator<Item = Census> {
        std::mem::take(&mut self.0).into_values().flat_map(
            |LedgerState { latest, peak, .. }| {
                let peak = peak.filter(|peak| peak.bytes > latest.bytes);
                let peak = peak.map(|peak| Census { occasion: Occasion::Peak, ..peak });
                peak.into_iter().chain([Census { occasion: Occasion::End, ..latest }])
            },
        )
    }
}
