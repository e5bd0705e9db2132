//! What a comparison needs of one recording.

use std::{collections::HashMap, time::Duration};

use frametare_core::{EndCause, Origin, RowReader, Timing, stats::seconds};
use frametare_report::{
    AnalysisError, Bounds, Dimension, MetricSummary, Span, StallSummary, StepSummary,
    StreamSummary, blocks_of_streams,
    figures::{self, Better, Shape},
};
use itertools::Itertools;
use serde_json::Value;

use super::{commands::Command, costs::RunCosts, start, steps};
use crate::{
    Scope,
    figure::{self, Figure, Part},
    scan_facts::ScanFacts,
    settings::Settings,
    validity::{EarlyEnd, Freeze, SpanContext},
};

/// A run is cut into this many blocks at least, and into twice as many if they are still 10 s long.
const BLOCKS: u32 = 5;
/// A run of 5 s still has blocks after its start-up.
const MIN_BLOCK: Duration = Duration::from_millis(800);
/// A run that ends with less than this share of both the time and the frames of another has quit early.
const MOST_OF_WORKLOAD: f64 = 0.85;
const LEAST_MISSING_S: f64 = 0.5;
/// The streams with most frames are kept.
const MAX_STREAMS: usize = 16;
/// The costliest zones have all their figures compared.
const MAX_ZONES: usize = 100;

/// One recording's figures, whole and in blocks.
#[derive(Clone, Debug)]
pub struct Run {
    pub(super) name: String,
    /// The main one first. With `--stream`, only that one.
    pub(super) streams: Vec<RunStream>,
    /// Those of no stream.
    pub(super) figures: Vec<Measured>,
    pub(super) steps: steps::StepCounts,
    pub(super) setting: Settings,
    pub(super) costs: RunCosts,
    pub(super) commands: Vec<Command>,
    /// The part of the recording that was read, in words, unless it is the whole.
    pub(super) span: Option<String>,
    pub(super) warnings: Vec<String>,
    /// The same for a copy of it, or for a log and its import.
    pub(crate) identity: u64,
    /// Without the start-up.
    pub(crate) duration_s: f64,
    pub(super) is_log: bool,
    /// Whether it was recorded with frame hooks.
    pub(crate) had_hooks: bool,
    /// Whether it has the length that `--duration` asked for. `None` without that flag.
    pub(super) ran_its_time: Option<bool>,
    /// After the start-up.
    pub(crate) freezes: Vec<Freeze>,
    /// Whether the device throttled. `None` if it gave no thermal state.
    pub(super) has_throttled: Option<bool>,
    pub(crate) early_end: Option<EarlyEnd>,
    /// Why nothing in it can be trusted.
    pub(crate) fault: Option<String>,
}

#[derive(Clone, Debug)]
pub(super) struct RunStream {
    pub name: String,
    pub timing: Timing,
    pub is_fallback: bool,
    /// Whether it is a twin of the main stream.
    pub is_twin: bool,
    pub count: u64,
    pub max_gap_s: f64,
    pub startup_s: f64,
    /// The time after the start-up and before the stream ended.
    pub running_s: f64,
    /// Whether it ended before the span did.
    pub has_ended: bool,
    pub figures: Vec<Measured>,
    pub step_figures: Vec<Measured>,
}

#[derive(Clone, Debug)]
pub(crate) struct Measured {
    pub name: String,
    /// The step that it is of, unless it is of the whole span.
    pub step: Option<String>,
    pub figure: Figure,
    /// Whether it is shown without `--all`. Of those, the ones with a better direction are judged.
    pub is_main: bool,
    pub value: f64,
    /// Empty unless every block has the figure.
    pub blocks: Vec<f64>,
    /// The records that it may lack.
    pub loss: Option<String>,
    /// How little of the span it rests on, if that is too little.
    pub shortfall: Option<String>,
}

/// One run's figures. An app may have a thousand gauges.
pub(super) type FiguresByName<'a> = HashMap<&'a str, &'a Measured>;

pub(super) fn by_name(figures: &[Measured]) -> FiguresByName<'_> {
    figures.iter().rev().map(|measured| (&*measured.name, measured)).collect()
}

impl Run {
    /// Reads the figures of `scope`, whose `first_slots` is ignored.
    pub fn read(
        name: &str,
        recording: &mut dyn RowReader,
        scope: &Scope,
    ) -> Result<Self, AnalysisError> {
        let bounds = Bounds::between(scope.from.as_deref(), scope.to.as_deref());
        let (mut whole, scan_facts) = ScanFacts::read(recording, &bounds)?;
        whole.summary.read_steps(recording, &whole.span)?;
        let started = start::read_after(recording, &whole, scope)?;
        let analysis = started.as_ref().unwrap_or(&whole);
        let summary = &analysis.summary;
        let chosen = summary.stream(scope.stream.as_deref()).map(|stream| stream.number);
        let is_wanted = |stream: &&StreamSummary| {
            stream.count > 0 && (scope.stream.is_none() || chosen == Some(stream.number))
        };
        let streams = Vec::from_iter(summary.frames.iter().filter(is_wanted).take(MAX_STREAMS));
        let step_counts = steps::counts(&whole.summary.steps);
        let steps = Vec::from_iter(
            whole.summary.steps.iter().filter(|step| step_counts.contains_key(&step.name)),
        );
        let of_steps = Vec::from_iter(steps.iter().flat_map(|step| {
            step.frames.iter().filter(is_wanted).map(|stream| (&step.name, stream))
        }));
        let to_cut = streams.iter().copied().chain(of_steps.iter().map(|(_, stream)| *stream));
        let to_cut = to_cut.map(|stream| {
            let length =
                stream.active.as_ref().map(|time| time.end().saturating_sub(*time.start()));
            (stream, block_count(length.unwrap_or_default()))
        });
        let blocks = blocks_of_streams(recording, &to_cut.collect_vec())?;
        let costs =
            RunCosts::read(recording, analysis, streams.first().copied().zip(blocks.first()))?;
        let step_figures = |number| {
            let all = of_steps.iter().zip(&blocks[streams.len()..]);
            let own = all.filter(|((_, stream), _)| stream.number == number);
            let own =
                own.flat_map(|((step, stream), blocks)| steps::of_frames(step, stream, blocks));
            steps::merge_repeats(own)
        };

        let outline = recording.outline();
        let contexts @ [whole_context, context] =
            [&whole, analysis].map(|analysis| SpanContext::new(outline, analysis, scope));
        let absent_stream = scope.stream.as_ref().filter(|_| streams.is_empty());
        let absent_stream = absent_stream.map(|name| format!("it has no stream {name:?}"));
        // A run with no frames may have lost them all.
        let of_frames = figure::of_frames().next().filter(|_| streams.is_empty());
        let lost_frames = of_frames.and_then(|figure| context.loss(&figure));
        let has_limit = outline.info.details.contains_key("duration_limit_ns");
        let ending = outline.ending.filter(|_| has_limit && scope.to.is_none());
        let thermal = summary.thermal.as_ref();
        let streams = streams.iter().zip(&blocks).map(|(stream, blocks)| {
            of_stream(contexts, stream, blocks, step_figures(stream.number))
        });
        let of_steps = steps.iter().flat_map(|step| metrics_of_step(whole_context, step));
        Ok(Self {
            name: name.into(),
            streams: streams.collect(),
            figures: [of_no_stream(contexts), steps::merge_repeats(of_steps)].concat(),
            steps: step_counts,
            span: Scope { stream: None, first_slots: None, ..scope.clone() }.words(),
            costs,
            setting: Settings::from_info(&outline.info),
            commands: Command::in_details(&outline.info.details),
            warnings: (whole.summary.warnings.iter().cloned())
                .chain(absent_stream.clone())
                .chain(summary.choice_of_program().filter(|_| scope.stream.is_none()))
                .collect(),
            identity: scan_facts.identity,
            duration_s: summary.duration_s,
            is_log: outline.info.origin == Origin::Import,
            had_hooks: outline.info.details.contains_key("hooks"),
            ran_its_time: ending.map(|ending| ending.cause == EndCause::Duration),
            has_throttled: thermal.map(|thermal| thermal.throttled_from_s.is_some()),
            early_end: whole_context.early_end(),
            freezes: context.freezes(),
            fault: scan_facts.integrity_error.clone().or(absent_stream).or(lost_frames),
        })
    }

    /// How much of the work of `base` its main stream did, if it ended clearly sooner and with fewer frames.
    pub(crate) fn share_of_workload(&self, base: &Self) -> Option<f64> {
        self.share_done(self.streams.first()?, base.streams.first()?)
    }

    /// A faster build may end sooner, but then it has drawn as much.
    pub(super) fn share_done(&self, own: &RunStream, base: &RunStream) -> Option<f64> {
        let has_quit = own.has_ended || self.ran_its_time != Some(true);
        let share = (own.running_s / base.running_s).max(own.count as f64 / base.count as f64);
        (has_quit && share < MOST_OF_WORKLOAD && own.running_s + LEAST_MISSING_S < base.running_s)
            .then_some(share)
    }

    /// Whether it reached its end, and no frame was lost on the way.
    pub(super) fn is_whole(&self) -> bool {
        let mut figures = self.streams.iter().flat_map(|stream| &stream.figures);
        self.early_end.is_none() && figures.all(|measured| measured.loss.is_none())
    }

    /// Whether all its frames, if it has any, were seen from outside the app.
    pub(super) fn has_only_fallback_streams(&self) -> bool {
        self.streams.iter().all(|stream| stream.is_fallback)
    }
}

/// `None` if the recording lacks the figure.
fn measure(context: SpanContext, figure: Figure, blocks: Vec<Value>) -> Option<Measured> {
    Some(Measured {
        name: figure.name(),
        step: None,
        is_main: figure.definition.better != Better::Neither,
        // An app costs less while it is frozen, and that is no gain.
        value: context.cost_between_freezes(&figure).or_else(|| context.number(&figure))?,
        blocks: blocks.iter().map(Value::as_f64).collect::<Option<_>>().unwrap_or_default(),
        loss: context.loss(&figure).or_else(|| context.unsized_objects(&figure)),
        shortfall: context.inexcusable_shortfall(&figure),
        figure,
    })
}

/// The contexts are of the whole span, and of the part after the start-up.
fn of_stream(
    [whole, context]: [SpanContext; 2],
    stream: &StreamSummary,
    blocks: &[StreamSummary],
    step_figures: Vec<Measured>,
) -> RunStream {
    let scope = &Scope { stream: Some(stream.name.clone()), ..context.scope.clone() };
    let startup_s = start::start_up_s(SpanContext { scope, ..whole });
    let figures = figure::of_frames().filter_map(|figure| {
        // A block says nothing of how the time of the first frame varies.
        let blocks = blocks.iter().filter(|_| figure.definition.shape != Shape::Coverage);
        let blocks = blocks.map(|block| figure.read(figures::OF_STREAM, block)).collect();
        let key = figure.definition.key;
        let context = if figure.definition.shape == Shape::Coverage { whole } else { context };
        let measured = measure(SpanContext { scope, ..context }, figure, blocks)?;
        Some(Measured {
            is_main: measured.is_main && !start::is_moot(whole, key),
            value: startup_s.filter(|_| key == "startup_s").unwrap_or(measured.value),
            ..measured
        })
    });
    let span = context.analysis.span.range();
    RunStream {
        startup_s: startup_s.unwrap_or_default(),
        running_s: seconds(stream.timeline.running_time(span)),
        has_ended: stream.timeline.stopped_at().is_some_and(|at| at < *span.end()),
        name: stream.name.clone(),
        timing: stream.frame_time,
        is_fallback: stream.stream.is_fallback,
        is_twin: context.twins().iter().any(|twin| twin.number == stream.number),
        count: stream.count,
        max_gap_s: stream.max_gap_s.unwrap_or_default(),
        figures: figures.collect(),
        step_figures,
    }
}

fn of_no_stream([whole, context]: [SpanContext; 2]) -> Vec<Measured> {
    let (summary, span) = (&context.analysis.summary, context.analysis.span.range());
    let length = *span.end() - *span.start();
    let count = block_count(length) as u32;
    let edge = |block: u32| *span.start() + length / count * block;
    let stalls = (0..count).filter_map(|block| {
        StallSummary::in_span(context.outline, &(edge(block)..=edge(block + 1)))
    });
    let stalls = Vec::from_iter(stalls);

    let built_in = figure::built_in().filter_map(|figure| {
        let blocks = match &figure.part {
            Part::Frames => return None,
            Part::Stalls => {
                stalls.iter().map(|block| figure.read(figures::OF_STALLS, block)).collect()
            }
            // A ledger counts exactly, so its figures have no noise within a run.
            Part::Ledger(_) => {
                vec![figure.value_in(&whole.analysis.summary, None).ok()?; BLOCKS as usize]
            }
            _ => Vec::new(),
        };
        // What is allocated or leaked in the start-up stays.
        measure(if figure.part == Part::Stalls { context } else { whole }, figure, blocks)
    });
    let mut all = Vec::from_iter(built_in);
    let taken = Vec::from_iter(figure::built_in().map(|figure| figure.name()));
    let metrics = summary.metrics.values().filter(|known| !figure::is_impostor(&known.metric));
    let of_metrics = metrics.flat_map(|metric| of_metric([whole, context], metric));
    let of_zones =
        summary.zones.iter().take(MAX_ZONES).flat_map(|zone| figure::of_zone(&zone.name));
    let of_zones = of_zones.filter_map(|figure| measure(context, figure, Vec::new()));
    all.extend(of_zones.map(|measured| Measured { is_main: false, ..measured }));
    all.extend(of_metrics.filter(|measured| !taken.contains(&measured.name)));
    all
}

/// The metric's figures in each block of a span.
fn blocks_of_metric(
    context: SpanContext,
    metric: &MetricSummary,
    span: &Span,
) -> Vec<MetricSummary> {
    let interval = context.outline.info.interval;
    let slots = interval.slots_within(span.range());
    let length = slots.end.saturating_sub(slots.start);
    let count = u128::from(block_count(interval.start_of(length)).min(length));
    let edge = |block| slots.start + (u128::from(length) * block / count) as u64;
    let values = &context.analysis.slots[metric.number];
    Vec::from_iter((0..count).map(|block| {
        let mut summary = metric.clone();
        summary.stats = values.stats(interval, edge(block)..edge(block + 1));
        summary
    }))
}

fn of_metric([whole, context]: [SpanContext; 2], metric: &MetricSummary) -> Vec<Measured> {
    let blocks = blocks_of_metric(context, metric, &context.analysis.span);
    let main = figure::main_of_metric(&metric.metric);
    let figures = figure::of_metric(&metric.metric.name, Some(&metric.metric)).into_iter();
    let measured = figures.filter_map(|figure| {
        let is_main = main.as_ref() == Some(&figure);
        let blocks = blocks.iter().filter(|_| figure.definition.shape != Shape::Coverage);
        let blocks = blocks.map(|block| figure.read(figures::OF_METRIC, block)).collect();
        let context = if figure.definition.shape == Shape::Coverage { whole } else { context };
        Some(Measured { is_main, ..measure(context, figure, blocks)? })
    });
    measured.collect()
}

fn metrics_of_step(context: SpanContext, step: &StepSummary) -> Vec<steps::Repeat> {
    let measured = step.metrics.values().filter_map(|metric| {
        let figure = figure::main_of_metric(&metric.metric)
            .filter(|figure| figure.definition.better != Better::Neither)?;
        let read = |metric: &MetricSummary| figure.read(figures::OF_METRIC, metric).as_f64();
        let value = read(metric)?;
        let blocks =
            blocks_of_metric(context, metric, &step.span).iter().map(read).collect::<Option<_>>();
        let slots = metric.stats.valid.max(1) as f64;
        Some(steps::Repeat::new(&step.name, figure, value, blocks.unwrap_or_default(), slots))
    });
    measured.collect()
}

fn block_count(length: Duration) -> u64 {
    match length / BLOCKS {
        block if block < MIN_BLOCK => 0,
        block if block < Duration::from_secs(20) => BLOCKS.into(),
        _ => (2 * BLOCKS).into(),
    }
}

impl Measured {
    /// Whether it is the frame rate of a source that has no frames, such as an iPhone.
    pub fn is_frame_rate_metric(&self) -> bool {
        let definition = self.figure.definition;
        matches!(self.figure.part, Part::Metric(_))
            && self.step.is_none()
            && (self.is_main, definition.dimension, definition.better)
                == (true, Dimension::Fps, Better::Higher)
    }
}
