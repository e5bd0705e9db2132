//! What the page shows of one recording. It takes two scans: the first counts, and the second thins.

use std::{collections::BTreeMap, ops::RangeInclusive, time::Duration};

use frametare_core::{MetricOutline, Owner, Row, RowReader, Stall, Timing, Wanted};
use serde_json::Value;

use super::{
    RunOptions,
    distribution::Distribution,
    line::Points,
    lines::{self, StreamLines, StreamThinners},
    view,
    worst::WorstFrames,
};
use crate::{Analysis, AnalysisError, MarkerSummary, key_figures::KeyFigure};

pub(super) const MAX_STREAMS_OF_A_FILE: usize = 8;
/// Markers, and stalls.
const MAX_EVENTS_OF_A_FILE: usize = 2000;

pub(super) struct Run {
    pub name: String,
    pub label: Option<String>,
    pub details: BTreeMap<String, String>,
    pub key_figures: [KeyFigure; 7],
    /// Its findings, tables and details, for the template.
    pub view: Value,
    pub span: RangeInclusive<Duration>,
    /// How many streams have frame times, plotted or not.
    pub stream_count: usize,
    pub streams: Vec<RunStream>,
    pub metrics: Vec<(MetricOutline, Points)>,
    /// Each ledger's title, and a line for each of its kinds.
    pub ledgers: Vec<(&'static str, Vec<(String, Points)>)>,
    pub markers: Vec<MarkerSummary>,
    pub stalls: Vec<Stall>,
}

pub(super) struct RunStream {
    pub name: String,
    pub timing: Timing,
    pub budget_ms: Option<f64>,
    pub counts_late_frames: bool,
    pub distribution: Distribution,
    pub lines: StreamLines,
}

impl Run {
    pub fn read(
        name: &str,
        recording: &mut dyn RowReader,
        options: &RunOptions,
    ) -> Result<Self, AnalysisError> {
        let mut analysis = Analysis::read_with(recording, &options.bounds, &mut |_| {})?;
        analysis.complete(recording)?;
        let Analysis { summary, frame_times, span, .. } = analysis;
        let span = span.range();
        let timed = Vec::from_iter(summary.frames.iter().filter(|it| it.stats.mean_ms.is_some()));
        let plotted = &timed[..timed.len().min(MAX_STREAMS_OF_A_FILE)];
        let distributions =
            Vec::from_iter(plotted.iter().map(|it| Distribution::of(&frame_times[it.number])));
        drop(frame_times);

        let outline = recording.outline();
        let interval = outline.info.interval;
        let slot_range = interval.slots_within(span);
        let mut streams: BTreeMap<_, _> =
            plotted.iter().map(|it| (it.number, StreamThinners::new(it, outline))).collect();
        // A run of missing slots is one row, and comes after one with a value.
        let thinners = summary
            .metrics
            .values()
            .map(|it| (it.number, lines::metric_thinner(it.stats.slots.min(2 * it.stats.valid))));
        let mut slots = BTreeMap::from_iter(thinners);
        let mut worst = WorstFrames::new(&summary.worst_frames);
        let wanted =
            Wanted::FRAMES | Wanted::PUBLISHED | Wanted::BREAKDOWNS | Wanted::BREAKDOWN_PARTS;
        recording.for_each(wanted, |row| match row {
            Row::Frame(stream, frame, values) if !frame.warm_up && span.contains(&frame.at) => {
                streams.get_mut(&stream).into_iter().for_each(|it| it.push(&frame, &values));
                worst.push_values(stream, &frame, values);
            }
            Row::Breakdown(stream, breakdown) if span.contains(&breakdown.at) => {
                streams.get_mut(&stream).into_iter().for_each(|it| it.push_breakdown(&breakdown));
                worst.push(stream, breakdown);
            }
            Row::Published(metric, published)
                if published.slot < slot_range.end
                    && published.slot.saturating_add(published.slots) > slot_range.start =>
            {
                slots
                    .get_mut(&metric)
                    .into_iter()
                    .for_each(|line| lines::push_slot(line, &published, interval));
            }
            _ => {}
        })?;

        let outline = recording.outline();
        let streams = plotted.iter().zip(distributions).filter_map(|(stream, distribution)| {
            Some(RunStream {
                name: stream.stream.clone(),
                timing: stream.frame_time,
                budget_ms: stream.budget_ms,
                counts_late_frames: stream.late_pct.is_some(),
                distribution,
                lines: streams.remove(&stream.number)?.finish(outline),
            })
        });
        let ledgers = summary.ledgers().map(|ledger| {
            let kinds = ledger.kinds.iter();
            let lines = kinds.filter_map(|kind| {
                Some((kind.kind.clone(), lines::without_totals(slots.remove(&kind.metric)?)))
            });
            (ledger.names.title, lines.collect())
        });
        let ledgers = ledgers.collect();
        // A ledger's kinds are in its own plot.
        let metrics = slots.into_iter().map(|(number, line)| {
            let (metric, mut points) =
                (outline.metrics[number].clone(), lines::without_totals(line));
            // These are read seldom by design, so their gaps are no fault.
            points.gaps.retain(|_| metric.facts.owner != Owner::Conditions);
            (metric, points)
        });
        let stalls = outline.stalls.iter().filter(|stall| span.contains(&stall.at));
        Ok(Self {
            name: name.into(),
            label: options.label.clone(),
            details: summary.details.clone(),
            key_figures: summary.key_figures(),
            view: view::of(name, &summary, outline, worst.finish(outline)),
            span: span.clone(),
            stream_count: timed.len(),
            streams: streams.collect(),
            metrics: metrics.filter(|(metric, _)| !metric.facts.is_ledger_kind()).collect(),
            ledgers,
            markers: summary.markers.iter().take(MAX_EVENTS_OF_A_FILE).cloned().collect(),
            stalls: stalls.take(MAX_EVENTS_OF_A_FILE).cloned().collect(),
        })
    }
}
