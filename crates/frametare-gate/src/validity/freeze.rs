//! Whether the app froze or hung in a span. A frame that never comes has no frame time, so no figure need show it.

use std::{fmt, time::Duration};

use frametare_core::{
    Owner, Sampling,
    stats::seconds,
    timeline::{Activity, Stretch},
};
use frametare_report::{
    StreamSummary,
    figures::{self, Shape},
};

use super::SpanContext;
use crate::figure::{Figure, Part};

/// A window that draws at this share of the main one's rate could have been the main one.
const RIVAL_SHARE: f64 = 0.25;

/// A freeze, or a gap of unknown kind.
#[derive(Clone, Debug)]
pub(crate) struct Freeze {
    stream: String,
    stretch: Stretch,
    /// Whether the app never came out of it.
    pub is_hang: bool,
    /// How much of it is in the span.
    pub length: Duration,
}

impl fmt::Display for Freeze {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (name, stretch) = (&self.stream, self.stretch);
        let (length_s, from_s) = (seconds(stretch.length()), seconds(stretch.from));
        write!(out, "{name:?} has no frame for {length_s:.1} s from {from_s:.1} s on: ")?;
        match stretch.activity {
            Activity::Unknown(cause) => {
                write!(out, "a gap of unknown kind counts as a freeze, since {cause}")
            }
            _ if self.is_hang => write!(out, "the app hung"),
            _ => write!(out, "the app froze"),
        }
    }
}

impl SpanContext<'_> {
    /// The freezes of the stream that is judged. Unless a stream was named, also those that could have changed which that is.
    pub fn freezes(&self) -> Vec<Freeze> {
        let summary = &self.analysis.summary;
        // A stream that is frozen throughout the span has no frames in it.
        let named = |name: &String| summary.frames.iter().find(|stream| stream.name == *name);
        let judged = self
            .stream()
            .or_else(|| self.scope.stream.as_ref().map_or(summary.frames.first(), named));
        let Some(judged) = judged else { return Vec::new() };
        let mut freezes = self.freezes_of(judged);
        if self.scope.stream.is_some() {
            return freezes;
        }
        let twins = self.twins();
        freezes.extend(twins.iter().flat_map(|twin| self.freezes_of(twin)));
        let is_further = |other: &&StreamSummary| {
            twins.iter().chain([&judged]).all(|known| known.number != other.number)
        };
        for other in summary.streams_of_app().filter(is_further) {
            let is_rival = other.has_animated()
                && other
                    .p50_ms
                    .zip(judged.p50_ms)
                    .is_some_and(|(own, main)| RIVAL_SHARE * own <= main);
            // Whatever goes on after the main window has closed is the app.
            let is_successor = judged
                .timeline
                .stopped_at()
                .is_some_and(|at| other.active.as_ref().is_some_and(|active| *active.end() > at));
            let own = self.freezes_of(other).into_iter();
            freezes.extend(own.filter(|freeze| {
                is_successor || (is_rival && freeze.stretch.activity == Activity::Frozen)
            }));
        }
        freezes
    }

    fn freezes_of(&self, stream: &StreamSummary) -> Vec<Freeze> {
        let span = self.analysis.span.range();
        let hang = stream.timeline.hang(span);
        let freezes = stream.timeline.freezes(span).map(|stretch| Freeze {
            stream: stream.name.clone(),
            stretch: *stretch,
            is_hang: Some(*stretch) == hang,
            length: stretch.length_in(span),
        });
        freezes.collect()
    }

    /// The longest freeze that keeps a rule on `figure` from passing, unless it is within `limit`.
    pub fn freeze(&self, figure: &Figure, limit: Option<Duration>) -> Option<Freeze> {
        let needs_frames = figure.part == Part::Frames;
        if !needs_frames && !self.is_cost_of_app(figure) {
            return None;
        }
        let freezes = self.freezes().into_iter().filter(|freeze| needs_frames || freeze.is_hang);
        freezes.max_by_key(|freeze| freeze.length).filter(|freeze| Some(freeze.length) > limit)
    }

    /// A cost's figure over the slots that no freeze touches. `None` if there is no freeze.
    pub fn cost_between_freezes(&self, figure: &Figure) -> Option<f64> {
        let Part::Metric(name) = &figure.part else { return None };
        let (freezes, interval) = (self.freezes(), self.outline.info.interval);
        if freezes.is_empty()
            || figure.definition.shape == Shape::Coverage
            || !self.is_cost_of_app(figure)
        {
            return None;
        }
        let is_frozen = |slot| {
            let times = interval.start_of(slot)..=interval.end_of(slot);
            freezes.iter().any(|freeze| !freeze.stretch.length_in(&times).is_zero())
        };
        let mut metric = self.analysis.summary.metrics.get(name)?.clone();
        let slots = interval.slots_within(self.analysis.span.range());
        metric.stats = self.analysis.slots[metric.number].without(is_frozen).stats(interval, slots);
        figure.read(figures::OF_METRIC, &metric).as_f64()
    }

    /// An app that hangs does less, and so costs less.
    fn is_cost_of_app(&self, figure: &Figure) -> bool {
        match &figure.part {
            Part::Stalls | Part::Zone(_) | Part::Ledger(_) => true,
            Part::Metric(name) => self.analysis.summary.metrics.get(name).is_some_and(|known| {
                let is_own_gauge =
                    known.metric.sampling == Sampling::Gauge && known.metric.ledger.is_none();
                !is_own_gauge && !matches!(known.metric.owner, Owner::Recorder | Owner::Conditions)
            }),
            Part::Recording | Part::Frames | Part::Channel(_) => false,
        }
    }
}
