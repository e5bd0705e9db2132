//! Whether lost records could have touched a figure.

use frametare_core::{Loss, Origin, Owner, RecordKinds, Sampling};
use frametare_report::Dimension;

use super::SpanContext;
use crate::figure::{Figure, Part};

impl SpanContext<'_> {
    /// Says what was lost, if `figure` may rest on it.
    pub fn loss(&self, figure: &Figure) -> Option<String> {
        let mut losses = self.outline.losses.iter().filter(|loss| self.touches(figure, loss));
        let first = losses.next()?;
        let count = losses.fold(first.count, |count, loss| count.saturating_add(loss.count));
        Some(format!("{count} records that it may rest on were dropped: {}", first.reason))
    }

    /// Says so, if `figure` is a number of bytes that leaves out objects of unknown size.
    pub fn unsized_objects(&self, figure: &Figure) -> Option<String> {
        let summary = &self.analysis.summary;
        let names = match &figure.part {
            Part::Ledger(names) => *names,
            Part::Metric(name) => summary.metrics.get(name)?.metric.ledger.as_ref()?.ledger,
            _ => return None,
        };
        let count = summary.ledgers.iter().find(|ledger| ledger.names == names)?.unsized_count;
        (count > 0 && figure.definition.dimension == Dimension::Bytes)
            .then(|| format!("it leaves out {count} objects of a format whose size is not known"))
    }

    fn touches(&self, figure: &Figure, loss: &Loss) -> bool {
        let span = self.analysis.span.range();
        if !loss.is_certain() || loss.since.is_some_and(|since| since > *span.end()) {
            return false;
        }
        // A lost record may have been the marker that the span should start or end at.
        let is_marker =
            |text: &String| self.outline.markers.iter().any(|marker| marker.name == *text);
        let is_between_markers =
            self.is_step || [&self.scope.from, &self.scope.to].into_iter().flatten().any(is_marker);
        if is_between_markers && loss.kinds.contains(RecordKinds::MARKERS) {
            return true;
        }
        // A loss is noticed some time after it happens, so only one from before the span is harmless.
        loss.kinds.intersects(self.kinds_behind(figure, loss)) && loss.at >= *span.start()
    }

    /// The kinds of record that a figure is computed from, as far as this loss goes.
    fn kinds_behind(&self, figure: &Figure, loss: &Loss) -> RecordKinds {
        let summary = &self.analysis.summary;
        match &figure.part {
            Part::Recording => RecordKinds::empty(),
            Part::Frames => {
                let stream = self.stream().map(|stream| &stream.name);
                let is_other = match self.outline.fallback_pid_of(loss) {
                    Some(pid) => !self.is_of_fallback_stream(pid),
                    None => loss.stream.as_ref().is_some_and(|lost| Some(lost) != stream),
                };
                if is_other { RecordKinds::empty() } else { RecordKinds::FRAMES }
            }
            Part::Metric(name) => match summary.metrics.get(name).map(|metric| &metric.metric) {
                Some(metric) if metric.sampling == Sampling::Gauge => RecordKinds::GAUGES,
                // What the recorder polls itself passes through no queue that drops.
                Some(metric)
                    if metric.owner == Owner::Recorder || summary.origin == Origin::Desktop =>
                {
                    RecordKinds::empty()
                }
                _ => RecordKinds::DEVICE_SAMPLES,
            },
            Part::Channel(_) => RecordKinds::DEVICE_SAMPLES,
            Part::Zone(_) => RecordKinds::ZONES | RecordKinds::FRAMES,
            Part::Stalls => RecordKinds::STALLS,
            Part::Ledger(_) => RecordKinds::GAUGES | RecordKinds::CENSUSES,
        }
    }
}
