//! Made-up recordings.

use std::{sync::Arc, time::Duration};

use frametare_core::*;

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn info(origin: Origin) -> Info {
    Info { origin, interval: PublishInterval::default(), details: [].into() }
}

pub fn entries(length_ms: u64, mut records: Vec<Record>) -> Vec<Entry> {
    records.sort_by_key(|it| if let Record::Sample(_, it) = it { it.arrived } else { ms(0) });
    let (mut pipeline, mut entries) = (Pipeline::new(PublishInterval::default()), Vec::new());
    let keep = &mut |entry| entries.push(entry);
    records.into_iter().for_each(|record| pipeline.push(record, keep));
    pipeline.advance(ms(length_ms), keep);
    entries
}

pub fn recording(length_ms: u64, records: impl IntoIterator<Item = Record>) -> Recording {
    let mut recording = Recording::new(info(Origin::Desktop), State::Sealed, ms(length_ms));
    let entries = entries(length_ms, records.into_iter().collect());
    entries.into_iter().for_each(|entry| recording.keep(entry).unwrap());
    recording
}

/// A sample in the middle of each second. NaN stands for none.
pub fn samples(metric: Metric, values: &[f64]) -> Vec<Record> {
    let (metric, values) = (Arc::new(metric), (0..).zip(values).filter(|(_, it)| !it.is_nan()));
    let sample =
        |slot: u32, value| Sample::polled(ms(1000) * slot + ms(500), 1, slot.into(), value);
    values.map(|(slot, value)| Record::Sample(metric.clone(), sample(slot, *value))).collect()
}

pub fn frames(name: &str, times_ms: &[u64]) -> Vec<Record> {
    let stream = Stream { name: name.into(), timing: Timing::BetweenPresents, budget: None };
    let (stream, mut at) = (Arc::new(stream), ms(0));
    let frame = |time: &u64| {
        at += ms(*time);
        Record::Frame(stream.clone(), Frame { at, time: Some(ms(*time)), ..Frame::default() })
    };
    times_ms.iter().map(frame).collect()
}

/// An iPhone's messages, so far apart.
pub fn messages(count: u32, gap: Duration, requested: Option<f64>) -> Vec<Record> {
    let event = |number: u32| RawEvent {
        arrived: gap * number,
        channel: metric::IOS_GRAPHICS.into(),
        epoch: 0,
        key: Some(number.into()),
        fields: "{}".into(),
        policy: requested.map(|requested| Policy { name: metric::IOS_POLICY.into(), requested }),
    };
    (0..count).map(event).map(Record::Raw).collect()
}

pub fn loss(at_ms: u64, count: u64) -> Record {
    Record::Dropped(Dropped { at: ms(at_ms), count, reason: "full".into() })
}
