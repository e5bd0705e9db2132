//! The idle times of threads that have no stream yet. They are kept for the streams that those threads begin.

use std::{collections::HashMap, ops::Range};

use frametare_core::timeline::MIN_STALL;
use frametare_link::protocol::AppTime;

use crate::link::clock::time_between;

const MAX_THREADS: usize = 64;
const MAX_RESTS_OF_THREAD: usize = 4096;

#[derive(Default)]
pub(super) struct EarlyRests(HashMap<u32, Vec<Range<AppTime>>>);

impl EarlyRests {
    /// Joins it to the thread's last one if the work between them is shorter than it, and than a stall.
    pub fn push(&mut self, thread: u32, idle: Range<AppTime>) {
        if self.0.len() == MAX_THREADS && !self.0.contains_key(&thread) {
            return;
        }
        let rests = self.0.entry(thread).or_default();
        let has_room = rests.len() < MAX_RESTS_OF_THREAD;
        let most_work = time_between(idle.start, idle.end).unwrap_or_default().min(MIN_STALL);
        match rests.last_mut() {
            Some(last) if time_between(last.end, idle.start) < Some(most_work) => {
                last.end = last.end.max(idle.end)
            }
            _ if has_room => rests.push(idle),
            _ => {}
        }
    }

    pub fn of_thread(&self, thread: u32) -> &[Range<AppTime>] {
        self.0.get(&thread).map_or(&[], Vec::as_slice)
    }

    pub fn forget(&mut self, thread: u32) {
        self.0.remove(&thread);
    }
}
