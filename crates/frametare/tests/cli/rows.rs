//! Picks the rows of one kind from a recording.

use frametare_core::{Frame, MemoryRows, Published, RawEvent, Row, Sample};

pub fn frames(recording: &MemoryRows) -> impl Iterator<Item = &Frame> {
    recording.rows.iter().filter_map(|row| match row {
        Row::Frame(_, frame, _) => Some(frame),
        _ => None,
    })
}

pub fn frame_count(recording: &MemoryRows) -> usize {
    frames(recording).count()
}

pub fn device_messages(recording: &MemoryRows) -> impl Iterator<Item = &RawEvent> {
    recording.rows.iter().filter_map(|row| match row {
        Row::Raw(message) => Some(message),
        _ => None,
    })
}

pub fn metric_number(recording: &MemoryRows, metric: &str) -> Option<usize> {
    recording.outline.metrics.iter().position(|known| known.name == metric)
}

pub fn samples(recording: &MemoryRows, metric: &str) -> Vec<Sample> {
    let wanted = metric_number(recording, metric);
    let samples = recording.rows.iter().filter_map(|row| match row {
        Row::Sample(number, _, sample) if Some(*number) == wanted => Some(*sample),
        _ => None,
    });
    samples.collect()
}

pub fn slots(recording: &MemoryRows, metric: &str) -> Vec<Published> {
    let wanted = metric_number(recording, metric);
    let slots = recording.rows.iter().filter_map(|row| match row {
        Row::Published(number, slot) if Some(*number) == wanted => Some(*slot),
        _ => None,
    });
    slots.collect()
}
