//! The peaks and last values of the ledgers' metrics, from their raw samples.

use std::{collections::BTreeMap, ops::RangeInclusive, time::Duration};

use frametare_core::{
    LedgerPart, Measure, Metric, Outline, Sample,
    catalogue::{KindMetric, LedgerNames},
};

use super::{KindSummary, is_unsized};

/// A running process sends its total several times a second, so one that is silent this long has ended.
const MAX_TOTAL_AGE: Duration = Duration::from_millis(1500);

#[derive(Default)]
pub(crate) struct LedgerSamples {
    /// By the metric's number. `None` for a metric that is no ledger's.
    tracks: Vec<Option<Track>>,
    /// The numbers of the metrics that are a process's total of bytes.
    totals: Vec<usize>,
    /// The most that all processes had together, by the ledger's key.
    peaks: BTreeMap<&'static str, f64>,
}

struct Track {
    metric: usize,
    part: LedgerPart,
    /// Each process that uses a ledger at the same time as another has metrics of its own.
    further_pid: Option<u32>,
    /// Whether it was ever above zero, in the span or not.
    is_used: bool,
    largest: Option<Sample>,
    last: Option<Sample>,
    at_total_peak: Option<f64>,
}

impl Track {
    fn is_unsized(&self) -> bool {
        self.part.kind.as_ref().is_some_and(|kind| is_unsized(self.part.ledger, kind))
    }

    fn is_total_bytes(&self) -> bool {
        self.part.kind.is_none() && self.part.measure == Measure::Bytes
    }
}

impl LedgerSamples {
    pub fn declare(&mut self, metric: &Metric) {
        let track = metric.ledger.clone().map(|part| Track {
            metric: self.tracks.len(),
            part,
            further_pid: metric.further_pid(),
            is_used: false,
            largest: None,
            last: None,
            at_total_peak: None,
        });
        if track.as_ref().is_some_and(Track::is_total_bytes) {
            self.totals.push(self.tracks.len());
        }
        self.tracks.push(track);
    }

    #[inline]
    pub fn push_sample(&mut self, metric: usize, sample: &Sample, span: &RangeInclusive<Duration>) {
        let Some(track) = &mut self.tracks[metric] else { return };
        track.is_used |= sample.value != 0.0;
        if !sample.value.is_finite() || !span.contains(&sample.taken) {
            return;
        }
        track.last = Some(*sample);
        if track.is_total_bytes() {
            let ledger = track.part.ledger;
            self.add_up_processes(ledger, sample.taken);
        }
        let Some(track) = &mut self.tracks[metric] else { return };
        if track.largest.is_some_and(|largest| sample.value < largest.value) {
            return;
        }
        track.largest = Some(*sample);
        if track.is_total_bytes() {
            // A kind is only sent when it changes, and always before the total that includes it.
            let process = (track.part.ledger, track.further_pid);
            let kinds = self.tracks.iter_mut().flatten();
            for kind in kinds.filter(|track| (track.part.ledger, track.further_pid) == process) {
                let last = kind.last.filter(|last| last.subject == sample.subject);
                kind.at_total_peak = last.map(|last| last.value);
            }
        }
    }

    fn add_up_processes(&mut self, ledger: &'static LedgerNames, now: Duration) {
        let totals = self.totals.iter().filter_map(|number| self.tracks[*number].as_ref());
        let latest =
            totals.filter(|track| track.part.ledger == ledger).filter_map(|track| track.last);
        let alive = latest.filter(|last| now.saturating_sub(last.taken) <= MAX_TOTAL_AGE);
        let bytes: f64 = alive.map(|last| last.value).sum();
        self.peaks.entry(ledger.key).and_modify(|peak| *peak = peak.max(bytes)).or_insert(bytes);
    }

    fn tracks_of(&self, ledger: &LedgerNames) -> impl Iterator<Item = &Track> {
        self.tracks.iter().flatten().filter(move |track| track.part.ledger == ledger)
    }

    pub fn peak_bytes(&self, ledger: &LedgerNames) -> Option<f64> {
        self.peaks.get(ledger.key).copied()
    }

    pub fn unsized_count(&self, ledger: &LedgerNames) -> u64 {
        let tracks = self.tracks_of(ledger);
        let counts =
            tracks.filter(|track| track.is_unsized() && track.part.measure == Measure::Count);
        counts.filter_map(|track| track.largest).map(|sample| sample.value).sum::<f64>() as u64
    }

    /// The kinds that had any object.
    pub fn kinds(&self, outline: &Outline, ledger: &LedgerNames) -> Vec<KindSummary> {
        let byte_tracks =
            self.tracks_of(ledger).filter(|track| track.part.measure == Measure::Bytes);
        let kinds = byte_tracks.filter_map(|bytes| {
            let count = self.tracks_of(ledger).find(|track| {
                (track.part.measure, &track.part.kind, track.further_pid)
                    == (Measure::Count, &bytes.part.kind, bytes.further_pid)
            });
            let kind = title(outline, kind_metric(&outline.metrics[bytes.metric])?);
            let if_sized = |bytes_now: Option<f64>| bytes_now.filter(|_| !bytes.is_unsized());
            (bytes.is_used || count.is_some_and(|count| count.is_used)).then(|| KindSummary {
                kind,
                bytes_at_total_peak: if_sized(bytes.at_total_peak),
                peak_bytes: if_sized(bytes.largest.map(|sample| sample.value)),
                last_bytes: if_sized(bytes.last.map(|sample| sample.value)),
                last_count: count.and_then(|count| count.last).map(|sample| sample.value),
                metric: bytes.metric,
            })
        });
        kinds.collect()
    }
}

/// The parts from which the names of a kind's metric are made. `None` for any other metric.
pub(crate) fn kind_metric(metric: &Metric) -> Option<KindMetric<'_>> {
    let part = metric.ledger.as_ref()?;
    Some(KindMetric {
        ledger: part.ledger,
        kind: part.kind.as_ref()?,
        is_count: part.measure == Measure::Count,
        suffix: metric.name.get(metric.base_name.len()..).unwrap_or_default(),
    })
}

/// The kind as the app spells it, if a census has it.
fn title(outline: &Outline, metric: KindMetric) -> String {
    let last = outline.censuses.iter().rev().take(16).flat_map(|census| &census.groups);
    let spelt = last.map(|group| &group.kind).find(|kind| KindMetric::kind_of(kind) == metric.kind);
    spelt.cloned().unwrap_or_else(|| metric.title()) + metric.suffix
}
