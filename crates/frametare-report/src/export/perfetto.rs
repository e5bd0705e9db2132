//! A Perfetto trace. The messages below are the few fields of its schema that we use.

mod phases;

use std::{
    io::{self, Write},
    ops::Range,
    time::Duration,
};

use frametare_core::{
    Frames, PublishInterval, Recording, Series, Stall, Unit,
    metric::{APP_LEDGER, KindMetric, LEDGERS},
    stats::millis,
};
use prost::Message;

#[derive(Message)]
struct Trace {
    #[prost(message, optional, tag = "1")]
    packet: Option<Packet>,
}

#[derive(Message)]
struct Packet {
    #[prost(uint64, optional, tag = "8")]
    timestamp_ns: Option<u64>,
    #[prost(uint32, tag = "10")]
    sequence: u32,
    #[prost(message, optional, tag = "11")]
    event: Option<Event>,
    #[prost(message, optional, tag = "60")]
    track: Option<Track>,
}

#[derive(Message)]
struct Track {
    #[prost(uint64, tag = "1")]
    uuid: u64,
    #[prost(string, tag = "2")]
    name: String,
    #[prost(message, optional, tag = "8")]
    counter: Option<Counter>,
}

#[derive(Message)]
struct Counter {
    #[prost(int32, optional, tag = "3")]
    unit: Option<i32>,
    #[prost(string, optional, tag = "6")]
    unit_name: Option<String>,
}

#[derive(Message)]
struct Event {
    #[prost(message, repeated, tag = "4")]
    annotations: Vec<Annotation>,
    #[prost(int32, tag = "9")]
    kind: i32,
    #[prost(uint64, tag = "11")]
    track: u64,
    #[prost(string, optional, tag = "23")]
    name: Option<String>,
    #[prost(double, optional, tag = "44")]
    value: Option<f64>,
}

#[derive(Message)]
struct Annotation {
    #[prost(double, optional, tag = "5")]
    value: Option<f64>,
    #[prost(string, tag = "10")]
    name: String,
}

const SLICE_BEGIN: i32 = 1;
const SLICE_END: i32 = 2;
const INSTANT: i32 = 3;
const COUNTER: i32 = 4;
const UNIT_COUNT: i32 = 2;
const UNIT_BYTES: i32 = 3;

/// A slice for each frame, a counter track for each metric, and an instant for each marker.
pub fn perfetto(recording: &Recording, out: impl Write) -> io::Result<()> {
    write(recording, TraceWriter { out, tracks: 0, hwui_names: false })
}

/// The same, with a ledger's kinds under the names of Android's counters, such as `hwui_Texture`.
pub fn perfetto_with_hwui_names(recording: &Recording, out: impl Write) -> io::Result<()> {
    write(recording, TraceWriter { out, tracks: 0, hwui_names: true })
}

fn write(recording: &Recording, mut trace: TraceWriter<impl Write>) -> io::Result<()> {
    recording.streams.iter().try_for_each(|frames| trace.frames(frames))?;
    recording
        .metrics
        .iter()
        .try_for_each(|series| trace.metric(series, recording.info.interval))?;
    trace.stalls(&recording.stalls)?;
    trace.instants(
        "markers",
        recording.markers.iter().map(|marker| (marker.at, marker.name.clone())),
    )?;
    trace.instants(
        "dropped",
        recording
            .dropped
            .iter()
            .map(|dropped| (dropped.at, format!("{} dropped: {}", dropped.count, dropped.reason))),
    )?;
    trace.out.flush()
}

struct TraceWriter<W> {
    out: W,
    tracks: u64,
    hwui_names: bool,
}

impl<W: Write> TraceWriter<W> {
    fn frames(&mut self, Frames { stream, frames, breakdowns }: &Frames) -> io::Result<()> {
        let track = self.track(&stream.name, None)?;
        let mut free_from = Duration::ZERO;
        let mut breakdowns = breakdowns.iter().peekable();
        for frame in frames {
            while breakdowns.next_if(|it| it.at < frame.at).is_some() {}
            let breakdown = breakdowns.next_if(|it| it.at == frame.at);
            let name = Some(match breakdown.and_then(|it| it.late.as_ref()) {
                Some((_, cause)) => format!("late frame ({cause})"),
                None => if frame.warm_up { "warm-up frame" } else { "frame" }.into(),
            });
            let annotations = [("frame_ms", frame.time), ("draw_ms", frame.draw)];
            let annotations = annotations.into_iter().filter_map(|(name, time)| {
                Some(Annotation { name: name.into(), value: Some(millis(time?)) })
            });
            let event =
                Event { track, name, annotations: annotations.collect(), ..Event::default() };
            // Slices on one track must not overlap, and clocks that are matched up can be a little off.
            let end = frame.at.max(free_from);
            match frame.time {
                Some(time) => {
                    let during = end.saturating_sub(time).max(free_from)..end;
                    self.event(during.start, Event { kind: SLICE_BEGIN, ..event })?;
                    let within = breakdown.map(|breakdown| phases::slices(breakdown, &during));
                    self.nested(track, end, within.unwrap_or_default())?;
                }
                None => self.event(end, Event { kind: INSTANT, ..event })?,
            }
            free_from = end;
        }
        Ok(())
    }

    /// Writes slices within the one that is open, and then ends that at `end`.
    fn nested(
        &mut self,
        track: u64,
        end: Duration,
        slices: Vec<(Range<Duration>, String)>,
    ) -> io::Result<()> {
        let (mut open, close) =
            (vec![end], || Event { kind: SLICE_END, track, ..Event::default() });
        for (during, name) in slices {
            while let Some(end) = open.pop_if(|end| *end <= during.start) {
                self.event(end, close())?;
            }
            self.event(
                during.start,
                Event { kind: SLICE_BEGIN, track, name: Some(name), ..Event::default() },
            )?;
            open.push(during.end);
        }
        open.into_iter().rev().try_for_each(|end| self.event(end, close()))
    }

    fn stalls(&mut self, stalls: &[Stall]) -> io::Result<()> {
        let (track, mut free_from) =
            (if stalls.is_empty() { 0 } else { self.track("stalls", None)? }, Duration::ZERO);
        stalls.iter().try_for_each(|stall| {
            let start = stall.at.saturating_sub(stall.length).max(free_from);
            free_from = stall.at.max(start);
            self.slice(
                start,
                free_from,
                Event { track, name: Some(stall.source.clone()), ..Event::default() },
            )
        })
    }

    fn metric(&mut self, series: &Series, interval: PublishInterval) -> io::Result<()> {
        let counter = match series.metric.unit {
            Unit::Bytes => Counter { unit: Some(UNIT_BYTES), unit_name: None },
            Unit::Count => Counter { unit: Some(UNIT_COUNT), unit_name: None },
            other => Counter { unit: None, unit_name: Some(other.name().into()) },
        };
        let name = (KindMetric::parse(&series.metric.name)
            .filter(|it| self.hwui_names && *it.ledger == APP_LEDGER))
        .map_or_else(|| series.metric.name.to_string(), |metric| metric.hwui_name());
        let track = self.track(&name, Some(counter))?;
        let value = |value| Event { kind: COUNTER, track, value: Some(value), ..Event::default() };
        // A ledger sends each change at the end of its frame, and a trace has room for them all.
        let is_exact = LEDGERS.iter().any(|ledger| series.metric.name.starts_with(ledger.prefix));
        if is_exact {
            let mut samples = series.samples.iter().filter(|(_, sample)| sample.value.is_finite());
            samples.try_for_each(|(_, sample)| self.event(sample.taken, value(sample.value)))?;
        }
        // Perfetto holds a counter's last value, so the gaps get a track of their own.
        let has_gaps = series.published.iter().any(|published| published.value.is_err());
        let gaps = if has_gaps { self.track(&format!("{name} missing"), None)? } else { 0 };
        series.published.iter().try_for_each(|published| {
            let start = interval.start_of(published.slot);
            match published.value {
                Ok(_) if is_exact => Ok(()),
                Ok(published) => self.event(start, value(published)),
                Err(missing) => {
                    let end = interval.start_of(published.slot.saturating_add(published.slots));
                    self.slice(
                        start,
                        end,
                        Event {
                            track: gaps,
                            name: Some(missing.name().into()),
                            ..Event::default()
                        },
                    )
                }
            }
        })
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

    fn slice(&mut self, start: Duration, end: Duration, event: Event) -> io::Result<()> {
        let track = event.track;
        self.event(start, Event { kind: SLICE_BEGIN, ..event })?;
        self.event(end, Event { kind: SLICE_END, track, ..Event::default() })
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
