//! What the page shows of one recording. It takes two scans: the first counts, and the second thins.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use frametare_core::{
    Frame, FrameField, Marker, Metric, Outline, PublishInterval, Published, Row, RowReader,
    ScanError, Wanted, stats::millis,
};
use serde_json::{Value, json};

use super::{
    histogram::BinCounts,
    line::{Points, Thinner},
    worst::{WorstFrame, WorstFrames},
};
use crate::{Analysis, AnalysisError, Bounds, StreamSummary, Summary, tables};

pub(super) const MAX_STREAMS_OF_A_FILE: usize = 8;
const MAX_MARKERS_OF_A_FILE: usize = 2000;

pub(super) struct Run {
    pub name: String,
    /// Its tables, warnings and details, for the template.
    pub text: Value,
    pub duration: Duration,
    /// How many streams have frame times, plotted or not.
    pub stream_count: usize,
    pub streams: Vec<StreamLines>,
    pub metrics: Vec<(Arc<Metric>, Points)>,
    /// Each ledger's title, and a line for each of its kinds.
    pub ledgers: Vec<(&'static str, Vec<(String, Points)>)>,
    pub markers: Vec<Marker>,
    pub worst_frames: Vec<WorstFrame>,
}

pub(super) struct StreamLines {
    pub name: String,
    pub budget_ms: Option<f64>,
    pub bins: BinCounts,
    pub time: Points,
    pub draw: Option<Points>,
    pub fields: Vec<(Arc<FrameField>, Points)>,
}

struct StreamThinners {
    time: Thinner,
    draw: Option<Thinner>,
    /// Each with its field's number.
    fields: Vec<(usize, Thinner)>,
}

impl StreamThinners {
    fn new(stream: &StreamSummary, outline: &Outline) -> Self {
        let thinner = || Thinner::new(stream.stats.count);
        let fields = outline.fields.iter().enumerate();
        let own = fields.filter(|(_, field)| stream.values.contains_key(&field.key()));
        Self {
            time: thinner(),
            draw: stream.stats.draw_mean_ms.map(|_| thinner()),
            fields: own.map(|(number, _)| (number, thinner())).collect(),
        }
    }

    fn push(&mut self, frame: &Frame, values: &[(usize, f64)]) {
        let at_s = frame.at.as_secs_f64();
        self.time.push(at_s, frame.time.map(millis));
        self.draw.iter_mut().for_each(|draw| draw.push(at_s, frame.draw.map(millis)));
        for (field, thinner) in &mut self.fields {
            thinner
                .push(at_s, values.iter().find(|(own, _)| own == field).map(|(_, value)| *value));
        }
    }
}

fn push_slot(line: &mut Thinner, published: &Published, interval: PublishInterval) {
    // A value is drawn back to the point before it, so the first needs one.
    if line.is_empty() {
        line.push(0.0, published.value.ok());
    }
    let end = interval.start_of(published.slot.saturating_add(published.slots));
    line.push(end.as_secs_f64(), published.value.ok());
}

impl Run {
    pub fn read(name: &str, recording: &mut dyn RowReader) -> Result<Self, ScanError> {
        let mut slot_rows = Vec::new();
        let analysis = Analysis::read_with(recording, &Bounds::default(), &mut |row| match row {
            Row::Metric(..) => slot_rows.push(1),
            Row::Published(metric, _) => slot_rows[*metric] += 1,
            _ => {}
        });
        let Analysis { summary, frame_times, .. } = analysis.map_err(|error| match error {
            AnalysisError::Read(error) => error,
            other => ScanError::Unreadable(other.into()),
        })?;
        let timed = Vec::from_iter(summary.frames.iter().filter(|it| it.stats.mean_ms.is_some()));
        let plotted = &timed[..timed.len().min(MAX_STREAMS_OF_A_FILE)];
        let bins = Vec::from_iter(plotted.iter().map(|it| BinCounts::of(&frame_times[it.number])));
        drop(frame_times);

        let outline = recording.outline();
        let interval = outline.info.interval;
        let mut streams: BTreeMap<_, _> =
            plotted.iter().map(|it| (it.number, StreamThinners::new(it, outline))).collect();
        let mut slots = Vec::from_iter(slot_rows.into_iter().map(Thinner::new));
        let mut worst = WorstFrames::new(&summary.worst_frames);
        let wanted =
            Wanted::FRAMES | Wanted::PUBLISHED | Wanted::BREAKDOWNS | Wanted::BREAKDOWN_PARTS;
        recording.for_each(wanted, |row| match row {
            Row::Frame(stream, frame, values) if !frame.warm_up => {
                streams.get_mut(&stream).into_iter().for_each(|it| it.push(&frame, &values));
                worst.push_values(stream, &frame, values);
            }
            Row::Published(metric, published) => {
                push_slot(&mut slots[metric], &published, interval)
            }
            Row::Breakdown(stream, breakdown) => worst.push(stream, breakdown),
            _ => {}
        })?;

        let outline = recording.outline();
        let streams = plotted.iter().zip(bins).filter_map(|(stream, bins)| {
            let StreamThinners { time, draw, fields } = streams.remove(&stream.number)?;
            let field_line =
                |(field, line): (usize, Thinner)| (outline.fields[field].clone(), line.finish());
            Some(StreamLines {
                name: stream.stream.clone(),
                budget_ms: stream.budget_ms,
                bins,
                time: time.finish(),
                draw: draw.map(Thinner::finish),
                fields: fields.into_iter().map(field_line).collect(),
            })
        });
        let mut slots = BTreeMap::from_iter(slots.into_iter().map(Thinner::finish).enumerate());
        let ledgers = summary.ledgers().map(|ledger| {
            let kinds = ledger.kinds.iter();
            let lines =
                kinds.filter_map(|kind| Some((kind.kind.clone(), slots.remove(&kind.metric)?)));
            (ledger.names.title, lines.collect())
        });
        let ledgers = ledgers.collect();
        // A ledger's kinds are in its own plot.
        let metrics = slots.into_iter().map(|(number, line)| (&outline.metrics[number], line));
        let metrics = metrics.filter(|(metric, _)| !metric.facts.is_ledger_kind());
        Ok(Self {
            name: name.into(),
            text: text_of(name, &summary, outline),
            duration: outline.duration,
            stream_count: timed.len(),
            streams: streams.collect(),
            metrics: metrics.map(|(metric, line)| (metric.metric.clone(), line)).collect(),
            ledgers,
            markers: outline.markers.iter().take(MAX_MARKERS_OF_A_FILE).cloned().collect(),
            worst_frames: worst.finish(outline),
        })
    }
}

fn text_of(name: &str, summary: &Summary, outline: &Outline) -> Value {
    json!({
        "name": name,
        "headline": summary.headline(),
        "tables": summary.tables(None),
        "stacks": Vec::from_iter(summary.worst_frames.iter().filter_map(stack_of)),
        "largest": tables::largest_groups(outline),
        "warnings": summary.warnings,
        "details": summary.details,
    })
}

fn stack_of(frame: &crate::WorstFrame) -> Option<Value> {
    let mut title = format!("{:.1} ms at {:.2} s. {}", frame.ms, frame.at_s, frame.title());
    title.extend(frame.call.iter().map(|call| format!(", in {call}")));
    title
        .extend(frame.busy_thread.iter().map(|name| format!(", while the thread {name} was busy")));
    Some(json!({ "title": title, "lines": frame.culprit.as_ref()?.lines() }))
}
