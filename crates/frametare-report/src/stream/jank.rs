//! Counts janks: frames that are long both in themselves and beside the three before.

use std::time::Duration;

use frametare_core::stats::millis;

/// Two film frames.
const JANK_MS: f64 = 83.3;
/// Three film frames.
const BIG_JANK_MS: f64 = 125.0;

#[derive(Default)]
pub(super) struct JankCounter {
    /// The latest last.
    last_three_times: [Option<Duration>; 3],
    pub count: u64,
    pub big_count: u64,
    total_ms: f64,
}

impl JankCounter {
    #[inline]
    pub fn push(&mut self, time: Duration) {
        if millis(time) > JANK_MS
            && let [Some(first), Some(second), Some(third)] = self.last_three_times
            && time.as_nanos() * 3 > (first.as_nanos() + second.as_nanos() + third.as_nanos()) * 2
        {
            self.count += 1;
            self.big_count += u64::from(millis(time) > BIG_JANK_MS);
            self.total_ms += millis(time);
        }
        self.push_neighbour(time);
    }

    /// Adds a frame that is not counted.
    #[inline]
    pub fn push_neighbour(&mut self, time: Duration) {
        let [_, second, third] = self.last_three_times;
        self.last_three_times = [second, third, Some(time)];
    }

    /// The time in janks, as a share of `drawing_time`.
    pub fn stutter_pct(&self, drawing_time: Duration) -> Option<f64> {
        (!drawing_time.is_zero()).then(|| (100.0 * self.total_ms / millis(drawing_time)).min(100.0))
    }
}
