//! Computes a summary in one pass over a recording, and another over its profile and its zones.

use std::{cmp::Reverse, collections::BTreeMap, ops::RangeInclusive, time::Duration};

use frametare_core::{
    MetricAccumulator, Origin, Outline, Owner, PartPicker, RawAccumulator, Row, RowReader,
    ScanError, SortedTimes, Wanted,
    catalogue::{ALL_LEDGERS, THERMAL_STATE},
    stats::seconds,
    timeline::TimelineBuilder,
};

use crate::{
    Bounds, FrameSpan, MemorySummary, MetricSummary, Span, SpanError, StallSummary, Summary,
    ThermalSummary, device, findings,
    memory::LedgerSamples,
    metric_gaps::{self, Repeats},
    no_frames, read_costs,
    sample_stats::SampleStats,
    stalls::CauseAccumulator,
    stream::StreamAccumulator,
    summary::{MarkerSummary, ProcessEndSummary},
    warnings,
    worst::{self, LateFrames, StackSummary},
};

/// The most functions that a summary lists.
const MAX_FUNCTIONS: usize = 100;

/// Why a recording cannot be summarised.
#[derive(Debug, thiserror::Error)]
pub enum AnalysisError {
    /// The recording cannot be read.
    #[error(transparent)]
    Read(#[from] ScanError),
    /// The recording has no such span.
    #[error(transparent)]
    Span(#[from] SpanError),
}

/// The summary of a span, with what it was computed from.
#[derive(Clone, Debug)]
pub struct Analysis {
    /// The span.
    pub span: Span,
    /// Its figures.
    pub summary: Summary,
    /// The frame times of each stream in the span, by the stream's number.
    pub frame_times: Vec<SortedTimes>,
    /// The slots of each metric in the span, by the metric's number.
    pub slots: Vec<MetricAccumulator>,
}

impl Analysis {
    /// Reads the recording once, and again if it has steps, late frames, a profile or zones. Nothing from outside the span is kept.
    pub fn read(recording: &mut dyn RowReader, bounds: &Bounds) -> Result<Self, AnalysisError> {
        let mut analysis = Self::read_in_one_scan(recording, bounds, &mut |_| {})?;
        if worst::read_times_of_late_frames(&mut analysis.summary.worst_frames, recording)? {
            analysis.summary.findings = findings::find_all(&analysis, recording.outline());
        }
        analysis.summary.read_steps(recording, &analysis.span)?;
        Ok(analysis)
    }

    /// Less than [`Analysis::read`]: it gives no steps, and times late frames by their parts.
    /// It shows `inspect` every row that it reads, in the span or not.
    pub fn read_in_one_scan(
        recording: &mut dyn RowReader,
        bounds: &Bounds,
        inspect: &mut dyn FnMut(&Row),
    ) -> Result<Self, AnalysisError> {
        // A log's end is not known before its first scan, but none of its rows lies past that end.
        let span = match bounds.resolve(recording.outline()) {
            Ok(span) => span,
            Err(_) => {
                recording.for_each(Wanted::empty(), drop)?;
                bounds.resolve(recording.outline())?
            }
        };
        let mut accumulator = SummaryAccumulator::new(recording.outline(), span.range());
        let wanted =
            Wanted::FRAMES | Wanted::BREAKDOWNS | Wanted::SAMPLES | Wanted::PUBLISHED | Wanted::RAW;
        recording.for_each(wanted, |row| {
            inspect(&row);
            accumulator.push(&row, span.range());
        })?;
        let mut analysis =
            accumulator.finish(recording.outline(), bounds.resolve(recording.outline())?);
        let frames = FrameSpan::of(analysis.summary.frames.first(), analysis.span.range());
        for mut costs in read_costs(recording, &[frames], usize::MAX)? {
            costs.functions.truncate(MAX_FUNCTIONS);
            (analysis.summary.functions, analysis.summary.zones) = (costs.functions, costs.zones);
        }
        analysis.summary.findings = findings::find_all(&analysis, recording.outline());
        Ok(analysis)
    }
}

#[derive(Default)]
struct SummaryAccumulator {
    slot_range: std::ops::Range<u64>,
    streams: Vec<StreamAccumulator>,
    timelines: TimelineBuilder,
    metrics: Vec<MetricAccumulator>,
    repeats: Vec<Repeats>,
    /// For each metric of a log, until the log turns out to have frames.
    sample_stats: Option<Vec<SampleStats>>,
    channels: BTreeMap<String, RawAccumulator>,
    causes: CauseAccumulator,
    late_frames: LateFrames,
    parts: PartPicker,
    ledgers: LedgerSamples,
    thermal_metric: Option<usize>,
    thermal: Option<ThermalSummary>,
}

impl SummaryAccumulator {
    fn new(outline: &Outline, span: &RangeInclusive<Duration>) -> Self {
        Self {
            slot_range: outline.info.interval.slots_within(span),
            sample_stats: (outline.info.origin == Origin::Import).then(Vec::new),
            causes: CauseAccumulator::new(&outline.stalls, span),
            ..Self::default()
        }
    }

    #[inline]
    fn push(&mut self, row: &Row, span: &RangeInclusive<Duration>) {
        self.timelines.push(row);
        match *row {
            Row::Frame(stream, ref frame, ref values) => {
                self.streams[stream].push_frame(frame, values, &self.parts)
            }
            Row::Breakdown(stream, ref breakdown) if span.contains(&breakdown.at) => {
                self.streams[stream].push_breakdown(breakdown);
                self.late_frames.push(stream, breakdown);
                self.causes.push(breakdown);
            }
            Row::Sample(metric, _, ref sample) => {
                self.repeats[metric].push(sample);
                self.ledgers.push_sample(metric, sample, span);
                if span.contains(&sample.arrived) {
                    self.metrics[metric].push_sample(sample);
                    if let Some(all) = &mut self.sample_stats {
                        all[metric].push(sample.value);
                    }
                    if self.thermal_metric == Some(metric) {
                        self.thermal.get_or_insert_default().push(sample);
                    }
                }
            }
            Row::Published(metric, ref published) if self.slot_range.contains(&published.slot) => {
                self.metrics[metric].push_published(published);
            }
            Row::Raw(ref event) if span.contains(&event.arrived) => {
                self.channels.entry(event.channel.to_string()).or_default().push(event);
            }
            Row::Stream(number, ref stream) if number == self.streams.len() => {
                self.sample_stats = None;
                self.streams.push(StreamAccumulator::new(stream.timing, span));
            }
            Row::Field(_, ref field) => self.parts.declare(field),
            Row::Metric(number, ref metric) => {
                if metric.owner == Owner::Conditions && metric.name == THERMAL_STATE.name {
                    self.thermal_metric = Some(number);
                }
                self.metrics.push(MetricAccumulator::default());
                self.repeats.push(Repeats::default());
                if let Some(all) = &mut self.sample_stats {
                    all.push(SampleStats::new(metric));
                }
                self.ledgers.declare(metric);
            }
            _ => {}
        }
    }

    fn finish(self, outline: &Outline, span: Span) -> Analysis {
        let range = span.range();
        let interval = outline.info.interval;
        let streams = self.streams.into_iter().zip(self.timelines.finish(outline)).enumerate();
        let streams = streams.map(|(number, (stream, timeline))| {
            stream.finish(number, &outline.streams[number], timeline.into(), &outline.fields, range)
        });
        let (mut frames, frame_times): (Vec<_>, _) = streams.unzip();
        // This order defines the main stream.
        frames.sort_by_key(|stream| {
            (stream.count == 0, stream.stream.is_fallback, Reverse(stream.count))
        });
        let metrics = outline.metrics.iter().zip(&self.metrics).enumerate();
        let metrics = metrics.map(|(number, (metric, slots))| {
            let mut stats = slots.stats(interval, interval.slots_within(range));
            if let Some(all) = &self.sample_stats {
                all[number].refine(&mut stats);
            }
            let summary = MetricSummary {
                unit: metric.unit,
                scope: metric.scope(),
                publish_rule: metric.publish_rule,
                stats,
                gaps: metric_gaps::find(
                    outline,
                    metric,
                    (slots, &self.repeats[number]),
                    interval.slots_within(range),
                ),
                metric: metric.clone(),
                number,
            };
            (metric.name.to_string(), summary)
        });
        let channels = self.channels.into_iter().map(|(name, channel)| (name, channel.finish()));
        let ledgers = ALL_LEDGERS
            .iter()
            .filter_map(|names| MemorySummary::in_span(outline, &self.ledgers, names, range));
        let markers = outline.markers.iter().filter(|marker| range.contains(&marker.at));
        let process_ends =
            outline.process_ends.iter().filter(|end| range.contains(&end.at)).map(|end| {
                let (how, exit_code, signal) = end.exit.parts();
                let is_crash = end.is_crash(outline.ending, outline.duration);
                ProcessEndSummary {
                    at_s: seconds(end.at),
                    pid: end.pid,
                    how,
                    exit_code,
                    signal,
                    is_crash,
                }
            });
        let main_pid = frames.first().and_then(|main| main.stream.fallback_pid());
        let losses = outline
            .losses
            .iter()
            .filter(|loss| outline.fallback_pid_of(loss).is_none_or(|pid| Some(pid) == main_pid));
        let mut warnings = warnings(outline);
        warnings.extend(self.thermal.as_ref().and_then(ThermalSummary::warning));
        let worst_frames = self.late_frames.worst_frames(&frames, outline);
        worst::recount_causes(&worst_frames, &mut frames);
        let summary = Summary {
            format: 1,
            findings: Vec::new(),
            state: outline.state,
            ending: outline.ending,
            process_ends: process_ends.collect(),
            origin: outline.info.origin,
            duration_s: seconds(*range.end() - *range.start()),
            from_s: seconds(*range.start()),
            interval_s: seconds(interval.get()),
            dropped: losses.map(|loss| loss.count).fold(0, u64::saturating_add),
            no_frames: no_frames::explanation(outline),
            worst_frames,
            functions: Vec::new(),
            zones: Vec::new(),
            stacks: StackSummary::in_span(outline, range),
            frames,
            stalls: StallSummary::in_span(outline, range),
            causes: self.causes.finish(),
            metrics: metrics.collect(),
            raw: channels.collect(),
            ledgers: ledgers.collect(),
            markers: markers
                .map(|marker| MarkerSummary { at_s: seconds(marker.at), name: marker.name.clone() })
                .collect(),
            steps: Vec::new(),
            tags: (outline.info.details.iter())
                .filter_map(|(name, value)| {
                    Some((name.strip_prefix("tag.")?.into(), value.clone()))
                })
                .collect(),
            warnings,
            thermal: self.thermal,
            device_commands: device::commands(outline),
            details: outline.info.details.clone(),
        };
        Analysis { span, summary, frame_times, slots: self.metrics }
    }
}
