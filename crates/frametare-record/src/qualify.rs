//! Tests how a source delivers, and judges it.

use std::{cell::Cell, collections::BTreeMap, time::Duration};

use frametare_core::{
    MemoryRows, MetricAccumulator, MetricStats, Pipeline, RawAccumulator, RawStats, Row, Sampling,
    State, no_frames,
};

use crate::{
    captures::Captures,
    inbox::Inbox,
    observer::Observer,
    sampler,
    source::{End, Message, Request, Source, SourceError, Start, StopFlag},
};

const DEFAULT_DURATION: Duration = Duration::from_secs(20);
/// Hours of samples. A device that floods ends the test early.
const MAX_BYTES: usize = 32 << 20;
const STOP_POLL: Duration = Duration::from_millis(600);

/// What a test of a source showed.
#[derive(Clone, Debug)]
pub struct Qualified {
    /// All that the source delivered until the end of the test.
    pub rows: MemoryRows,
    /// The time from the call that started sampling to the first sample.
    pub first_response: Duration,
    /// The recorder's own CPU over the whole test. 100 is one core.
    pub recorder_cpu_percent: Option<f64>,
    /// The recorder's memory at the end.
    pub recorder_memory_bytes: Option<u64>,
    /// Why the source did not qualify, and what to try. `None` if it did.
    pub objection: Option<String>,
}

pub(crate) fn run(
    source: &dyn Source,
    captures: &Captures,
    request: &Request,
    start: Start,
    inbox: &Inbox,
    stop: &StopFlag,
    observer: &mut dyn Observer,
) -> Result<Qualified, SourceError> {
    let duration = request.duration.unwrap_or(DEFAULT_DURATION);
    let mut own_cost = sampler::own_cost_reader();
    let mut pipeline = Pipeline::new(request.interval);
    let mut rows = MemoryRows::new(captures.info(request), State::Log, Duration::ZERO);
    let bytes = Cell::new(0);
    let keep = &mut |row: Row| {
        let raw_bytes = if let Row::Raw(event) = &row { event.fields.len() } else { 0 };
        bytes.set(bytes.get() + 128 + raw_bytes);
        rows.push(row.clone());
        observer.on_row(row);
    };
    let mut messages = vec![Message::Events(start.first_events)];
    loop {
        for message in messages {
            match message {
                Message::Events(events) => {
                    events.into_iter().for_each(|event| pipeline.push(event, keep))
                }
                Message::End(End::SourceFailed(reason)) => return Err(SourceError::Failed(reason)),
                _ => {}
            }
        }
        let now = start.timeline.now();
        if now >= duration || stop.take().is_some() || bytes.get() >= MAX_BYTES {
            break;
        }
        messages = inbox.take(&start.timeline, duration.min(now + STOP_POLL));
    }
    let end = start.timeline.now();
    pipeline.close_slots(end, keep);
    rows.outline.duration = end;
    rows.rows.retain(|row| !matches!(row, Row::Raw(event) if event.arrived > end));

    let cost = own_cost();
    Ok(Qualified {
        objection: objection(source, &rows, duration),
        rows,
        first_response: captures.main().first_response.unwrap_or_default(),
        recorder_cpu_percent: cost.cpu_percent,
        recorder_memory_bytes: cost.memory_bytes,
    })
}

fn objection(source: &dyn Source, recording: &MemoryRows, asked: Duration) -> Option<String> {
    let MemoryRows { outline, rows } = recording;
    let interval = outline.info.interval;
    // A load or a frame rate needs two samples, so the first slot may have none.
    let judged_slots = interval.slots_within(&(interval.start_of(1)..=outline.duration));
    if outline.duration < asked || judged_slots.is_empty() {
        return Some("it listened for too short a time to judge; let it run for 20 s".into());
    }
    let mut faults = source.channel_faults(&channel_stats(rows));
    if let Some(loss) = outline.losses.iter().find(|loss| loss.is_certain()) {
        faults.push(format!("frames or records were lost ({})", loss.reason));
    }
    let mut accumulators = vec![MetricAccumulator::default(); outline.metrics.len()];
    for row in rows {
        if let Row::Published(number, published) = row {
            accumulators[*number].push_published(published);
        }
    }
    for (metric, accumulator) in outline.metrics.iter().zip(accumulators) {
        let MetricStats { slots, valid, .. } = accumulator.stats(interval, judged_slots.clone());
        if valid < slots && metric.sampling != Sampling::Sparse {
            faults.push(format!("{} had a value in {valid} of {slots} slots", metric.name));
        }
    }
    if !faults.is_empty() {
        return Some(format!(
            "the device did not qualify: {}; try another cable, a longer --interval, or fewer --metrics",
            faults.join("; ")
        ));
    }
    let has_frames = rows.iter().any(|row| matches!(row, Row::Frame(..)));
    let reason = outline.info.details.get(no_frames::REASON_KEY).map(String::as_str);
    let hint = reason.or(source.description().no_frames_hint).filter(|_| !has_frames)?;
    Some(format!("the device did not qualify: no frames came; {hint}"))
}

fn channel_stats(rows: &[Row]) -> BTreeMap<String, RawStats> {
    let mut channels = BTreeMap::<&str, RawAccumulator>::new();
    for row in rows {
        if let Row::Raw(event) = row {
            channels.entry(&event.channel).or_default().push(event);
        }
    }
    channels.into_iter().map(|(name, channel)| (name.into(), channel.finish())).collect()
}
