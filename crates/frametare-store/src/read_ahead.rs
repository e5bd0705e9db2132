//! Reads rows on a second thread. Getting a row out of SQLite takes longer than most readers need for it.

use std::thread;

use frametare_core::{Outline, Row, ScanError, Visitor};

use crate::{
    StoreError, hand_over,
    scan::{Deliver, Fetched},
};

/// Enough to make the hand-over cheap, and few enough to stay in the cache.
const BATCH_WEIGHT: usize = 4096;

/// Gives `visit` the rows of `scan`, on this thread.
pub(crate) fn run(
    scan: impl FnOnce(&mut Deliver) -> Result<(), ScanError> + Send,
    outline: &Outline,
    visit: &mut Visitor,
) -> Result<(), ScanError> {
    let (giver, batches) = hand_over::channel();
    let read = move || {
        let (mut batch, mut weight) = (Vec::new(), 0);
        let scanned = scan(&mut |fetched| {
            weight += match &fetched {
                Fetched::Row(row) => weight_of(row),
                Fetched::Frames(frames) => frames.size_bytes().div_ceil(size_of::<Row>()),
            };
            batch.push(fetched);
            if weight >= BATCH_WEIGHT {
                weight = 0;
                giver.give(&mut batch).then_some(()).ok_or(ScanError::Stopped)?;
            }
            Ok(())
        });
        // The rows before a damaged one are delivered too.
        giver.give(&mut batch);
        scanned
    };
    thread::scope(|scope| {
        let reading = thread::Builder::new().spawn_scoped(scope, read).map_err(StoreError::from)?;
        let visited = batches.try_for_each(|batch| {
            batch.drain(..).try_for_each(|fetched| fetched.visit(outline, visit))
        });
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
        _ => BATCH_WEIGHT / 64,
    }
}
