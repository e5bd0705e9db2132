//! How long a thread's frames usually take, and so when one is overdue.

use std::time::Duration;

use frametare_core::stats;

use crate::wire::AppTime;

/// A frame is overdue after a quarter more than the usual time, and at least this much more.
pub(crate) const MIN_MARGIN: Duration = Duration::from_millis(3);
/// The usual time is the fourth longest of the last 16. That passes over hitches, and over the
/// short times between the presents of several windows.
const KEPT_TIMES: usize = 16;
const USUAL_PERCENTILE: usize = 76;
/// At thousands of frames a second, the deadline is worked out only this often. So a frame can be
/// overdue this much early.
const MIN_UPDATE_INTERVAL_NS: AppTime = 500_000;

pub(crate) struct Pace {
    last_present: AppTime,
    updated_at: Option<AppTime>,
    times: [Duration; KEPT_TIMES],
    frames: usize,
}

impl Pace {
    pub fn new(first_present: AppTime) -> Self {
        Self { last_present: first_present, updated_at: None, times: Default::default(), frames: 0 }
    }

    /// Adds a frame, and returns its time.
    #[inline]
    pub fn add(&mut self, presented: AppTime) -> Duration {
        let time = Duration::from_nanos(presented.saturating_sub(self.last_present).max(0) as u64);
        self.last_present = presented;
        self.times[self.frames % KEPT_TIMES] = time;
        self.frames += 1;
        time
    }

    /// Times the next frame from `at`, since the thread was idle until then.
    pub fn restart(&mut self, at: AppTime) {
        self.last_present = at;
    }

    /// How long a frame may take before it is overdue.
    pub fn allowed_time(&self) -> Duration {
        let mut times = self.times;
        let known = &mut times[..self.frames.min(KEPT_TIMES)];
        let usual = stats::percentile(known, USUAL_PERCENTILE).unwrap_or_default();
        usual + MIN_MARGIN.max(usual / 4)
    }

    /// [`Self::allowed_time`], unless it was given a moment ago.
    #[inline]
    pub fn new_allowed_time(&mut self) -> Option<Duration> {
        if self
            .updated_at
            .is_some_and(|at| self.last_present < at.saturating_add(MIN_UPDATE_INTERVAL_NS))
        {
            return None;
        }
        self.updated_at = Some(self.last_present);
        Some(self.allowed_time())
    }
}
