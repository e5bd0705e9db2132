//! Waits for events that the hooks cannot see, since the app makes the system call itself, as winit does.
//!
//! The recorder looks at a thread that presents nothing. Once it has found the thread in such a wait,
//! it looks often enough to time the frames that follow.

use std::{collections::HashMap, time::Duration};

use frametare_link::protocol::AppTime;

use crate::link::{idle::Look, process::EpollWatch};

pub(super) const LOOK_INTERVAL: Duration = Duration::from_millis(10);
/// Each holds a file open.
const MAX_THREADS: usize = 8;
/// A look that comes later than this after the one before says nothing of the time before that.
const MAX_LOOK_GAP_NS: AppTime = 250_000_000;

pub(super) struct RawWaits {
    pid: Option<u32>,
    /// By their ids in the app. `None` for one that cannot be looked at.
    threads: HashMap<u32, Option<EpollWatch>>,
    last_look: AppTime,
    /// Whether a thread has been found in such a wait.
    pub has_seen_one: bool,
}

impl RawWaits {
    pub fn new(pid: Option<u32>) -> Self {
        Self { pid, threads: HashMap::new(), last_look: 0, has_seen_one: false }
    }

    /// Looks at these threads. `now` is on the app's clock.
    pub fn look(&mut self, threads: impl Iterator<Item = u32>, now: AppTime) -> Vec<Look> {
        let since =
            std::mem::replace(&mut self.last_look, now).max(now.saturating_sub(MAX_LOOK_GAP_NS));
        let looks = threads.take(MAX_THREADS).filter_map(|thread| {
            if self.threads.len() >= MAX_THREADS && !self.threads.contains_key(&thread) {
                self.threads.clear();
            }
            let watch =
                self.threads.entry(thread).or_insert_with(|| EpollWatch::open(self.pid?, thread));
            let is_waiting = watch.as_mut()?.is_waiting_for_events();
            self.has_seen_one |= is_waiting;
            self.has_seen_one.then_some(Look { thread, since, at: now, is_waiting })
        });
        looks.collect()
    }
}
