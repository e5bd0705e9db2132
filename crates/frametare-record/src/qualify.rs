//! Tests how a source delivers, and judges it.

use std::{process, time::Duration};

use frametare_core::{Info, MetricStats, Outline, Pipeline, Recording, Row, Sampling, State};
use frametare_probe::Probe;
use frametare_report::Qualification;
use frametare_source::{End, Message, Request, Source, SourceError, Start, StopFlag};

use crate::{inbox::Inbox, observer::Observer};

const DEFAULT_DURATION: Duration = Duration::from_secs(20);
/// Hours of samples. A device that floods ends the test early.
const MAX_BYTES: usize = 32 << 20;
const STOP_POLL: Duration = Duration::from_millis(600);

/// What a test of a source showed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Qualified {
    /// The figures.
    pub figures: Qualification,
    /// Why the source did not qualify, and what to try. `None` if it did.
    pub objection: Option<String>,
}

pub(crate) struct Test<'a> {
    pub info: Info,
    pub first_response: Duration,
    pub inbox: &'a Inbox,
    pub stop: &'a StopFlag,
}

/// The rows so far, in memory.
struct Collected {
    recording: Recording,
    outline: Outline,
    bytes: usize,
}

impl Collected {
    fn keep(&mut self, row: Row, observer: &mut dyn Observer) {
        self.bytes += 128 + if let Row::Raw(event) = &row { event.fields.len() } else { 0 };
        self.outline.keep(&row);
        row.clone().into_entry().and_then(|entry| self.recording.keep(entry));
        observer.on_row(row);
    }
}

impl Test<'_> {
    pub fn run(
        self,
        source: &dyn Source,
        request: &Request,
        start: Start,
        observer: &mut dyn Observer,
    ) -> Result<Qualified, SourceError> {
        let duration = request.duration.unwrap_or(DEFAULT_DURATION);
        let timeline = start.timeline;
        let mut probe = Probe::new(process::id()).ok().map(Probe::without_gpu);
        let mut own_cost =
            || probe.as_mut().and_then(|probe| probe.sample().ok()).unwrap_or_default();
        own_cost();
        let mut pipeline = Pipeline::new(self.info.interval);
        let mut collected = Collected {
            recording: Recording::new(self.info.clone(), State::Log, Duration::ZERO),
            outline: Outline::new(self.info, State::Log, Duration::ZERO),
            bytes: 0,
        };
        let mut messages = vec![Message::Events(start.first_events)];
        loop {
            for message in messages {
                match message {
                    Message::Events(events) => events.into_iter().for_each(|event| {
                        pipeline.push_event(event, &mut |row| collected.keep(row, observer))
                    }),
                    Message::End(End::SourceFailed(reason)) => {
                        return Err(SourceError::Failed(reason));
                    }
                    _ => {}
                }
            }
            let now = timeline.now();
            if now >= duration || self.stop.take().is_some() || collected.bytes >= MAX_BYTES {
                break;
            }
            messages = self.inbox.take(&timeline, duration.min(now + STOP_POLL));
        }
        collected.recording.duration = timeline.now();
        pipeline
            .close_slots(collected.recording.duration, &mut |row| collected.keep(row, observer));
        collected.recording.info = collected.outline.info.clone();

        let cost = own_cost();
        let mut figures = Qualification::of(&collected.recording, self.first_response);
        figures.recorder_cpu_percent = cost.cpu_percent;
        figures.recorder_memory_bytes = cost.memory_bytes;
        let has_frames = collected.recording.streams.iter().any(|it| !it.frames.is_empty());
        let no_frames = source.description().no_frames_hint.filter(|_| !has_frames);
        let objection =
            objection(&collected, duration, source.channel_faults(&figures.raw))
                .or(no_frames
                    .map(|hint| format!("the device did not qualify: no frames came; {hint}")));
        Ok(Qualified { figures, objection })
    }
}

fn objection(collected: &Collected, asked: Duration, mut faults: Vec<String>) -> Option<String> {
    let Collected { recording, outline, .. } = collected;
    let interval = recording.info.interval;
    // A load or a frame rate needs two samples, so the first slot may have none.
    let span = interval.start_of(1)..=recording.duration;
    if recording.duration < asked || interval.slots_within(&span).is_empty() {
        return Some("it listened for too short a time to judge; let it run for 20 s".into());
    }
    if !recording.dropped.is_empty() {
        faults.push("frames or records were lost".into());
    }
    for (series, metric) in recording.metrics.iter().zip(&outline.metrics) {
        let MetricStats { slots, valid, .. } = MetricStats::of(series, interval, &span);
        if valid < slots && metric.facts.sampling != Sampling::Sparse {
            faults.push(format!("{} had a value in {valid} of {slots} slots", series.metric.name));
        }
    }
    (!faults.is_empty()).then(|| {
        format!(
            "the device did not qualify: {}; try another cable, a longer --interval, or fewer --metrics",
            faults.join("; ")
        )
    })
}
