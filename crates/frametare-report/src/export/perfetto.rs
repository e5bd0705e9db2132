//! A Perfetto trace.

mod phases;
mod schema;
mod threads;

use std::{
    io::{self, Write},
    ops::Range,
    time::Duration,
};

use frametare_core::{
    Breakdown, Frame, Metric, Outline, PublishInterval, Published, Row, RowReader, Stall, Unit,
    Wanted, catalogue::APP_LEDGER, stats::millis,
};
use prost::Message;

use self::schema::*;
use super::{ExportError, hitches};
use crate::{culprit::describe, memory::kind_metric};

struct StreamTrack {
    uuid: u64,
    /// Where its last slice ended.
    free_from: Duration,
    /// The breakdown of the frame that comes next.
    breakdown: Option<Box<Breakdown>>,
}

struct MetricTrack {
    uuid: u64,
    name: String,
    /// Perfetto holds a counter's last value, so missing slots get a track of their own.
    gaps_uuid: Option<u64>,
    /// A ledger sends each change at the end of its frame, and a trace has room for them all.
    shows_samples: bool,
}

pub(super) fn write(
    recording: &mut dyn RowReader,
    out: impl Write,
    hwui_names: bool,
) -> Result<(), ExportError> {
    let mut trace = TraceWriter { out, tracks: 0 };
    write_frames(recording, &mut trace)?;
    write_metrics(recording, &mut trace, hwui_names)?;
    write_hitches(recording, &mut trace)?;
    threads::write_profile(recording, &mut trace)?;
    threads::write_zones(recording.outline(), &mut trace)?;
    let Outline { stalls, markers, losses, .. } = recording.outline();
    trace.stalls(stalls)?;
    trace.instants("markers", markers.iter().map(|marker| (marker.at, marker.name.clone())))?;
    let losses =
        losses.iter().map(|loss| (loss.at, format!("{} dropped: {}", loss.count, loss.reason)));
    trace.instants("dropped", losses)?;
    Ok(trace.out.flush()?)
}

/// Our traces start with a track, in a packet of sequence 1 that has nothing else.
pub(super) fn is_trace(start: &[u8]) -> bool {
    let Some(mut body) = start.strip_prefix(b"\n") else { return false };
    let packet = Packet::decode_length_delimited(&mut body);
    packet.is_ok_and(|packet| {
        packet.sequence == 1 && packet.track.is_some_and(|track| track.uuid == 1)
    })
}

fn write_frames(
    recording: &mut dyn RowReader,
    trace: &mut TraceWriter<impl Write>,
) -> Result<(), ExportError> {
    let keys = Vec::from_iter(recording.outline().fields.iter().map(|field| field.key()));
    let mut tracks = Vec::new();
    for stream in &recording.outline().streams {
        let uuid = trace.track(&stream.name, None)?;
        tracks.push(StreamTrack { uuid, free_from: Duration::ZERO, breakdown: None });
    }
    let wanted = Wanted::FRAMES | Wanted::BREAKDOWNS | Wanted::BREAKDOWN_PARTS | Wanted::GROUPED;
    recording.try_for_each(wanted, |row| {
        match row {
            Row::Breakdown(stream, breakdown) => tracks[stream].breakdown = Some(breakdown),
            Row::Frame(stream, frame, values) => {
                let values = values.iter().map(|(field, value)| (keys[*field].as_str(), *value));
                trace.frame(&mut tracks[stream], &frame, values)?;
            }
            _ => {}
        }
        Ok(())
    })
}

/// Each hitch is a slice, with its stack nested under it.
fn write_hitches(
    recording: &mut dyn RowReader,
    trace: &mut TraceWriter<impl Write>,
) -> Result<(), ExportError> {
    let outline = recording.outline().clone();
    let mut tracks = vec![None; outline.streams.len()];
    hitches::for_each(recording, &outline, |hitch, frame| {
        let (track, free_from) = match &mut tracks[frame.key.0] {
            Some(known) => known,
            unknown => unknown
                .insert((trace.track(&format!("{} hitches", frame.stream), None)?, Duration::ZERO)),
        };
        let during = hitch.at.saturating_sub(hitch.time).max(*free_from)..hitch.at.max(*free_from);
        *free_from = during.end;
        let name = match frame.title() {
            title if title.is_empty() => "hitch".into(),
            title => format!("hitch ({title})"),
        };
        trace.begin(*track, during.start, name)?;
        let lines = frame.culprit.frames().iter().rev().map(|frame| describe(frame));
        trace.nested(*track, during.end, lines.map(|line| (during.clone(), line)).collect())
    })
}

fn write_metrics(
    recording: &mut dyn RowReader,
    trace: &mut TraceWriter<impl Write>,
    hwui_names: bool,
) -> Result<(), ExportError> {
    let interval = recording.outline().info.interval;
    let metrics = recording.outline().metrics.iter();
    let mut tracks = metrics
        .map(|metric| trace.metric_track(metric, hwui_names))
        .collect::<io::Result<Vec<_>>>()?;
    recording.try_for_each(Wanted::SAMPLES | Wanted::PUBLISHED, |row| {
        match row {
            Row::Sample(metric, _, sample)
                if tracks[metric].shows_samples && sample.value.is_finite() =>
            {
                trace.counter(tracks[metric].uuid, sample.taken, sample.value)?
            }
            Row::Published(metric, slot) => trace.slot(&mut tracks[metric], &slot, interval)?,
            _ => {}
        }
        Ok(())
    })
}

struct TraceWriter<W> {
    out: W,
    tracks: u64,
}

impl<W: Write> TraceWriter<W> {
    fn frame<'a>(
        &mut self,
        stream: &mut StreamTrack,
        frame: &Frame,
        values: impl Iterator<Item = (&'a str, f64)>,
    ) -> io::Result<()> {
        let track = stream.uuid;
        let breakdown = stream.breakdown.take().filter(|breakdown| breakdown.at == frame.at);
        let name = Some(match breakdown.as_ref().and_then(|frame| frame.late.as_ref()) {
            Some((_, cause)) => format!("late frame ({cause})"),
            None => if frame.warm_up { "warm-up frame" } else { "frame" }.into(),
        });
        let times = [("frame_ms", frame.time), ("draw_ms", frame.draw)].into_iter();
        let annotations =
            (times.filter_map(|(name, time)| Some((name, millis(time?)))).chain(values))
                .map(|(name, value)| Annotation { name: name.into(), value: Some(value) });
        let event = Event { track, name, annotations: annotations.collect(), ..Event::default() };
        // Slices on one track must not overlap, and clocks that are matched up can be a little off.
        let end = frame.at.max(stream.free_from);
        let free_from = std::mem::replace(&mut stream.free_from, end);
        let Some(time) = frame.time else {
            return self.event(end, Event { kind: INSTANT, ..event });
        };
        let during = end.saturating_sub(time).max(free_from)..end;
        self.event(during.start, Event { kind: SLICE_BEGIN, ..event })?;
        let within = breakdown.map(|breakdown| phases::slices(&breakdown, &during));
        self.nested(track, end, within.unwrap_or_default())
    }

    /// Writes slices within the one that is open, and then ends that at `end`.
    fn nested(
        &mut self,
        track: u64,
        end: Duration,
        slices: Vec<(Range<Duration>, String)>,
    ) -> io::Result<()> {
        let mut open = vec![end];
        for (during, name) in slices {
            while let Some(end) = open.pop_if(|end| *end <= during.start) {
                self.end(track, end)?;
            }
            self.begin(track, during.start, name)?;
            open.push(during.end);
        }
        open.into_iter().rev().try_for_each(|end| self.end(track, end))
    }

    fn stalls(&mut self, stalls: &[Stall]) -> io::Result<()> {
        let track = if stalls.is_empty() { 0 } else { self.track("stalls", None)? };
        let mut free_from = Duration::ZERO;
        stalls.iter().try_for_each(|stall| {
            let start = stall.at.saturating_sub(stall.length).max(free_from);
            free_from = stall.at.max(start);
            self.begin(track, start, stall.cause.to_string())?;
            self.end(track, free_from)
        })
    }

    fn metric_track(&mut self, metric: &Metric, hwui_names: bool) -> io::Result<MetricTrack> {
        let counter = match metric.unit {
            Unit::Bytes => Counter { unit: Some(UNIT_BYTES), unit_name: None },
            Unit::Count => Counter { unit: Some(UNIT_COUNT), unit_name: None },
            other => Counter { unit: None, unit_name: Some(other.name().into()) },
        };
        let kind = kind_metric(metric).filter(|kind| hwui_names && *kind.ledger == APP_LEDGER);
        let name = kind.map_or_else(|| metric.name.to_string(), |kind| kind.hwui_name());
        let uuid = self.track(&name, Some(counter))?;
        Ok(MetricTrack { uuid, name, gaps_uuid: None, shows_samples: metric.ledger.is_some() })
    }

    fn slot(
        &mut self,
        metric: &mut MetricTrack,
        published: &Published,
        interval: PublishInterval,
    ) -> io::Result<()> {
        let start = interval.start_of(published.slot);
        let missing = match published.value {
            Ok(_) if metric.shows_samples => return Ok(()),
            Ok(value) => return self.counter(metric.uuid, start, value),
            Err(missing) => missing,
        };
        let track = match metric.gaps_uuid {
            Some(track) => track,
            None => {
                *metric.gaps_uuid.insert(self.track(&format!("{} missing", metric.name), None)?)
            }
        };
        self.begin(track, start, missing.name().into())?;
        self.end(track, interval.start_of(published.slot.saturating_add(published.slots)))
    }

    fn counter(&mut self, track: u64, at: Duration, value: f64) -> io::Result<()> {
        self.event(at, Event { kind: COUNTER, track, value: Some(value), ..Event::default() })
    }

    fn instants(
        &mut self,
        name: &str,
        mut instants: impl ExactSizeIterator<Item = (Duration, String)>,
    ) -> io::Result<()> {
        let track = if instants.len() > 0 { self.track(name, None)? } else { 0 };
        instants.try_for_each(|(at, name)| {
            self.event(at, Event { kind: INSTANT, track, name: Some(name), ..Event::default() })
        })
    }

    fn track(&mut self, name: &str, counter: Option<Counter>) -> io::Result<u64> {
        self.tracks += 1;
        self.packet(Packet {
            track: Some(Track { uuid: self.tracks, name: name.into(), counter }),
            ..Packet::default()
        })?;
        Ok(self.tracks)
    }

    fn begin(&mut self, track: u64, at: Duration, name: String) -> io::Result<()> {
        self.event(at, Event { kind: SLICE_BEGIN, track, name: Some(name), ..Event::default() })
    }

    fn end(&mut self, track: u64, at: Duration) -> io::Result<()> {
        self.event(at, Event { kind: SLICE_END, track, ..Event::default() })
    }

    fn event(&mut self, at: Duration, event: Event) -> io::Result<()> {
        self.packet(Packet {
            timestamp_ns: Some(at.as_nanos().try_into().unwrap_or(u64::MAX)),
            event: Some(event),
            ..Packet::default()
        })
    }

    /// Traces of one packet each, end to end, are one trace.
    fn packet(&mut self, packet: Packet) -> io::Result<()> {
        self.out
            .write_all(&Trace { packet: Some(Packet { sequence: 1, ..packet }) }.encode_to_vec())
    }
}
