//! Stores stack samples. Each distinct frame is stored once, and a sample lists the ids of its own.

use std::{collections::HashMap, sync::Arc};

use frametare_core::{MAX_STACK_DEPTH, MAX_STACK_SAMPLES, StackFrame, StackSample};
use rusqlite::{Connection, params};

use crate::{
    StoreError,
    cursor::{Cells, Query, unknown_id},
    writer::ns,
};

#[derive(Default)]
pub(crate) struct StackWriter {
    frame_ids: HashMap<Arc<StackFrame>, i64>,
}

impl StackWriter {
    pub fn write(
        &mut self,
        connection: &Connection,
        sample: &StackSample,
    ) -> Result<(), StoreError> {
        let mut ids = Vec::new();
        for frame in sample.stack.iter().take(MAX_STACK_DEPTH) {
            if !self.frame_ids.contains_key(frame) {
                let mut insert = connection
                    .prepare_cached("INSERT INTO stack_frames VALUES (NULL, ?, ?, ?, ?)")?;
                let id = insert.insert((
                    &frame.function,
                    &frame.module,
                    &frame.location,
                    frame.is_own,
                ))?;
                self.frame_ids.insert(frame.clone(), id);
            }
            ids.push(self.frame_ids[frame].to_string());
        }
        let sql = "INSERT INTO stack_samples VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        connection.prepare_cached(sql)?.execute(params![
            ns(sample.at),
            ns(sample.weight),
            ns(sample.overdue_since),
            sample.pid,
            sample.thread,
            sample.held.map(ns),
            sample.call,
            sample.is_in_graphics_call,
            sample.busy_thread,
            ids.join(" "),
        ])?;
        Ok(())
    }
}

/// The samples, in the order of time.
pub(crate) fn read(connection: &Connection) -> Result<Vec<StackSample>, StoreError> {
    let sql = "SELECT id, function, module, location, is_own FROM stack_frames";
    let frames = HashMap::<_, _>::from_iter(Query::new(connection, sql)?.collect(frame)?);
    let sql = format!(
        "SELECT at_ns, weight_ns, overdue_since_ns, pid, thread, held_ns, call, is_in_graphics_call, busy_thread, stack \
         FROM stack_samples ORDER BY id LIMIT {MAX_STACK_SAMPLES}"
    );
    let mut query = Query::new(connection, &sql)?;
    let mut rows = query.cursor(sample, None)?;
    let mut samples = Vec::new();
    while let Some((mut sample, ids)) = rows.next()? {
        let ids = ids.split_whitespace().take(MAX_STACK_DEPTH);
        let stack = ids.map(|id| frames.get(&id.parse().ok()?).cloned());
        sample.stack = stack.collect::<Option<_>>().ok_or_else(|| unknown_id("stack_samples"))?;
        samples.push(sample);
    }
    samples.sort_by_key(|sample| sample.at);
    Ok(samples)
}

fn frame(row: &Cells) -> Result<(u64, Arc<StackFrame>), StoreError> {
    let frame = StackFrame {
        function: row.get(1)?,
        module: row.get(2)?,
        location: row.get(3)?,
        is_own: row.get(4)?,
    };
    Ok((row.count(0)?, frame.into()))
}

/// The sample without its stack, and the ids of that.
fn sample(row: &Cells) -> Result<(StackSample, String), StoreError> {
    let sample = StackSample {
        at: row.time(0)?,
        weight: row.time(1)?,
        overdue_since: row.time(2)?,
        pid: row.get(3)?,
        thread: row.get(4)?,
        held: row.optional_time(5)?,
        call: row.get(6)?,
        is_in_graphics_call: row.get(7)?,
        busy_thread: row.get(8)?,
        stack: Vec::new(),
    };
    Ok((sample, row.get(9)?))
}
