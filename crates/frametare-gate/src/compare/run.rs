//! What a comparison needs of one recording.

use std::{ops::Range, time::Duration};

use frametare_core::{
    FrameAccumulator, FrameStats, MetricAccumulator, MetricStats, Owner, PublishInterval, Row,
    RowReader, ScanError, Unit, Wanted, metric,
};
use frametare_report::{Analysis, AnalysisError, Bounds, MetricSummary, StreamSummary};

use crate::{Scope, evidence::Survey, figure::Dimension, setting::Setting};

/// A run is cut into this many blocks at least, and into twice as many if they are still 10 s long.
const BLOCKS: u32 = 5;

const FRAME_TIME: &str = "kind of frame time";

type Read = fn(&FrameStats) -> Option<f64>;
const FRAME_FIGURES: [(&str, Read); 9] = [
    ("fps", |stats| stats.fps),
    ("low1_fps", |stats| stats.low1_fps),
    ("mean_ms", |stats| stats.mean_ms),
    ("p50_ms", |stats| stats.p50_ms),
    ("p95_ms", |stats| stats.p95_ms),
    ("p99_ms", |stats| stats.p99_ms),
    ("stutter_pct", |stats| stats.stutter_pct),
    ("draw_mean_ms", |stats| stats.draw_mean_ms),
    ("draw_p95_ms", |stats| stats.draw_p95_ms),
];

/// One recording's figures, whole and in blocks.
#[derive(Clone, Debug)]
pub struct Run {
    pub(super) name: String,
    pub(super) figures: Vec<Measured>,
    pub(super) setting: Setting,
    pub(super) warnings: Vec<String>,
    /// The same for a copy of it, or for a log and its import.
    pub(super) identity: u64,
    /// Whether it is whole: sealed, unaltered, with nothing dropped, and with the stream that was asked for.
    pub(super) is_sound: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Measured {
    pub name: String,
    pub dimension: Dimension,
    pub higher_is_better: Option<bool>,
    pub value: f64,
    /// Empty unless every block has the figure.
    pub blocks: Vec<f64>,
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
        let (Analysis { span, summary, slots, .. }, survey) = Survey::read(recording, &bounds)?;
        let outline = recording.outline();
        let interval = outline.info.interval;
        let stream = summary.stream(scope.stream.as_deref());
        let mut run = Self {
            name: name.into(),
            figures: Vec::new(),
            setting: Setting::of(&outline.info),
            warnings: summary.warnings.clone(),
            identity: survey.identity,
            is_sound: survey.integrity_error.is_none() && outline.losses.is_empty(),
        };
        match (stream, &scope.stream) {
            (Some(stream), _) => run.add_frames(recording, stream)?,
            (None, Some(name)) => {
                run.warnings.push(format!("it has no stream {name:?}"));
                run.is_sound = false;
            }
            (None, None) => {}
        }
        for (name, metric) in &summary.metrics {
            let range = interval.slots_within(span.range());
            run.add_metric(name, metric, &slots[metric.number], interval, range);
        }
        Ok(run)
    }

    fn add_frames(
        &mut self,
        recording: &mut dyn RowReader,
        stream: &StreamSummary,
    ) -> Result<(), ScanError> {
        self.setting.add(FRAME_TIME, stream.frame_time.name());
        let blocks = frame_blocks(recording, stream)?;
        for (key, read) in FRAME_FIGURES {
            self.figures.extend(read(&stream.stats).map(|value| Measured {
                name: format!("frames.{key}"),
                dimension: Dimension::of_key(key),
                higher_is_better: Some(key.ends_with("fps")),
                value,
                blocks: blocks.iter().map(read).collect::<Option<_>>().unwrap_or_default(),
            }));
        }
        Ok(())
    }

    fn add_metric(
        &mut self,
        name: &str,
        metric: &MetricSummary,
        slots: &MetricAccumulator,
        interval: PublishInterval,
        range: Range<u64>,
    ) {
        if metric.facts.owner == Owner::Recorder || metric.facts.is_ledger_kind() {
            return;
        }
        // Memory steps up once and stays, so its start-up would distort a mean.
        let (key, read): (_, fn(&MetricStats) -> _) = if metric.unit == Unit::Bytes {
            ("median", |stats| stats.median)
        } else {
            ("mean", |stats| stats.mean)
        };
        let count = range.end.saturating_sub(range.start);
        let blocks = parts(count, interval.start_of(count))
            .map(|(from, to)| read(&slots.stats(interval, range.start + from..range.start + to)));
        self.figures.extend(read(&metric.stats).map(|value| {
            Measured {
                name: format!("{name}.{key}"),
                dimension: Dimension::of_unit(metric.unit),
                higher_is_better: metric::catalogue()
                    .any(|known| known.name == name)
                    .then_some(metric.unit == Unit::Fps),
                value,
                blocks: blocks.collect::<Option<_>>().unwrap_or_default(),
            }
        }));
    }
}

/// The figures of each block of a stream's frames. Blocks start at the first frame, so start-up is no empty block.
fn frame_blocks(
    recording: &mut dyn RowReader,
    stream: &StreamSummary,
) -> Result<Vec<FrameStats>, ScanError> {
    let Some(active) = &stream.active else { return Ok(Vec::new()) };
    let length = active.end().saturating_sub(*active.start());
    let mut ends = parts(stream.stats.count, length).map(|(_, end)| end).peekable();
    let mut blocks = Vec::new();
    let mut block = FrameAccumulator::new(stream.frame_time);
    let mut count = 0;
    recording.for_each(Wanted::FRAMES, |row| {
        let Row::Frame(number, frame, _) = row else { return };
        if number != stream.number || frame.warm_up || !active.contains(&frame.at) {
            return;
        }
        block.push(&frame);
        count += 1;
        while ends.next_if(|end| *end <= count).is_some() {
            let next = FrameAccumulator::new(stream.frame_time);
            blocks.push(std::mem::replace(&mut block, next).finish().0);
        }
    })?;
    Ok(blocks)
}

/// Cuts `count` things that took `length` into blocks. There are none if each would be under a second.
fn parts(count: u64, length: Duration) -> impl Iterator<Item = (u64, u64)> {
    let blocks = match (length / BLOCKS).as_secs() {
        0 => 0,
        1..20 => u128::from(BLOCKS),
        20.. => u128::from(2 * BLOCKS),
    };
    let edge = move |block| (u128::from(count) * block / blocks) as u64;
    (0..blocks).map(move |block| (edge(block), edge(block + 1)))
}
