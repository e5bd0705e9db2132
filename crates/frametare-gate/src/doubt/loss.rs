//! Whether lost records could have touched a figure.

use frametare_core::{Dropped, LossFacts, Origin, Owner, RecordKinds, Sampling};
use frametare_report::Dimension;

use super::Witness;
use crate::{
    edition::Edition,
    figure::{Figure, Part},
};

impl Witness<'_> {
    /// Says what was lost, if `figure` may rest on it.
    pub fn loss(&self, figure: &Figure, edition: Edition) -> Option<String> {
        let unknown = LossFacts::of(RecordKinds::all());
        let mut losses = self.outline.losses.iter().filter(|(loss, facts)| {
            self.touches(figure, loss, if edition == Edition::First { &unknown } else { facts })
        });
        let (first, _) = losses.next()?;
        let count = losses.fold(first.count, |count, (loss, _)| count.saturating_add(loss.count));
        Some(format!("{count} records that it may rest on were dropped: {}", first.reason))
    }

    /// Says so, if `figure` is a number of bytes that leaves out objects of unknown size.
    pub fn unsized_objects(&self, figure: &Figure) -> Option<String> {
        let summary = &self.analysis.summary;
        let names = match &figure.part {
            Part::Ledger(names) => *names,
            Part::Metric(name) => summary.metrics.get(name)?.facts.ledger.as_ref()?.ledger,
            _ => return None,
        };
        let count = summary.ledgers().find(|ledger| ledger.names == names)?.unsized_count;
        (count > 0 && figure.definition.dimension == Dimension::Bytes)
            .then(|| format!("it leaves out {count} objects of a format whose size is not known"))
    }

    fn touches(&self, figure: &Figure, loss: &Dropped, facts: &LossFacts) -> bool {
        let span = self.analysis.span.range();
        if facts.since.is_some_and(|since| since > *span.end()) {
            return false;
        }
        // A lost record may have been the marker that the span should start or end at.
        let is_marker = |text: &String| self.outline.markers.iter().any(|it| it.name == *text);
        let is_between_markers =
            self.is_step || [&self.scope.from, &self.scope.to].into_iter().flatten().any(is_marker);
        if is_between_markers && facts.kinds.contains(RecordKinds::MARKERS) {
            return true;
        }
        // A loss is noticed some time after it happens, so only one from before the span is harmless.
        facts.kinds.intersects(self.kinds_behind(figure, facts)) && loss.at >= *span.start()
    }

    /// The kinds of record that a figure is computed from, as far as this loss goes.
    fn kinds_behind(&self, figure: &Figure, loss: &LossFacts) -> RecordKinds {
        let summary = &self.analysis.summary;
        match &figure.part {
            Part::Recording => RecordKinds::empty(),
            Part::Frames => {
                let stream = summary.stream(self.scope.stream.as_deref()).map(|it| &it.stream);
                let is_other = match self.outline.fallback_pid_of(loss) {
                    Some(pid) => !self.is_of_fallback_stream(pid),
                    None => loss.stream.as_ref().is_some_and(|lost| Some(lost) != stream),
                };
                if is_other { RecordKinds::empty() } else { RecordKinds::FRAMES }
            }
            Part::Metric(name) => match summary.metrics.get(name).map(|metric| &metric.facts) {
                Some(it) if it.sampling == Sampling::Gauge => RecordKinds::GAUGES,
                // What the recorder polls itself passes through no queue that drops.
                Some(it) if it.owner == Owner::Recorder || summary.origin == Origin::Desktop => {
                    RecordKinds::empty()
                }
                _ => RecordKinds::DEVICE_SAMPLES,
            },
            Part::Channel(_) => RecordKinds::DEVICE_SAMPLES,
            Part::Stalls => RecordKinds::STALLS,
            Part::Ledger(_) => RecordKinds::GAUGES | RecordKinds::CENSUSES,
        }
    }
}
