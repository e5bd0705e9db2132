//! A copy of a thread's registers and stack.

use std::time::Duration;

/// Where a thread is.
#[derive(Clone, Copy, PartialEq)]
pub struct Position {
    pub ip: u64,
    pub sp: u64,
}

pub struct Snapshot {
    pub position: Position,
    /// `None` for a blocked thread that was not stopped.
    pub bp: Option<u64>,
    /// How long the thread was stopped for it.
    pub held: Option<Duration>,
    stack_start: u64,
    stack: Vec<u8>,
}

impl Snapshot {
    pub fn new(position: Position, stack_start: u64, stack: Vec<u8>) -> Self {
        Self { position, bp: None, held: None, stack_start, stack }
    }

    pub fn with_bp(self, bp: Option<u64>) -> Self {
        Self { bp, ..self }
    }

    pub fn word_at(&self, address: u64) -> Option<u64> {
        let offset = address.checked_sub(self.stack_start)?.try_into().ok()?;
        Some(u64::from_le_bytes(*self.stack.get(offset..)?.first_chunk()?))
    }
}
