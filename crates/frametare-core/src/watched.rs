//! When stalls were watched for.

use std::{collections::BTreeMap, time::Duration};

use crate::{Stall, StallWatch};

/// A watched main thread reports twice a second, and an app takes a moment to exit.
pub const MAX_WATCH_SILENCE: Duration = Duration::from_millis(1500);

/// A span in which every stall of one process's main thread was recorded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WatchedSpan {
    /// The process, where it is known.
    pub pid: Option<u32>,
    /// When the thread first reported.
    pub from: Duration,
    /// When the thread last reported.
    pub to: Duration,
    /// The shortest stall that was sure to be recorded.
    pub threshold: Duration,
}

/// Joins the reports of main threads into spans. A silence ends a span, unless a stall explains it.
#[derive(Debug, Default)]
pub struct WatchTracker {
    open: BTreeMap<Option<u32>, OpenSpan>,
    spans: usize,
}

#[derive(Debug)]
struct OpenSpan {
    number: usize,
    span: WatchedSpan,
    /// The end of the last report, or of a stall that followed it.
    accounted_to: Duration,
}

impl WatchTracker {
    /// Adds a stall, which came after the reports so far.
    pub fn push_stall(&mut self, stall: &Stall) {
        let start = stall.at.saturating_sub(stall.length);
        for open in self.open.values_mut() {
            if start.saturating_sub(open.accounted_to) <= MAX_WATCH_SILENCE {
                open.accounted_to = open.accounted_to.max(stall.at);
            }
        }
    }

    /// Returns the span that the report starts or lengthens, with its number.
    pub fn push_report(&mut self, watch: StallWatch, pid: Option<u32>) -> (usize, WatchedSpan) {
        let continues = |open: &OpenSpan| {
            watch.at.saturating_sub(open.accounted_to) <= MAX_WATCH_SILENCE
                && watch.threshold == open.span.threshold
        };
        let mut open = self.open.remove(&pid).filter(continues).unwrap_or_else(|| {
            self.spans += 1;
            let span =
                WatchedSpan { pid, from: watch.at, to: watch.at, threshold: watch.threshold };
            OpenSpan { number: self.spans - 1, span, accounted_to: watch.at }
        });
        open.span.to = open.span.to.max(watch.at);
        open.accounted_to = open.accounted_to.max(watch.at);
        let changed = (open.number, open.span);
        self.open.insert(pid, open);
        changed
    }
}
