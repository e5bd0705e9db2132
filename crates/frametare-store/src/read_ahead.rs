//! Reads rows on a second thread. Getting a row out of SQLite takes longer than most readers need for it.

use std::{mem, sync::mpsc, thread};

use frametare_core::{Row, ScanError, Visitor};

use crate::StoreError;

/// Enough to make the hand-over cheap, and few enough to stay in the cache.
const BATCH_WEIGHT: usize = 1024;
const QUEUED_BATCHES: usize = 8;

/// Gives `visit` the rows of `scan`, as if that had been called with it.
pub(crate) fn run(
    scan: impl FnOnce(&mut Visitor) -> Result<(), ScanError> + Send,
    visit: &mut Visitor,
) -> Result<(), ScanError> {
    let (sender, batches) = mpsc::sync_channel::<Vec<Row>>(QUEUED_BATCHES);
    let read = move || {
        let (mut batch, mut weight) = (Vec::new(), 0);
        let scanned = scan(&mut |row| {
            weight += weight_of(&row);
            batch.push(row);
            if weight >= BATCH_WEIGHT {
                let room = Vec::with_capacity(batch.len());
                weight = 0;
                sender.send(mem::replace(&mut batch, room)).map_err(|_| ScanError::Stopped)?;
            }
            Ok(())
        });
        // The rows before a damaged one are delivered too.
        _ = sender.send(batch);
        scanned
    };
    thread::scope(|scope| {
        let reading = thread::Builder::new().spawn_scoped(scope, read).map_err(StoreError::from)?;
        let visited = batches.into_iter().flatten().try_for_each(visit);
        visited.and(reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// A row that can hold a long text or list must not be queued by the thousand.
fn weight_of(row: &Row) -> usize {
    match row {
        Row::Frame(.., values) => 1 + values.len() / 8,
        Row::Sample(..) | Row::Published(..) | Row::Profile(_) | Row::StallWatch(_) => 1,
        Row::Raw(event) => 1 + event.fields.len() / 128,
        Row::FrameZones(frame) => 1 + frame.totals.len() / 4,
        _ => BATCH_WEIGHT / 32,
    }
}
