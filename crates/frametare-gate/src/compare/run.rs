//! What a comparison needs of one recording.

use std::time::Duration;

use frametare_core::{EndCause, Origin, Owner, RowReader, Timing, Unit};
use frametare_report::{
    AnalysisError, Bounds, Dimension, MetricSummary, StallSummary, StreamSummary,
    blocks_of_streams,
    figures::{self, Better, Shape},
};
use serde_json::Value;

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
    pub(super) setting: Setting,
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
}

#[derive(Clone, Debug)]
pub(super) struct Measured {
    pub name: String,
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
        let (analysis, survey) = Survey::read(recording, &bounds)?;
        let summary = &analysis.summary;
        let chosen = summary.stream(scope.stream.as_deref()).map(|it| it.number);
        let is_wanted = |it: &&StreamSummary| {
            it.stats.count > 0 && (scope.stream.is_none() || chosen == Some(it.number))
        };
        let streams = summary.frames.iter().filter(is_wanted).take(MAX_STREAMS).map(|stream| {
            let length = stream.active.as_ref().map(|it| it.end().saturating_sub(*it.start()));
            (stream, block_count(length.unwrap_or_default(), MIN_FRAMES_BLOCK))
        });
        let streams = Vec::from_iter(streams);
        let blocks = blocks_of_streams(recording, &streams)?;

        let outline = recording.outline();
        let witness = Witness { outline, survey: &survey, analysis: &analysis, scope };
        let absent_stream = scope.stream.as_ref().filter(|_| streams.is_empty());
        let absent_stream = absent_stream.map(|name| format!("it has no stream {name:?}"));
        // A run with no frames may have lost them all.
        let of_frames = figure::built_in().find(|it| it.part == Part::Frames && streams.is_empty());
        let lost_frames = of_frames.and_then(|figure| witness.loss(&figure, Edition::CURRENT));
        let has_limit = outline.info.details.contains_key("duration_limit_ns");
        let streams = streams.iter().zip(&blocks);
        Ok(Self {
            name: name.into(),
            streams: streams
                .map(|((stream, _), blocks)| of_stream(witness, stream, blocks))
                .collect(),
            figures: of_no_stream(witness),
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
        is_main: figure.definition.better != Better::Neither,
        value: value.ok()?.as_f64()?,
        blocks: blocks.iter().map(Value::as_f64).collect::<Option<_>>().unwrap_or_default(),
        loss: witness.loss(&figure, Edition::CURRENT).or_else(|| witness.unsized_objects(&figure)),
        shortfall: shortfall.map(|it| it.finding),
        figure,
    })
}

fn of_stream(witness: Witness, stream: &StreamSummary, blocks: &[StreamSummary]) -> Stream {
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

fn of_metric(witness: Witness, name: &str, metric: &MetricSummary) -> Vec<Measured> {
    let interval = witness.outline.info.interval;
    let slots = interval.slots_within(witness.analysis.span.range());
    let length = slots.end.saturating_sub(slots.start);
    let count = u128::from(block_count(interval.start_of(length), MIN_SLOTS_BLOCK));
    let edge = |block| slots.start + (u128::from(length) * block / count) as u64;
    let blocks = Vec::from_iter((0..count).map(|block| {
        let mut summary = metric.clone();
        summary.stats =
            witness.analysis.slots[metric.number].stats(interval, edge(block)..edge(block + 1));
        summary
    }));
    // Memory steps up once and stays, so its start-up would distort a mean.
    let main_key = if metric.unit == Unit::Bytes { "median" } else { "mean" };
    let is_shown = metric.facts.owner != Owner::Recorder && !metric.facts.is_ledger_kind();
    let known = &witness.outline.metrics[metric.number];
    let figures = figure::of_metric(name, Some((&known.metric, &known.facts))).into_iter();
    let measured = figures.filter_map(|figure| {
        let is_main = is_shown && figure.definition.key == main_key;
        let blocks = blocks.iter().filter(|_| figure.definition.shape != Shape::Coverage);
        let blocks = blocks.map(|block| figure.read(figures::OF_METRIC, block)).collect();
        Some(Measured { is_main, ..measure(witness, figure, blocks)? })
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
            && (self.is_main, definition.dimension, definition.better)
                == (true, Dimension::Fps, Better::Higher)
    }
}
