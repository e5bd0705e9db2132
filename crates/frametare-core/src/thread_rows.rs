//! The pipeline's part for what threads did: it numbers threads, calls and zones.

use std::{collections::HashMap, sync::Arc, time::Duration};

use crate::{
    AppThread, Frame, MAX_THREADS, MAX_ZONES, ProfileSample, Row, ThreadSample, ZoneRuns,
    profile::CallTree,
    zone_frames::{Run, ZoneFrames},
};

#[derive(Debug, Default)]
pub(crate) struct ThreadRows {
    threads: HashMap<Arc<AppThread>, usize>,
    calls: CallTree,
    zones: HashMap<Arc<str>, u32>,
    zone_frames: ZoneFrames,
}

impl ThreadRows {
    /// Returns whether there was room for its stack.
    pub fn push_sample(&mut self, sample: ThreadSample, keep: &mut impl FnMut(Row)) -> bool {
        let call =
            self.calls.number_of(&sample.stack, |number, call| keep(Row::Call(number, call)));
        let Some(call) = call else { return false };
        let thread = self.thread_number(sample.thread, keep);
        keep(Row::Profile(ProfileSample { thread, at: sample.at, weight: sample.weight, call }));
        true
    }

    /// Returns how many runs there was no room for.
    pub fn push_zones(&mut self, zones: ZoneRuns, keep: &mut impl FnMut(Row)) -> u64 {
        let thread = self.thread_number(zones.thread, keep) as u32;
        let mut dropped_count = 0;
        for (name, from, to) in zones.runs {
            match self.zone_number(name, keep) {
                Some(zone) => self.zone_frames.push_run(Run { zone, thread, from, to }),
                None => dropped_count += 1,
            }
        }
        if self.zone_frames.is_full() {
            self.settle(None, keep);
        }
        dropped_count
    }

    #[inline]
    pub fn push_frame(&mut self, stream: usize, frame: &Frame) {
        if !self.zones.is_empty() {
            self.zone_frames.push_frame(stream, frame);
        }
    }

    /// Gives the zones of the frames that are whole at `now`, or with no `now` of all.
    pub fn settle(&mut self, now: Option<Duration>, keep: &mut impl FnMut(Row)) {
        self.zone_frames.settle(now, keep);
    }

    fn thread_number(&mut self, mut thread: Arc<AppThread>, keep: &mut impl FnMut(Row)) -> usize {
        if self.threads.len() >= MAX_THREADS - 1 && !self.threads.contains_key(&thread) {
            thread = AppThread { pid: 0, id: 0, name: "further threads".into() }.into();
        }
        let next = self.threads.len();
        *self.threads.entry(thread).or_insert_with_key(|thread| {
            keep(Row::Thread(next, thread.clone()));
            next
        })
    }

    fn zone_number(&mut self, name: Arc<str>, keep: &mut impl FnMut(Row)) -> Option<u32> {
        if let Some(known) = self.zones.get(&name) {
            return Some(*known);
        }
        let number = Some(self.zones.len()).filter(|number| *number < MAX_ZONES)?;
        self.zones.insert(name.clone(), number as u32);
        keep(Row::Zone(number, name));
        Some(number as u32)
    }
}
