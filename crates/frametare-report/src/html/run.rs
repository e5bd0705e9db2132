//! What the page shows of one recording. It takes two scans: the first counts, and the second thins.

use std::{collections::BTreeMap, ops::RangeInclusive, sync::Arc, time::Duration};

use frametare_core::{Metric, Origin, Owner, Row, RowReader, Stall, Wanted};
use itertools::Itertools;
use serde_json::Value;

use super::{
    RunOptions,
    distribution::StreamHistogram,
    flame::Flame,
    line::{Downsampler, Points},
    lines::{self, METRIC_DETAIL, StreamDownsamplers, StreamLines},
    view,
    worst::{Found, WorstFrameView},
};
use crate::{
    Analysis, AnalysisError, StreamSummary, key_figures::KeyFigure, shared_details,
    summary::MarkerSummary,
};

pub(super) const MAX_STREAMS_PER_FILE: usize = 8;
/// Markers, and stalls.
const MAX_EVENTS_PER_FILE: usize = 2000;

pub(super) struct Run {
    pub name: String,
    pub label: Option<String>,
    pub origin: Origin,
    pub details: BTreeMap<String, String>,
    pub key_figures: [KeyFigure; 8],
    /// Its findings, tables and details, for the template.
    pub view: Value,
    pub span: RangeInclusive<Duration>,
    /// How many streams have frame times, plotted or not.
    pub stream_count: usize,
    pub streams: Vec<RunStream>,
    pub metrics: Vec<(Arc<Metric>, Points)>,
    /// Each ledger's title, and a line for each of its kinds.
    pub ledgers: Vec<(&'static str, Vec<(String, Points)>)>,
    pub markers: Vec<MarkerSummary>,
    pub stalls: Vec<Stall>,
    pub flame: Option<Flame>,
}

pub(super) struct RunStream {
    pub summary: StreamSummary,
    pub distribution: StreamHistogram,
    pub lines: StreamLines,
}

impl Run {
    pub fn read(
        name: &str,
        recording: &mut dyn RowReader,
        options: &RunOptions,
    ) -> Result<Self, AnalysisError> {
        let Analysis { mut summary, frame_times, span, .. } =
            Analysis::read(recording, &options.bounds)?;
        let span = span.range();
        summary.details = shared_details::without_secrets(&summary.details);
        let timed = Vec::from_iter(summary.frames.iter().filter(|stream| stream.mean_ms.is_some()));
        // After the main stream, those with the worst frames get a plot.
        let mut places = Vec::from_iter(0..timed.len());
        places.sort_by_cached_key(|place| {
            let worst =
                summary.worst_frames.iter().position(|frame| frame.key.0 == timed[*place].number);
            (*place > 0, worst.unwrap_or(usize::MAX))
        });
        let plotted = places.into_iter().take(MAX_STREAMS_PER_FILE).sorted();
        let plotted = Vec::from_iter(plotted.map(|place| timed[place]));
        let distributions = Vec::from_iter(
            plotted.iter().map(|stream| StreamHistogram::new(&frame_times[stream.number])),
        );
        drop(frame_times);

        let outline = recording.outline();
        let interval = outline.info.interval;
        let slot_range = interval.slots_within(span);
        let mut streams: BTreeMap<_, _> = plotted
            .iter()
            .map(|stream| (stream.number, StreamDownsamplers::new(stream, outline, span)))
            .collect();
        // A run of missing slots is one row, and comes after one with a value.
        let downsamplers = summary.metrics.values().map(|metric| {
            let rows = metric.stats.slots.min(2 * metric.stats.valid);
            (metric.number, Downsampler::new(rows, METRIC_DETAIL))
        });
        let mut slots = BTreeMap::from_iter(downsamplers);
        let gaps = BTreeMap::from_iter(
            summary.metrics.values().map(|metric| (metric.number, &metric.gaps)),
        );
        let mut worst = BTreeMap::from_iter(
            summary.worst_frames.iter().map(|frame| (frame.key, Found::default())),
        );
        let wanted =
            Wanted::FRAMES | Wanted::PUBLISHED | Wanted::BREAKDOWNS | Wanted::BREAKDOWN_PARTS;
        recording.for_each(wanted, |row| match row {
            Row::Frame(stream, frame, values) if !frame.warm_up && span.contains(&frame.at) => {
                if let Some(lines) = streams.get_mut(&stream) {
                    lines.push(&frame, &values);
                }
                worst.entry((stream, frame.at)).and_modify(|found| found.values = values);
            }
            Row::Breakdown(stream, breakdown) if span.contains(&breakdown.at) => {
                if let Some(lines) = streams.get_mut(&stream) {
                    lines.push_breakdown(&breakdown);
                }
                let key = (stream, breakdown.at);
                worst.entry(key).and_modify(|found| found.breakdown = Some(breakdown));
            }
            Row::Published(metric, published)
                if published.slot < slot_range.end
                    && published.slot.saturating_add(published.slots) > slot_range.start =>
            {
                if let Some(line) = slots.get_mut(&metric) {
                    lines::push_slot(line, &published, interval, gaps[&metric]);
                }
            }
            _ => {}
        })?;
        let flame = Flame::read(recording, &summary, span)?;

        let outline = recording.outline();
        let streams = plotted.iter().zip(distributions).filter_map(|(stream, distribution)| {
            Some(RunStream {
                summary: (*stream).clone(),
                distribution,
                lines: streams.remove(&stream.number)?.finish(outline),
            })
        });
        let ledgers = summary.ledgers.iter().map(|ledger| {
            let kinds = ledger.kinds.iter();
            let lines = kinds
                .filter_map(|kind| Some((kind.kind.clone(), slots.remove(&kind.metric)?.finish())));
            (ledger.names.title, lines.collect())
        });
        let ledgers = ledgers.collect();
        // A ledger's kinds are in its own plot.
        let metrics = slots.into_iter().map(|(number, line)| {
            let (metric, mut points) = (outline.metrics[number].clone(), line.finish());
            // These are read seldom by design, so their gaps are no fault.
            if metric.owner == Owner::Conditions {
                points.gaps.clear();
            }
            (metric, points)
        });
        let stalls = outline.stalls.iter().filter(|stall| span.contains(&stall.at));
        let worst = summary
            .worst_frames
            .iter()
            .filter(|frame| plotted.iter().any(|stream| stream.number == frame.key.0))
            .map(|frame| WorstFrameView::new(frame, &worst[&frame.key], outline));
        Ok(Self {
            name: name.into(),
            label: options.label.clone(),
            origin: summary.origin,
            details: summary.details.clone(),
            key_figures: summary.key_figures(),
            view: view::run_view(name, &summary, outline, worst.collect()),
            span: span.clone(),
            stream_count: timed.len(),
            streams: streams.collect(),
            metrics: metrics.filter(|(metric, _)| !metric.is_ledger_kind()).collect(),
            ledgers,
            flame,
            markers: summary.markers.iter().take(MAX_EVENTS_PER_FILE).cloned().collect(),
            stalls: stalls.take(MAX_EVENTS_PER_FILE).cloned().collect(),
        })
    }
}
