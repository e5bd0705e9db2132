//! What a comparison needs of one recording.

use std::time::Duration;

use frametare_core::{EndCause, Origin, RowReader, Timing};
use frametare_report::{
    AnalysisError, Bounds, Dimension, MetricSummary, Span, StallSummary, StepSummary,
    StreamSummary, blocks_of_streams,
    figures::{self, Better, Shape},
};
use serde_json::Value;

use super::steps;
use crate::{
    Scope,
    doubt::{Cut, Witness},
    edition::Edition,
    figure::{self, Figure, Part},
    setting::Setting,
    survey::Survey,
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
    pub(super) streams: Vec<Stream>,
    /// Those of no stream.
    pub(super) figures: Vec<Measured>,
    /// The names of its steps.
    pub(super) steps: Vec<String>,
    pub(super) setting: Setting,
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
    pub(super) cut: Option<Cut>,
    /// Why nothing in it can be trusted.
    pub(super) fault: Option<String>,
}

#[derive(Clone, Debug)]
pub(super) struct Stream {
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
    ///
    /// # Errors
    /// If the recording cannot be read, or has no such span.
    pub fn read(
        name: &str,
        recording: &mut dyn RowReader,
        scope: &Scope,
    ) -> Result<Self, AnalysisError> {
        let bounds = Bounds::between(scope.from.as_deref(), scope.to.as_deref());
        let (mut analysis, survey) = Survey::read(recording, &bounds)?;
        analysis.summary.read_steps(recording, &analysis.span)?;
        let summary = &analysis.summary;
        let chosen = summary.stream(scope.stream.as_deref()).map(|it| it.number);
        let is_wanted = |it: &&StreamSummary| {
            it.stats.count > 0 && (scope.stream.is_none() || chosen == Some(it.number))
        };
        let streams = Vec::from_iter(summary.frames.iter().filter(is_wanted).take(MAX_STREAMS));
        let step_names = steps::names(&summary.steps);
        let steps =
            Vec::from_iter(summary.steps.iter().filter(|step| step_names.contains(&step.name)));
        let of_steps = steps
            .iter()
            .flat_map(|step| step.frames.iter().filter(is_wanted).map(|it| (&step.name, it)));
        let of_steps = Vec::from_iter(of_steps);
        let to_cut = streams.iter().copied().chain(of_steps.iter().map(|(_, stream)| *stream)).map(
            |stream| {
                let length = stream.active.as_ref().map(|it| it.end().saturating_sub(*it.start()));
                (stream, block_count(length.unwrap_or_default(), MIN_FRAMES_BLOCK))
            },
        );
        let blocks = blocks_of_streams(recording, &Vec::from_iter(to_cut))?;
        let step_figures = |number| {
            let own = of_steps
                .iter()
                .zip(&blocks[streams.len()..])
                .filter(|((_, it), _)| it.number == number);
            steps::merge_repeats(
                own.flat_map(|((step, it), blocks)| steps::of_frames(step, it, blocks)).collect(),
            )
        };

        let outline = recording.outline();
        let witness =
            Witness { outline, survey: &survey, analysis: &analysis, scope, is_step: false };
        let absent_stream = scope.stream.as_ref().filter(|_| streams.is_empty());
        let absent_stream = absent_stream.map(|name| format!("it has no stream {name:?}"));
        // A run with no frames may have lost them all.
        let of_frames = figure::built_in().find(|it| it.part == Part::Frames && streams.is_empty());
        let lost_frames = of_frames.and_then(|figure| witness.loss(&figure, Edition::CURRENT));
        let has_limit = outline.info.details.contains_key("duration_limit_ns");
        let streams = streams.iter().zip(&blocks).map(|(stream, blocks)| {
            of_stream(witness, stream, blocks, step_figures(stream.number))
        });
        let of_steps = steps.iter().flat_map(|step| metrics_of_step(witness, step));
        Ok(Self {
            name: name.into(),
            streams: streams.collect(),
            figures: [of_no_stream(witness), steps::merge_repeats(of_steps.collect())].concat(),
            steps: step_names,
            span: Scope { stream: None, first_slots: None, ..scope.clone() }.words(),
            setting: Setting::of(&outline.info),
            warnings: (summary.warnings.iter().cloned())
                .chain(absent_stream.clone())
                .chain(summary.choice_of_program().filter(|_| scope.stream.is_none()))
                .collect(),
            identity: survey.identity,
            duration_s: summary.duration_s,
            is_log: outline.info.origin == Origin::Import,
            had_hooks: outline.info.details.contains_key("hooks"),
            ran_its_time: outline
                .ending
                .filter(|_| has_limit && scope.to.is_none())
                .map(|it| it.cause == EndCause::Duration),
            has_throttled: summary.thermal.as_ref().map(|it| it.throttled_from_s.is_some()),
            cut: witness.cut_of(&Part::Frames),
            fault: survey.integrity_error.clone().or(absent_stream).or(lost_frames),
        })
    }
}

/// `None` if the recording lacks the figure.
fn measure(witness: Witness, figure: Figure, blocks: Vec<Value>) -> Option<Measured> {
    let value = figure.value_in(&witness.analysis.summary, witness.scope.stream.as_deref());
    let shortfall = witness.shortfall(&figure, None).filter(|it| !it.is_excusable);
    Some(Measured {
        name: figure.name(),
        step: None,
        is_main: figure.definition.better != Better::Neither,
        value: value.ok()?.as_f64()?,
        blocks: blocks.iter().map(Value::as_f64).collect::<Option<_>>().unwrap_or_default(),
        loss: witness.loss(&figure, Edition::CURRENT).or_else(|| witness.unsized_objects(&figure)),
        shortfall: shortfall.map(|it| it.finding),
        figure,
    })
}

fn of_stream(
    witness: Witness,
    stream: &StreamSummary,
    blocks: &[StreamSummary],
    step_figures: Vec<Measured>,
) -> Stream {
    let scope = &Scope { stream: Some(stream.stream.clone()), ..witness.scope.clone() };
    let figures = figure::built_in().filter(|it| it.part == Part::Frames).filter_map(|figure| {
        // A block says nothing of how the time of the first frame varies.
        let blocks = blocks.iter().filter(|_| figure.definition.shape != Shape::Coverage);
        let blocks = blocks.map(|block| figure.read(figures::OF_STREAM, block)).collect();
        // A log starts at its first frame, whenever the app did.
        let is_moot =
            figure.definition.key == "first_s" && witness.outline.info.origin == Origin::Import;
        let measured = measure(Witness { scope, ..witness }, figure, blocks)?;
        Some(Measured { is_main: measured.is_main && !is_moot, ..measured })
    });
    Stream {
        name: stream.stream.clone(),
        timing: stream.frame_time,
        is_fallback: stream.facts.is_fallback,
        count: stream.stats.count,
        max_gap_s: stream.max_gap_s.unwrap_or_default(),
        figures: figures.collect(),
        step_figures,
    }
}

fn of_no_stream(witness: Witness) -> Vec<Measured> {
    let (summary, span) = (&witness.analysis.summary, witness.analysis.span.range());
    let length = *span.end() - *span.start();
    let count = block_count(length, MIN_FRAMES_BLOCK) as u32;
    let edge = |block: u32| *span.start() + length / count * block;
    let stalls =
        (0..count).filter_map(|it| StallSummary::of(witness.outline, &(edge(it)..=edge(it + 1))));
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
        measure(witness, figure, blocks)
    });
    let mut all = Vec::from_iter(built_in);
    let taken = Vec::from_iter(figure::built_in().map(|figure| figure.name()));
    let metrics = summary.metrics.iter().filter(|(name, it)| !figure::is_impostor(name, &it.facts));
    let of_metrics = metrics.flat_map(|(name, metric)| of_metric(witness, name, metric));
    all.extend(of_metrics.filter(|it| !taken.contains(&it.name)));
    all
}

/// The metric's figures in each block of a span.
fn blocks_of_metric(witness: Witness, metric: &MetricSummary, span: &Span) -> Vec<MetricSummary> {
    let interval = witness.outline.info.interval;
    let slots = interval.slots_within(span.range());
    let length = slots.end.saturating_sub(slots.start);
    let count = u128::from(block_count(interval.start_of(length), MIN_SLOTS_BLOCK));
    let edge = |block| slots.start + (u128::from(length) * block / count) as u64;
    Vec::from_iter((0..count).map(|block| {
        let mut summary = metric.clone();
        summary.stats =
            witness.analysis.slots[metric.number].stats(interval, edge(block)..edge(block + 1));
        summary
    }))
}

fn of_metric(witness: Witness, name: &str, metric: &MetricSummary) -> Vec<Measured> {
    let blocks = blocks_of_metric(witness, metric, &witness.analysis.span);
    let known = &witness.outline.metrics[metric.number];
    let main = figure::main_of_metric(name, known);
    let figures = figure::of_metric(name, Some((&known.metric, &known.facts))).into_iter();
    let measured = figures.filter_map(|figure| {
        let is_main = main.as_ref() == Some(&figure);
        let blocks = blocks.iter().filter(|_| figure.definition.shape != Shape::Coverage);
        let blocks = blocks.map(|block| figure.read(figures::OF_METRIC, block)).collect();
        Some(Measured { is_main, ..measure(witness, figure, blocks)? })
    });
    measured.collect()
}

fn metrics_of_step(witness: Witness, step: &StepSummary) -> Vec<Measured> {
    let measured = step.metrics.iter().filter_map(|(name, metric)| {
        let figure = figure::main_of_metric(name, &witness.outline.metrics[metric.number])
            .filter(|it| it.definition.better != Better::Neither)?;
        let read = |metric: &MetricSummary| figure.read(figures::OF_METRIC, metric).as_f64();
        let value = read(metric)?;
        let blocks =
            blocks_of_metric(witness, metric, &step.span).iter().map(read).collect::<Option<_>>();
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

impl Run {
    /// Whether all its frames, if it has any, were seen from outside the app.
    pub(super) fn has_only_fallback_streams(&self) -> bool {
        self.streams.iter().all(|stream| stream.is_fallback)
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
