//! hwui's design made thread-safe: a hash set of the live objects and a total for each kind, behind
//! a mutex, and a walk over the set at the end of each frame. It has no labels, sites or peaks.

use std::{collections::HashSet, hint::black_box, sync::Mutex};

#[derive(Default)]
pub struct Tracker(Mutex<State>);

#[derive(Default)]
struct State {
    live: HashSet<u64>,
    count_and_bytes: [(u64, u64); 4],
}

/// It borrows its tracker, as hwui's objects use a global one, so it counts no references.
pub struct Object<'a> {
    tracker: &'a Tracker,
    kind: usize,
    id: u64,
    bytes: u64,
}

impl Tracker {
    pub fn track(&self, kind: usize, bytes: u64, id: u64) -> Object<'_> {
        let mut state = self.0.lock().unwrap();
        assert!(state.live.insert(id), "tracked twice");
        let totals = &mut state.count_and_bytes[kind];
        *totals = (totals.0 + 1, totals.1 + bytes);
        Object { tracker: self, kind, id, bytes }
    }

    pub fn frame_completed(&self) {
        self.0.lock().unwrap().live.iter().for_each(|id| _ = black_box(*id));
    }
}

impl Object<'_> {
    pub fn resize(&mut self, bytes: u64) {
        let total = &mut self.tracker.0.lock().unwrap().count_and_bytes[self.kind].1;
        *total = *total + bytes - std::mem::replace(&mut self.bytes, bytes);
    }
}

impl Drop for Object<'_> {
    fn drop(&mut self) {
        let mut state = self.tracker.0.lock().unwrap();
        assert!(state.live.remove(&self.id), "not tracked");
        let totals = &mut state.count_and_bytes[self.kind];
        *totals = (totals.0 - 1, totals.1 - self.bytes);
    }
}
