//! Computes a summary in one pass over a recording.

use std::{cmp::Reverse, collections::BTreeMap, ops::RangeInclusive, time::Duration};

use frametare_core::{
    MetricAccumulator, Origin, Outline, PartPicker, RawAccumulator, Row, RowReader, ScanError,
    SortedTimes, Wanted,
    metric::{APP_LEDGER, OPENGL_OBJECTS, PROCESS_MEMORY, VULKAN_ALLOCATIONS, VULKAN_OBJECTS},
    stats::seconds,
};

use crate::{
    Bounds, MarkerSummary, MemorySummary, MetricSummary, Span, SpanError, StackSummary,
    StallSummary, Summary, ThermalSummary,
    device::{self, ThermalAccumulator},
    every_sample::EverySample,
    findings,
    memory::LedgerSamples,
    no_frames,
    slowness::CauseAccumulator,
    stream::StreamAccumulator,
    warnings_of,
    worst::{self, LateFrames},
};

/// Why a recording cannot be summarised.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AnalysisError {
    /// The recording cannot be read.
    #[error(transparent)]
    Read(#[from] ScanError),
    /// The recording has no such span.
    #[error(transparent)]
    Span(#[from] SpanError),
}

impl AnalysisError {
    /// For a caller that asked for the whole recording, which is always a span.
    pub(crate) fn into_scan_error(self) -> ScanError {
        match self {
            Self::Read(error) => error,
            other => ScanError::Unreadable(other.into()),
        }
    }
}

/// The summary of a span, with what it was computed from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Analysis {
    /// The span.
    pub span: Span,
    /// Its figures.
    pub summary: Summary,
    /// The frame times of each stream in the span, by the stream's number.
    pub frame_times: Vec<SortedTimes>,
    /// The slots of each metric in the span, by the metric's number.
    pub slots: Vec<MetricAccumulator>,
    /// The process that `process.memory` was last read from.
    pub(crate) app_pid: Option<u32>,
}

impl Analysis {
    /// Reads the recording once, and again if it has steps or late frames. Nothing from outside the span is kept.
    ///
    /// # Errors
    /// If the recording cannot be read, or has no such span.
    pub fn read(recording: &mut dyn RowReader, bounds: &Bounds) -> Result<Self, AnalysisError> {
        let mut analysis = Self::read_with(recording, bounds, &mut |_| {})?;
        analysis.complete(recording)?;
        Ok(analysis)
    }

    /// Adds what needs further scans.
    pub(crate) fn complete(&mut self, recording: &mut dyn RowReader) -> Result<(), ScanError> {
        if worst::read_times_of_late_frames(&mut self.summary.worst_frames, recording)? {
            self.summary.findings = findings::of(self, recording.outline());
        }
        self.summary.read_steps(recording, &self.span)
    }

    /// [`Analysis::read`] in one scan: with no steps, and with late frames timed by their parts. It shows `inspect` every row that it reads, in the span or not.
    ///
    /// # Errors
    /// If the recording cannot be read, or has no such span.
    pub fn read_with(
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
        let mut accumulator = Accumulator::new(recording.outline(), span.0);
        let wanted =
            Wanted::FRAMES | Wanted::BREAKDOWNS | Wanted::SAMPLES | Wanted::PUBLISHED | Wanted::RAW;
        recording.for_each(wanted, |row| {
            inspect(&row);
            accumulator.push(row);
        })?;
        Ok(accumulator.finish(recording.outline(), bounds.resolve(recording.outline())?))
    }
}

struct Accumulator {
    span: RangeInclusive<Duration>,
    slot_range: std::ops::Range<u64>,
    streams: Vec<StreamAccumulator>,
    metrics: Vec<MetricAccumulator>,
    /// For each metric of a log, until the log turns out to have frames.
    every_sample: Option<Vec<EverySample>>,
    channels: BTreeMap<String, RawAccumulator>,
    causes: CauseAccumulator,
    late_frames: LateFrames,
    parts: PartPicker,
    ledgers: LedgerSamples,
    thermal: ThermalAccumulator,
    memory_metric: Option<usize>,
    app_pid: Option<u32>,
}

impl Accumulator {
    fn new(outline: &Outline, span: RangeInclusive<Duration>) -> Self {
        Self {
            slot_range: outline.info.interval.slots_within(&span),
            streams: Vec::new(),
            metrics: Vec::new(),
            every_sample: (outline.info.origin == Origin::Import).then(Vec::new),
            channels: BTreeMap::new(),
            causes: CauseAccumulator::new(&outline.stalls, &span),
            late_frames: LateFrames::default(),
            parts: PartPicker::default(),
            ledgers: LedgerSamples::default(),
            thermal: ThermalAccumulator::default(),
            memory_metric: None,
            app_pid: None,
            span,
        }
    }

    #[inline]
    fn push(&mut self, row: Row) {
        let span = &self.span;
        match row {
            Row::Frame(stream, frame, values) => {
                self.streams[stream].push_frame(&frame, &values, &self.parts, span)
            }
            Row::Breakdown(stream, breakdown) if span.contains(&breakdown.at) => {
                self.streams[stream].push_breakdown(&breakdown);
                self.late_frames.push(stream, &breakdown);
                self.causes.push(*breakdown);
            }
            Row::Sample(metric, _, sample) => {
                if self.memory_metric == Some(metric) {
                    self.app_pid = Some(sample.subject);
                }
                self.ledgers.push_sample(metric, &sample, span);
                if span.contains(&sample.arrived) {
                    self.metrics[metric].push_sample(&sample);
                    self.every_sample.iter_mut().for_each(|all| all[metric].push(sample.value));
                    self.thermal.push_sample(metric, &sample);
                }
            }
            Row::Published(metric, published) if self.slot_range.contains(&published.slot) => {
                self.metrics[metric].push_published(&published);
            }
            Row::Raw(event) if span.contains(&event.arrived) => {
                self.channels.entry(event.channel.to_string()).or_default().push(&event);
            }
            Row::Stream(number, stream, _) if number == self.streams.len() => {
                self.every_sample = None;
                self.streams.push(StreamAccumulator::new(stream.timing));
            }
            Row::Field(_, field) => self.parts.declare(&field),
            Row::Metric(number, metric, facts) => {
                if metric.name == PROCESS_MEMORY.name {
                    self.memory_metric = Some(number);
                }
                self.thermal.declare(number, &metric, &facts);
                self.metrics.push(MetricAccumulator::default());
                self.every_sample.iter_mut().for_each(|all| all.push(EverySample::new(&metric)));
                self.ledgers.declare(&metric, &facts);
            }
            _ => {}
        }
    }

    fn finish(self, outline: &Outline, span: Span) -> Analysis {
        let range = span.range();
        let interval = outline.info.interval;
        let streams = self.streams.into_iter().enumerate();
        let (mut frames, frame_times): (Vec<_>, _) =
            streams.map(|(number, stream)| stream.finish(number, outline, range)).unzip();
        // This order defines the main stream.
        frames
            .sort_by_key(|it| (it.stats.count == 0, it.facts.is_fallback, Reverse(it.stats.count)));
        let metrics = outline.metrics.iter().zip(&self.metrics).enumerate();
        let metrics = metrics.map(|(number, (it, slots))| {
            let mut stats = slots.stats(interval, interval.slots_within(range));
            self.every_sample.iter().for_each(|all| all[number].refine(&mut stats));
            let summary = MetricSummary {
                unit: it.metric.unit,
                scope: it.metric.scope,
                publish_rule: it.facts.publish_rule,
                stats,
                facts: it.facts.clone(),
                number,
            };
            (it.metric.name.to_string(), summary)
        });
        let memory = |names| MemorySummary::of(outline, &self.ledgers, names, range);
        let markers = outline.markers.iter().filter(|marker| range.contains(&marker.at));
        let main_pid = frames.first().and_then(|main| main.facts.fallback_pid());
        let losses = outline.losses.iter().filter(|(_, facts)| {
            outline.fallback_pid_of(facts).is_none_or(|pid| Some(pid) == main_pid)
        });
        let mut warnings = warnings_of(outline);
        warnings.extend(self.thermal.summary.as_ref().and_then(ThermalSummary::warning));
        let summary = Summary {
            format: 1,
            findings: Vec::new(),
            state: outline.state,
            ending: outline.ending,
            origin: outline.info.origin,
            duration_s: seconds(*range.end() - *range.start()),
            from_s: seconds(*range.start()),
            interval_s: seconds(interval.get()),
            dropped: losses.map(|(it, _)| it.count).fold(0, u64::saturating_add),
            no_frames: no_frames::explanation(outline),
            worst_frames: self.late_frames.worst_frames(&frames, outline),
            stacks: StackSummary::of(outline, range),
            frames,
            stalls: StallSummary::of(outline, range),
            causes: self.causes.finish(),
            metrics: metrics.collect(),
            raw: self
                .channels
                .into_iter()
                .map(|(name, channel)| (name, channel.finish()))
                .collect(),
            gpu_memory: memory(&APP_LEDGER),
            vulkan_memory: memory(&VULKAN_OBJECTS),
            vulkan_allocations: memory(&VULKAN_ALLOCATIONS),
            opengl_memory: memory(&OPENGL_OBJECTS),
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
            thermal: self.thermal.summary,
            device_commands: device::commands(outline),
            details: outline.info.details.clone(),
        };
        let mut analysis =
            Analysis { span, summary, frame_times, slots: self.metrics, app_pid: self.app_pid };
        analysis.summary.findings = findings::of(&analysis, outline);
        analysis
    }
}
