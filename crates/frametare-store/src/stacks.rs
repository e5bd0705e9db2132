//! Stores stack samples and the profile's calls. Each distinct frame is stored once, and they refer to it.

use std::{collections::HashMap, sync::Arc};

use frametare_core::{
    AppThread, Call, MAX_CALLS, MAX_STACK_DEPTH, MAX_STACK_SAMPLES, MAX_THREADS, Outline, Row,
    SampleRole, StackFrame, StackSample,
};
use rusqlite::{Connection, params};

use crate::{
    StoreError,
    cursor::{Cells, Query, unknown_id},
    file::Database,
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
            ids.push(self.id_of(connection, frame)?.to_string());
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
        let sql = "INSERT INTO stack_sample_facts VALUES (last_insert_rowid(), ?, ?)";
        connection.prepare_cached(sql)?.execute((&sample.thread_name, sample.role.name()))?;
        Ok(())
    }

    pub fn write_call(
        &mut self,
        connection: &Connection,
        id: i64,
        call: &Call,
    ) -> Result<(), StoreError> {
        let row = (id, call.caller, self.id_of(connection, &call.frame)?);
        connection.prepare_cached("INSERT INTO calls VALUES (?, ?, ?)")?.execute(row)?;
        Ok(())
    }

    fn id_of(
        &mut self,
        connection: &Connection,
        frame: &Arc<StackFrame>,
    ) -> Result<i64, StoreError> {
        if let Some(id) = self.frame_ids.get(frame) {
            return Ok(*id);
        }
        let mut insert =
            connection.prepare_cached("INSERT INTO stack_frames VALUES (NULL, ?, ?, ?, ?)")?;
        let id = insert.insert((&frame.function, &frame.module, &frame.location, frame.is_own))?;
        self.frame_ids.insert(frame.clone(), id);
        Ok(id)
    }
}

type Frames = HashMap<u64, Arc<StackFrame>>;

/// Reads the stack samples, the threads and the calls.
pub(crate) fn read_into(database: &Database, outline: &mut Outline) -> Result<(), StoreError> {
    let connection = &database.connection;
    let sql = "SELECT id, function, module, location, is_own FROM stack_frames";
    let frames = Frames::from_iter(Query::new(connection, sql)?.collect(frame)?);
    outline.stacks = read_samples(database, &frames)?;
    if database.version < 6 {
        return Ok(());
    }
    let sql = format!("SELECT id, pid, thread, name FROM threads ORDER BY id LIMIT {MAX_THREADS}");
    for thread in Query::new(connection, &sql)?.collect(thread)? {
        outline.keep(&thread).ok_or_else(|| unknown_id("threads"))?;
    }
    let sql = format!("SELECT id, caller, frame FROM calls ORDER BY id LIMIT {MAX_CALLS}");
    let mut query = Query::new(connection, &sql)?;
    let mut calls = query.cursor(|row| Ok((row.number(0)?, row.get(1)?, row.count(2)?)), None)?;
    while let Some((id, caller, frame)) = calls.next()? {
        let call =
            frames.get(&frame).map(|frame| Row::Call(id, Call { caller, frame: frame.clone() }));
        call.and_then(|call| outline.keep(&call)).ok_or_else(|| unknown_id("calls"))?;
    }
    Ok(())
}

/// In the order of time.
fn read_samples(database: &Database, frames: &Frames) -> Result<Vec<StackSample>, StoreError> {
    let connection = &database.connection;
    let (facts, join) = match database.version {
        6.. => ("thread_name, role", "LEFT JOIN stack_sample_facts USING (id)"),
        _ => ("NULL, 'presenting'", ""),
    };
    let sql = format!(
        "SELECT at_ns, weight_ns, overdue_since_ns, pid, thread, held_ns, call, is_in_graphics_call, busy_thread, stack, \
         {facts} FROM stack_samples {join} ORDER BY id LIMIT {MAX_STACK_SAMPLES}"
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

fn thread(row: &Cells) -> Result<Row, StoreError> {
    let thread = AppThread { pid: row.get(1)?, id: row.get(2)?, name: row.get(3)? };
    Ok(Row::Thread(row.number(0)?, thread.into()))
}

/// The sample without its stack, and the ids of that.
fn sample(row: &Cells) -> Result<(StackSample, String), StoreError> {
    let sample = StackSample {
        at: row.time(0)?,
        weight: row.time(1)?,
        overdue_since: row.time(2)?,
        pid: row.get(3)?,
        thread: row.get(4)?,
        thread_name: row.get(10)?,
        role: row.named(11, SampleRole::from_name)?,
        held: row.optional_time(5)?,
        call: row.get(6)?,
        is_in_graphics_call: row.get(7)?,
        busy_thread: row.get(8)?,
        stack: Vec::new(),
    };
    Ok((sample, row.get(9)?))
}
