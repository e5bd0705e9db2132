//! The idle times that an app declares before its first frame. No stream exists yet, so they are kept for the first ones.

use std::ops::Range;

use frametare_core::timeline::MIN_STALL;
use frametare_link::protocol::AppTime;

use super::streams::time_between;

const MAX_RESTS: usize = 4096;

#[derive(Default)]
pub(super) struct EarlyRests(Vec<Range<AppTime>>);

impl EarlyRests {
    /// Joins it to the last one if the work between them is shorter than it, and than a stall.
    pub fn push(&mut self, idle: Range<AppTime>) {
        let has_room = self.0.len() < MAX_RESTS;
        let most_work = time_between(idle.start, idle.end).unwrap_or_default().min(MIN_STALL);
        match self.0.last_mut() {
            Some(last) if time_between(last.end, idle.start) < Some(most_work) => {
                last.end = last.end.max(idle.end)
            }
            _ if has_room => self.0.push(idle),
            _ => {}
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Range<AppTime>> {
        self.0.iter()
    }

    pub fn forget(&mut self) {
        self.0 = Vec::new();
    }
}
