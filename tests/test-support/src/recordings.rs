//! Made-up recordings.

use std::{sync::Arc, time::Duration};

use frametare_core::*;

/// So many milliseconds.
pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// A desktop's recording of these events, whose samples may come in any order.
pub fn recording(length_ms: u64, events: impl IntoIterator<Item = Event>) -> MemoryRows {
    let mut events = Vec::from_iter(events);
    events.sort_by_key(|event| match event {
        Event::Sample(_, sample) => sample.arrived,
        _ => Duration::ZERO,
    });
    MemoryRows::from_events(Info::new(Origin::Desktop), ms(length_ms), events)
}

/// A sample in the middle of each second. NaN stands for none.
pub fn samples(metric: Metric, values: &[f64]) -> Vec<Event> {
    let metric = Arc::new(metric);
    let values = (0..).zip(values).filter(|(_, value)| !value.is_nan());
    let sample =
        |slot: u32, value| Sample::polled(ms(1000) * slot + ms(500), 1, slot.into(), value);
    values.map(|(slot, value)| Event::Sample(metric.clone(), sample(slot, *value))).collect()
}

/// Frames of these lengths, one after another from time zero.
pub fn frames(name: &str, times_ms: &[u64]) -> Vec<Event> {
    let (stream, mut at) = (Arc::new(Stream::new(name, Timing::BetweenPresents)), ms(0));
    let frame = |time_ms: &u64| {
        at += ms(*time_ms);
        let frame = Frame { at, time: Some(ms(*time_ms)), ..Frame::default() };
        Event::Frame(stream.clone(), frame, Vec::new())
    };
    times_ms.iter().map(frame).collect()
}

/// An iPhone's messages, so far apart.
pub fn messages(count: u32, gap: Duration, requested: Option<f64>) -> Vec<Event> {
    let event = |number: u32| RawEvent {
        arrived: gap * number,
        channel: catalogue::IOS_GRAPHICS.into(),
        epoch: 0,
        key: Some(number.into()),
        fields: "{}".into(),
        policy: requested.map(|requested| Policy { name: catalogue::IOS_POLICY.into(), requested }),
    };
    (0..count).map(event).map(Event::Raw).collect()
}

/// A loss of records of any kind.
pub fn loss(at_ms: u64, count: u64) -> Event {
    Event::Loss(Loss::new(ms(at_ms), count, "full", RecordKinds::all()))
}
