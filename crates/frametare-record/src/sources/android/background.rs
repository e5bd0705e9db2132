//! A reading that is too slow for the rings to wait for.

use std::{
    thread::{self, JoinHandle},
    time::Duration,
};

use frametare_core::Metric;

type Values = Vec<(Metric, f64)>;

/// Takes one reading at a time, each on a thread of its own.
pub struct BackgroundReading {
    every: Duration,
    pub due: Duration,
    thread: Option<JoinHandle<Values>>,
}

impl BackgroundReading {
    /// With `None` it is never due.
    pub fn every(every: Option<Duration>) -> Self {
        let due = every.map_or(Duration::MAX, |_| Duration::ZERO);
        Self { every: every.unwrap_or_default(), due, thread: None }
    }

    /// Whether a reading should start now. If one is still under way, this one is skipped.
    pub fn take_turn(&mut self, now: Duration) -> bool {
        let is_due = self.due <= now;
        if is_due {
            self.due = now + self.every;
        }
        is_due && self.thread.is_none()
    }

    pub fn start(&mut self, read: impl FnOnce() -> Values + Send + 'static) {
        self.thread = Some(thread::spawn(read));
    }

    /// The values of a reading that has finished. Otherwise none.
    pub fn collect(&mut self) -> Values {
        let finished = self.thread.take_if(|thread| thread.is_finished());
        finished.and_then(|thread| thread.join().ok()).unwrap_or_default()
    }
}
