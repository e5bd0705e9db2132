//! Looks into a recording in memory.

use std::time::Duration;

use frametare_core::{DerivationCheck, MemoryRows, Published, Row, RowReader, Sample, Wanted};

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn published(recording: &MemoryRows) -> Vec<Published> {
    let slot = |row: &Row| if let Row::Published(_, slot) = row { Some(*slot) } else { None };
    recording.rows.iter().filter_map(slot).collect()
}

pub fn samples(recording: &MemoryRows) -> Vec<(u64, Sample)> {
    let sample = |row: &Row| match row {
        Row::Sample(_, id, sample) => Some((*id, *sample)),
        _ => None,
    };
    recording.rows.iter().filter_map(sample).collect()
}

/// The first slot that does not follow from the samples, once `change` has edited the only metric's slots.
pub fn first_mismatch(
    recording: &MemoryRows,
    change: impl FnOnce(&mut Vec<Published>),
) -> Option<u64> {
    let mut slots = published(recording);
    change(&mut slots);
    let mut edited = recording.clone();
    edited.rows.retain(|row| !matches!(row, Row::Published(..)));
    edited.rows.extend(slots.into_iter().map(|slot| Row::Published(0, slot)));
    let mut check = DerivationCheck::new(edited.outline.info.interval);
    let reader: &mut dyn RowReader = &mut edited;
    reader.for_each(Wanted::EVERYTHING, |row| check.push(&row)).unwrap();
    check.finish(recording.outline.duration).first().map(|mismatch| mismatch.slot)
}
