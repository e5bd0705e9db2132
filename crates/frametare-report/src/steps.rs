//! The figures of each step, which runs from one marker to the next or to the end.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::{Range, RangeInclusive},
    time::Duration,
};

use frametare_core::{
    Frame, Marker, MetricAccumulator, Outline, PartPicker, Row, RowReader, ScanError, Wanted,
    stats::seconds,
};
use serde::Serialize;

use crate::{
    FrameSpan, FunctionSummary, MetricSummary, Span, StreamSummary, Summary, ZoneSummary,
    read_costs,
    stream::{NEIGHBOUR_FRAMES, StreamAccumulator},
};

const MAX_STEPS: usize = 1000;
/// The streams with most frames have figures in each step.
const MAX_STREAMS: usize = 8;
/// Each step lists so many functions, and so many zones.
const MAX_COSTS: usize = 20;
/// With very many metrics there are fewer steps, so that a summary stays small.
const MAX_METRICS_OF_ALL_STEPS: usize = 50_000;

/// The figures from one marker to the next.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StepSummary {
    /// The name of the marker that starts it.
    pub name: String,
    /// When it starts, from the start of the recording.
    pub from_s: f64,
    /// When it ends.
    pub to_s: f64,
    /// Each stream, in the order of the whole summary's.
    pub frames: Vec<StreamSummary>,
    /// Each metric, by name.
    pub metrics: BTreeMap<String, MetricSummary>,
    /// With `--profile`: its costliest functions.
    pub functions: Vec<FunctionSummary>,
    /// Its costliest zones.
    pub zones: Vec<ZoneSummary>,
    /// Its exact times.
    #[serde(skip)]
    pub span: Span,
}

struct Step {
    name: String,
    span: RangeInclusive<Duration>,
    /// By their place in the summary.
    streams: Vec<StreamAccumulator>,
    /// By their number.
    metrics: Vec<MetricAccumulator>,
}

type FrameWithValues = (Frame, Vec<(usize, f64)>);

/// Gives each step its frames of one stream, and their neighbours on each side.
#[derive(Default)]
struct FrameDealer {
    recent: VecDeque<FrameWithValues>,
    /// The steps that have begun, and still take frames.
    open: Range<usize>,
}

impl FrameDealer {
    fn deal(
        &mut self,
        frame: FrameWithValues,
        steps: &mut [Step],
        push: impl Fn(&mut Step, &FrameWithValues),
    ) {
        while let Some(step) =
            steps.get_mut(self.open.end).filter(|step| *step.span.start() <= frame.0.at)
        {
            self.recent.iter().for_each(|earlier| push(step, earlier));
            self.open.end += 1;
        }
        steps[self.open.clone()].iter_mut().for_each(|step| push(step, &frame));
        self.recent.push_back(frame);
        if self.recent.len() > NEIGHBOUR_FRAMES
            && let Some((oldest, _)) = self.recent.pop_front()
        {
            self.open.start +=
                steps[self.open.clone()].partition_point(|step| *step.span.end() < oldest.at);
        }
    }
}

impl Summary {
    /// Fills in [`Summary::steps`], in one more scan if the span has markers.
    pub fn read_steps(
        &mut self,
        recording: &mut dyn RowReader,
        span: &Span,
    ) -> Result<(), ScanError> {
        let outline = recording.outline();
        let streams = &self.frames[..self.frames.len().min(MAX_STREAMS)];
        let max_steps = MAX_STEPS.min(MAX_METRICS_OF_ALL_STEPS / outline.metrics.len().max(1));
        let mut spans = spans_of_steps(&outline.markers, span.range());
        let mut steps = Vec::from_iter(spans.by_ref().take(max_steps).map(|(name, span)| Step {
            name: name.into(),
            streams:
                streams.iter().map(|whole| StreamAccumulator::for_part_of(whole, &span)).collect(),
            span,
            metrics: outline.metrics.iter().map(|_| MetricAccumulator::default()).collect(),
        }));
        if spans.next().is_some() {
            self.warnings.push(format!(
                "only the first {max_steps} steps have figures; --from starts later"
            ));
        }
        drop(spans);
        if steps.is_empty() {
            return Ok(());
        }

        let (interval, parts) = (outline.info.interval, PartPicker::new(&outline.fields));
        let place_of = |number: usize| streams.iter().position(|stream| stream.number == number);
        let wanted = Wanted::FRAMES | Wanted::BREAKDOWNS | Wanted::SAMPLES | Wanted::PUBLISHED;
        let mut dealers = Vec::from_iter(streams.iter().map(|_| FrameDealer::default()));
        recording.for_each(wanted, |row| match row {
            Row::Frame(stream, frame, values) => {
                let Some(place) = place_of(stream) else { return };
                dealers[place].deal((frame, values), &mut steps, |step, (frame, values)| {
                    step.streams[place].push_frame(frame, values, &parts);
                });
            }
            Row::Breakdown(stream, breakdown) => {
                let Some(place) = place_of(stream) else { return };
                steps_at(&mut steps, breakdown.at)
                    .for_each(|step| step.streams[place].push_breakdown(&breakdown));
            }
            Row::Sample(metric, _, sample) => {
                let slots = steps_at(&mut steps, sample.arrived)
                    .filter_map(|step| step.metrics.get_mut(metric));
                slots.for_each(|slots| slots.push_sample(&sample));
            }
            Row::Published(metric, published) => {
                let within = steps_at(&mut steps, interval.start_of(published.slot))
                    .filter(|step| interval.slots_within(&step.span).contains(&published.slot));
                within
                    .filter_map(|step| step.metrics.get_mut(metric))
                    .for_each(|slots| slots.push_published(&published));
            }
            _ => {}
        })?;
        self.steps = steps.into_iter().map(|step| step.finish(self, recording.outline())).collect();
        let frames =
            self.steps.iter().map(|step| FrameSpan::of(step.frames.first(), step.span.range()));
        let costs = read_costs(recording, &Vec::from_iter(frames), MAX_COSTS)?;
        for (step, costs) in self.steps.iter_mut().zip(costs) {
            (step.functions, step.zones) = (costs.functions, costs.zones);
        }
        Ok(())
    }
}

/// The name and the times of each step that starts in `span`.
pub(crate) fn spans_of_steps<'a>(
    markers: &'a [Marker],
    span: &RangeInclusive<Duration>,
) -> impl Iterator<Item = (&'a str, RangeInclusive<Duration>)> + use<'a> {
    let (start, end) = (*span.start(), *span.end());
    let ends = markers.iter().skip(1).map(move |next| next.at.min(end)).chain([end]);
    let steps =
        markers.iter().zip(ends).filter(move |(marker, _)| (start..end).contains(&marker.at));
    steps.map(|(marker, end)| (&*marker.name, marker.at..=end))
}

/// A moment at a marker is in both steps, as it is for `--from` and `--to`.
fn steps_at(steps: &mut [Step], at: Duration) -> impl Iterator<Item = &mut Step> {
    let first = steps.partition_point(|step| *step.span.end() < at);
    steps[first..].iter_mut().take_while(move |step| *step.span.start() <= at)
}

impl Step {
    fn finish(self, whole: &Summary, outline: &Outline) -> StepSummary {
        let (span, interval) = (self.span, outline.info.interval);
        let frames = self.streams.into_iter().zip(&whole.frames);
        let metrics = whole.metrics.iter().filter_map(|(name, metric)| {
            let stats =
                self.metrics.get(metric.number)?.stats(interval, interval.slots_within(&span));
            let mut gaps = metric.gaps.clone();
            gaps.retain(|gap| {
                gap.from_s < seconds(*span.end()) && gap.to_s > seconds(*span.start())
            });
            Some((name.clone(), MetricSummary { stats, gaps, ..metric.clone() }))
        });
        StepSummary {
            name: self.name,
            from_s: seconds(*span.start()),
            to_s: seconds(*span.end()),
            frames: frames
                .map(|(frames, stream)| {
                    frames
                        .finish(
                            stream.number,
                            &stream.stream,
                            stream.timeline.clone(),
                            &outline.fields,
                            &span,
                        )
                        .0
                })
                .collect(),
            metrics: metrics.collect(),
            functions: Vec::new(),
            zones: Vec::new(),
            span: Span(span),
        }
    }
}
