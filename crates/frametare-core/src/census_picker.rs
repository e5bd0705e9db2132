//! Picks, from the censuses that apps send all the time, those that a recording keeps.

use std::{collections::BTreeMap, time::Duration};

use crate::{Census, Occasion};

/// Ledgers report several times a second. One that has been silent for this long has gone.
const MAX_AGE: Duration = Duration::from_secs(2);

/// By ledger and process.
#[derive(Debug, Default)]
pub(crate) struct CensusPicker(BTreeMap<(String, u32), Followed>);

#[derive(Debug)]
struct Followed {
    latest: Census,
    had_frame: bool,
    /// An app that frees its caches before it exits would otherwise hide what they had grown to.
    peak: Option<Census>,
}

impl CensusPicker {
    /// Gives it back if it is to be stored now. It fails if `room` ledgers are followed already.
    pub fn offer(&mut self, census: Census, room: usize) -> Result<Option<Census>, ()> {
        if !matches!(census.occasion, Occasion::Passing | Occasion::Frame) {
            return Ok(Some(census));
        }
        let key = (census.ledger.clone(), census.subject);
        let (had_frame, mut peak) = match self.0.remove(&key) {
            None if self.0.len() >= room => return Err(()),
            known => known.map(|known| (known.had_frame, known.peak)).unwrap_or_default(),
        };
        let is_frame = census.occasion == Occasion::Frame;
        if is_frame && had_frame && peak.as_ref().is_none_or(|peak| census.bytes > peak.bytes) {
            peak = Some(census.clone());
        }
        let first = (is_frame && !had_frame).then(|| census.clone());
        self.0.insert(key, Followed { latest: census, had_frame: had_frame || is_frame, peak });
        Ok(first)
    }

    pub fn at_marker(&mut self, at: Duration, name: &str) -> impl Iterator<Item = Census> {
        let fresh =
            self.0.values_mut().filter(move |it| at.saturating_sub(it.latest.at) <= MAX_AGE);
        fresh.map(move |followed| {
            followed.peak = None;
            Census {
                at,
                occasion: Occasion::Marker,
                marker: Some(name.into()),
                ..followed.latest.clone()
            }
        })
    }

    pub fn at_end(&mut self) -> impl Iterator<Item = Census> {
        std::mem::take(&mut self.0).into_values().flat_map(|Followed { latest, peak, .. }| {
            let peak = peak.filter(|peak| peak.bytes > latest.bytes);
            let peak = peak.map(|peak| Census { occasion: Occasion::Peak, ..peak });
            peak.into_iter().chain([Census { occasion: Occasion::End, ..latest }])
        })
    }
}
