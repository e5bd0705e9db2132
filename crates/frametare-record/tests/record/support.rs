//! What the tests share.

use std::path::Path;

use frametare_core::{Frame, MemoryRows, Row};
use frametare_store::RecordingFile;

pub fn read(path: &Path) -> MemoryRows {
    MemoryRows::load(&mut RecordingFile::open(path).unwrap()).unwrap()
}

pub fn frames(recording: &MemoryRows) -> impl Iterator<Item = &Frame> {
    recording.rows.iter().filter_map(|row| match row {
        Row::Frame(_, frame, _) => Some(frame),
        _ => None,
    })
}
