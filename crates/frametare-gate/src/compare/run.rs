//! What a comparison needs of one recording.

use std::time::Duration;

use frametare_core::{EndCause, Origin, RowReader, Timing};
use frametare_report::{
    AnalysisError, Bounds, Dimension, MetricSummary, Span, StallSummary, StepSummary,
    StreamSummary, blocks_of_streams,
    figures::{self, Better, Shape},
};
use itertools::Itertools;
use serde_json::Value;

use super::steps;
use crate::{
    Scope,
    figure::{self, Figure, Part},
    scan_facts::ScanFacts,
    settings::Settings,
    validity::{EarlyEnd, SpanContext},
};

/// A run is cut into this many blocks at least, and into twice as many if they are still 10 s long.
const BLOCKS: u32 = 5;
/// A run of 5 s still has blocks of frames after its start-up.
const MIN_FRAMES_BLOCK: Duration = Duration::from_millis(800);
const MIN_SLOTS_BLOCK: Duration = Duration::from_secs(1);
/// The streams with most frames are kept.
const MAX_STREAMS: usize = 16;

/// One recording's figures, whole and in blocks.
#[derive(Clone, Debug)]
pub struct Run {
    pub(super) name: String,
    /// The main one first. With `--stream`, only that one.
    pub(super) streams: Vec<RunStream>,
    /// Those of no stream.
    pub(super) figures: Vec<Measured>,
    /// The names of its steps.
    pub(super) steps: Vec<String>,
    pub(super) setting: Settings,
    /// The part of the recording that was read, in words, unless it is the whole.
    pub(super) span: Option<String>,
    pub(super) warnings: Vec<String>,
    /// The same for a copy of it, or for a log and its import.
    pub(super) identity: u64,
    pub(super) duration_s: f64,
    pub(super) is_log: bool,
    /// Whether it was recorded with frame hooks.
    pub(super) had_hooks: bool,
    /// Whether it has the length that `--duration` asked for. `None` without that flag.
    pub(super) ran_its_time: Option<bool>,
    /// Whether the device throttled. `None` if it gave no thermal state.
    pub(super) has_throttled: Option<bool>,
    pub(super) early_end: Option<EarlyEnd>,
    /// Why nothing in it can be trusted.
    pub(super) fault: Option<String>,
}

#[derive(Clone, Debug)]
pub(super) struct RunStream {
    pub name: String,
    pub timing: Timing,
    pub is_fallback: bool,
    pub count: u64,
    pub max_gap_s: f64,
    pub figures: Vec<Measured>,
    pub step_figures: Vec<Measured>,
}

#[derive(Clone, Debug)]
pub(super) struct Measured {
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

impl Run {
    /// Reads the figures of `scope`, whose `first_slots` is ignored.
    pub fn read(
        name: &str,
        recording: &mut dyn RowReader,
        scope: &Scope,
    ) -> Result<Self, AnalysisError> {
        let bounds = Bounds::between(scope.from.as_deref(), scope.to.as_deref());
        let (mut analysis, scan_facts) = ScanFacts::read(recording, &bounds)?;
        analysis.summary.read_steps(recording, &analysis.span)?;
        let summary = &analysis.summary;
        let chosen = summary.stream(scope.stream.as_deref()).map(|stream| stream.number);
        let is_wanted = |stream: &&StreamSummary| {
            stream.count > 0 && (scope.stream.is_none() || chosen == Some(stream.number))
        };
        let streams = Vec::from_iter(summary.frames.iter().filter(is_wanted).take(MAX_STREAMS));
        let step_names = steps::names(&summary.steps);
        let steps =
            Vec::from_iter(summary.steps.iter().filter(|step| step_names.contains(&step.name)));
        let of_steps = Vec::from_iter(steps.iter().flat_map(|step| {
            step.frames.iter().filter(is_wanted).map(|stream| (&step.name, stream))
        }));
        let to_cut = streams.iter().copied().chain(of_steps.iter().map(|(_, stream)| *stream));
        let to_cut = to_cut.map(|stream| {
            let length =
                stream.active.as_ref().map(|time| time.end().saturating_sub(*time.start()));
            (stream, block_count(length.unwrap_or_default(), MIN_FRAMES_BLOCK))
        });
        let blocks = blocks_of_streams(recording, &to_cut.collect_vec())?;
        let step_figures = |number| {
            let all = of_steps.iter().zip(&blocks[streams.len()..]);
            let own = all.filter(|((_, stream), _)| stream.number == number);
            let own =
                own.flat_map(|((step, stream), blocks)| steps::of_frames(step, stream, blocks));
            steps::merge_repeats(own.collect())
        };

        let outline = recording.outline();
        let context = SpanContext::new(outline, &analysis, scope);
        let absent_stream = scope.stream.as_ref().filter(|_| streams.is_empty());
        let absent_stream = absent_stream.map(|name| format!("it has no stream {name:?}"));
        // A run with no frames may have lost them all.
        let of_frames = figure::of_frames().next().filter(|_| streams.is_empty());
        let lost_frames = of_frames.and_then(|figure| context.loss(&figure));
        let has_limit = outline.info.details.contains_key("duration_limit_ns");
        let ending = outline.ending.filter(|_| has_limit && scope.to.is_none());
        let thermal = summary.thermal.as_ref();
        let streams = streams.iter().zip(&blocks).map(|(stream, blocks)| {
            of_stream(context, stream, blocks, step_figures(stream.number))
        });
        let of_steps = steps.iter().flat_map(|step| metrics_of_step(context, step));
        Ok(Self {
            name: name.into(),
            streams: streams.collect(),
            figures: [of_no_stream(context), steps::merge_repeats(of_steps.collect())].concat(),
            steps: step_names,
            span: Scope { stream: None, first_slots: None, ..scope.clone() }.words(),
            setting: Settings::from_info(&outline.info),
            warnings: (summary.warnings.iter().cloned())
                .chain(absent_stream.clone())
                .chain(summary.choice_of_program().filter(|_| scope.stream.is_none()))
                .collect(),
            identity: scan_facts.identity,
            duration_s: summary.duration_s,
            is_log: outline.info.origin == Origin::Import,
            had_hooks: outline.info.details.contains_key("hooks"),
            ran_its_time: ending.map(|ending| ending.cause == EndCause::Duration),
            has_throttled: thermal.map(|thermal| thermal.throttled_from_s.is_some()),
            early_end: context.early_end(),
            fault: scan_facts.integrity_error.clone().or(absent_stream).or(lost_frames),
        })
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
        value: context.number(&figure)?,
        blocks: blocks.iter().map(Value::as_f64).collect::<Option<_>>().unwrap_or_default(),
        loss: context.loss(&figure).or_else(|| context.unsized_objects(&figure)),
        shortfall: context.inexcusable_shortfall(&figure),
        figure,
    })
}

fn of_stream(
    context: SpanContext,
    stream: &StreamSummary,
    blocks: &[StreamSummary],
    step_figures: Vec<Measured>,
) -> RunStream {
    let scope = &Scope { stream: Some(stream.name.clone()), ..context.scope.clone() };
    let figures = figure::of_frames().filter_map(|figure| {
        // A block says nothing of how the time of the first frame varies.
        let blocks = blocks.iter().filter(|_| figure.definition.shape != Shape::Coverage);
        let blocks = blocks.map(|block| figure.read(figures::OF_STREAM, block)).collect();
        // A log starts at its first frame, whenever the app did.
        let is_moot =
            figure.definition.key == "first_s" && context.outline.info.origin == Origin::Import;
        let measured = measure(SpanContext { scope, ..context }, figure, blocks)?;
        Some(Measured { is_main: measured.is_main && !is_moot, ..measured })
    });
    RunStream {
        name: stream.name.clone(),
        timing: stream.frame_time,
        is_fallback: stream.stream.is_fallback,
        count: stream.count,
        max_gap_s: stream.max_gap_s.unwrap_or_default(),
        figures: figures.collect(),
        step_figures,
    }
}

fn of_no_stream(context: SpanContext) -> Vec<Measured> {
    let (summary, span) = (&context.analysis.summary, context.analysis.span.range());
    let length = *span.end() - *span.start();
    let count = block_count(length, MIN_FRAMES_BLOCK) as u32;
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
            Part::Ledger(_) => vec![figure.value_in(summary, None).ok()?; BLOCKS as usize],
            _ => Vec::new(),
        };
        measure(context, figure, blocks)
    });
    let mut all = Vec::from_iter(built_in);
    let taken = Vec::from_iter(figure::built_in().map(|figure| figure.name()));
    let metrics = summary.metrics.values().filter(|known| !figure::is_impostor(&known.metric));
    let of_metrics = metrics.flat_map(|metric| of_metric(context, metric));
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
    let count = u128::from(block_count(interval.start_of(length), MIN_SLOTS_BLOCK));
    let edge = |block| slots.start + (u128::from(length) * block / count) as u64;
    let values = &context.analysis.slots[metric.number];
    Vec::from_iter((0..count).map(|block| {
        let mut summary = metric.clone();
        summary.stats = values.stats(interval, edge(block)..edge(block + 1));
        summary
    }))
}

fn of_metric(context: SpanContext, metric: &MetricSummary) -> Vec<Measured> {
    let blocks = blocks_of_metric(context, metric, &context.analysis.span);
    let main = figure::main_of_metric(&metric.metric);
    let figures = figure::of_metric(&metric.metric.name, Some(&metric.metric)).into_iter();
    let measured = figures.filter_map(|figure| {
        let is_main = main.as_ref() == Some(&figure);
        let blocks = blocks.iter().filter(|_| figure.definition.shape != Shape::Coverage);
        let blocks = blocks.map(|block| figure.read(figures::OF_METRIC, block)).collect();
        Some(Measured { is_main, ..measure(context, figure, blocks)? })
    });
    measured.collect()
}

fn metrics_of_step(context: SpanContext, step: &StepSummary) -> Vec<Measured> {
    let measured = step.metrics.values().filter_map(|metric| {
        let figure = figure::main_of_metric(&metric.metric)
            .filter(|figure| figure.definition.better != Better::Neither)?;
        let read = |metric: &MetricSummary| figure.read(figures::OF_METRIC, metric).as_f64();
        let value = read(metric)?;
        let blocks =
            blocks_of_metric(context, metric, &step.span).iter().map(read).collect::<Option<_>>();
        Some(steps::measured(&step.name, figure, value, blocks.unwrap_or_default()))
    });
    measured.collect()
}

fn block_count(length: Duration, min_block: Duration) -> u64 {
    match length / BLOCKS {
        block if block < min_block => 0,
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
