//! Turns one app's messages about zones into events.

use std::{collections::HashMap, sync::Arc, time::Duration};

use frametare_core::{AppThread, Event, MAX_THREADS, ZoneRuns};
use frametare_link::protocol::{AppTime, ZoneRun};

use super::streams::TimeOf;

#[derive(Default)]
pub(super) struct Zones {
    threads: HashMap<u32, Arc<AppThread>>,
    names: HashMap<u16, Arc<str>>,
}

impl Zones {
    pub fn add_thread(&mut self, thread: AppThread) {
        // An app that starts threads for ever has long since ended the first.
        if self.threads.len() >= MAX_THREADS {
            self.threads.clear();
        }
        self.threads.insert(thread.id, thread.into());
    }

    pub fn add_name(&mut self, id: u16, name: &str) {
        self.names.insert(id, name.into());
    }

    pub fn event(
        &self,
        pid: u32,
        id: u32,
        at: AppTime,
        runs: &[ZoneRun],
        time_of: TimeOf,
    ) -> Event {
        let unnamed =
            || AppThread { pid, id, name: frametare_core::thread_name(pid, id, None) }.into();
        let mut end = at;
        let runs = runs.iter().filter_map(|run| {
            end = end.saturating_add(run.later_ns.into());
            let to = time_of(end);
            let from = to.saturating_sub(Duration::from_nanos(run.length_ns));
            Some((self.names.get(&run.id).filter(|_| run.id != 0)?.clone(), from, to))
        });
        let thread = self.threads.get(&id).cloned().unwrap_or_else(unnamed);
        Event::Zones(ZoneRuns { thread, runs: runs.collect() })
    }
}
