//! The peaks and last values of the ledgers' metrics, from their raw samples.

use std::{ops::RangeInclusive, time::Duration};

use frametare_core::{
    LedgerPart, Measure, Metric, MetricFacts, MetricOutline, Outline, Sample,
    metric::{KindMetric, LedgerNames},
};

use super::KindSummary;

/// By the metric's number. `None` for a metric that is no ledger's.
#[derive(Default)]
pub(crate) struct LedgerSamples(Vec<Option<Track>>);

struct Track {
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
    fn is_total_bytes(&self) -> bool {
        self.part.kind.is_none() && self.part.measure == Measure::Bytes
    }
}

impl LedgerSamples {
    pub fn declare(&mut self, metric: &Metric, facts: &MetricFacts) {
        self.0.push(facts.ledger.clone().map(|part| Track {
            part,
            further_pid: facts.further_pid(metric),
            is_used: false,
            largest: None,
            last: None,
            at_total_peak: None,
        }));
    }

    #[inline]
    pub fn push_sample(&mut self, metric: usize, sample: &Sample, span: &RangeInclusive<Duration>) {
        let Some(track) = &mut self.0[metric] else { return };
        track.is_used |= sample.value != 0.0;
        if !sample.value.is_finite() || !span.contains(&sample.taken) {
            return;
        }
        track.last = Some(*sample);
        if track.largest.is_some_and(|largest| sample.value < largest.value) {
            return;
        }
        track.largest = Some(*sample);
        if track.is_total_bytes() {
            // A kind is only sent when it changes, and always before the total that includes it.
            let process = (track.part.ledger, track.further_pid);
            let kinds = self.0.iter_mut().flatten();
            for kind in kinds.filter(|it| (it.part.ledger, it.further_pid) == process) {
                let last = kind.last.filter(|last| last.subject == sample.subject);
                kind.at_total_peak = last.map(|last| last.value);
            }
        }
    }

    fn tracks_of(&self, ledger: &LedgerNames) -> impl Iterator<Item = (usize, &Track)> {
        let tracks =
            self.0.iter().enumerate().filter_map(|(number, it)| Some((number, it.as_ref()?)));
        tracks.filter(move |(_, track)| track.part.ledger == ledger)
    }

    pub fn peak_bytes(&self, ledger: &LedgerNames) -> Option<f64> {
        let (_, total) = self
            .tracks_of(ledger)
            .find(|(_, it)| it.is_total_bytes() && it.further_pid.is_none())?;
        total.largest.map(|sample| sample.value)
    }

    /// The kinds that had any object.
    pub fn kinds(&self, outline: &Outline, ledger: &LedgerNames) -> Vec<KindSummary> {
        let of_bytes = self.tracks_of(ledger).filter(|(_, it)| it.part.measure == Measure::Bytes);
        let kinds = of_bytes.filter_map(|(number, bytes)| {
            let count = self.tracks_of(ledger).map(|(_, track)| track).find(|it| {
                (it.part.measure, &it.part.kind, it.further_pid)
                    == (Measure::Count, &bytes.part.kind, bytes.further_pid)
            });
            let kind = title(outline, kind_metric(&outline.metrics[number])?);
            (bytes.is_used || count.is_some_and(|count| count.is_used)).then(|| KindSummary {
                kind,
                bytes_at_total_peak: bytes.at_total_peak,
                peak_bytes: bytes.largest.map(|sample| sample.value),
                last_bytes: bytes.last.map(|sample| sample.value),
                last_count: count.and_then(|count| count.last).map(|sample| sample.value),
                metric: number,
            })
        });
        kinds.collect()
    }
}

/// The parts from which the names of a kind's metric are made. `None` for any other metric.
pub(crate) fn kind_metric(outline: &MetricOutline) -> Option<KindMetric<'_>> {
    let part = outline.facts.ledger.as_ref()?;
    Some(KindMetric {
        ledger: part.ledger,
        kind: part.kind.as_ref()?,
        is_count: part.measure == Measure::Count,
        suffix: outline.metric.name.get(outline.facts.base_name.len()..).unwrap_or_default(),
    })
}

/// The kind as the app spells it, if a census has it.
fn title(outline: &Outline, metric: KindMetric) -> String {
    let last = outline.censuses.iter().rev().take(16).flat_map(|census| &census.groups);
    let spelt = last.map(|group| &group.kind).find(|kind| KindMetric::kind_of(kind) == metric.kind);
    spelt.cloned().unwrap_or_else(|| metric.title()) + metric.suffix
}
