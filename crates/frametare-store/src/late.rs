//! Adds late values to the frames that have been written.

use std::{collections::VecDeque, time::Duration};

use frametare_core::{LateValue, MAX_FRAME_FIELDS, MAX_LATE_FRAMES};
use rusqlite::Connection;

use crate::StoreError;

#[derive(Default)]
pub(crate) struct LateWriter {
    /// The stream and the present of the latest frames, whose ids count up to `last_id`.
    recent: VecDeque<(u32, u64)>,
    last_id: i64,
}

fn key(stream: usize, at: Duration) -> (u32, u64) {
    (stream as u32, at.as_nanos() as u64)
}

impl LateWriter {
    pub fn note_frame(&mut self, id: i64, stream: usize, at: Duration) {
        if self.recent.len() == MAX_LATE_FRAMES {
            self.recent.pop_front();
        }
        self.recent.push_back(key(stream, at));
        self.last_id = id;
    }

    pub fn write(
        &self,
        connection: &Connection,
        stream: usize,
        at: Duration,
        value: LateValue,
    ) -> Result<(), StoreError> {
        let Some(age) = self.recent.iter().rev().position(|frame| *frame == key(stream, at)) else {
            return Ok(());
        };
        let frame = self.last_id - age as i64;
        match value {
            LateValue::Displayed(displayed) => connection
                .prepare_cached("UPDATE frames SET displayed = ? WHERE id = ?")?
                .execute((displayed, frame))?,
            LateValue::Value(field, value) => {
                // Values come in any order. With these ids they are read in that of their frames.
                let id = frame * MAX_FRAME_FIELDS as i64 + field as i64;
                connection
                    .prepare_cached("REPLACE INTO late_values VALUES (?, ?, ?, ?)")?
                    .execute((id, frame, field as i64, value))?
            }
        };
        Ok(())
    }
}
