//! Turns a GPU's timestamps into times.

use std::time::{Duration, Instant};

/// The two clocks drift apart, so they are matched again after this long.
const CALIBRATION_INTERVAL: Duration = Duration::from_secs(1);
/// A reading that takes longer was interrupted, and matches nothing.
const MAX_READING: Duration = Duration::from_micros(500);
/// How far a timestamp may lie outside the time in which it must have been taken.
const TOLERANCE: Duration = Duration::from_millis(2);

/// A GPU's counter of time.
pub struct GpuClock {
    period_ns: f64,
    valid_bits: u32,
    /// One moment on both clocks.
    calibration: Option<(Instant, u64)>,
}

impl GpuClock {
    /// `None` if the counter has no bits or no period.
    pub fn new(period_ns: f64, valid_bits: u32) -> Option<Self> {
        (period_ns > 0.0 && (1..=64).contains(&valid_bits)).then_some(Self {
            period_ns,
            valid_bits,
            calibration: None,
        })
    }

    /// The nanoseconds from one timestamp to another, across a wrap. They are negative if `to` is the earlier.
    pub fn ns_between(&self, from: u64, to: u64) -> i64 {
        let unused_bits = 64 - self.valid_bits;
        let ticks = (to.wrapping_sub(from) << unused_bits) as i64 >> unused_bits;
        (ticks as f64 * self.period_ns) as i64
    }

    /// Calls `read` for the counter's value, if it is time to match the clocks. A bad reading waits for the next call.
    pub fn calibrate(&mut self, read: impl FnOnce() -> Option<u64>) {
        let before = Instant::now();
        if self.calibration.is_none_or(|(at, _)| before >= at + CALIBRATION_INTERVAL) {
            let (stamp, length) = (read(), before.elapsed());
            let stamp = stamp.filter(|_| length <= MAX_READING);
            self.calibration = stamp.map(|stamp| (before + length / 2, stamp)).or(self.calibration);
        }
    }

    /// When a timestamp was taken. `None` unless that is between `asked` and `seen`, as some drivers' clocks jump.
    pub fn instant_of(&self, stamp: u64, asked: Instant, seen: Instant) -> Option<Instant> {
        let (at, reference) = self.calibration?;
        let later_ns = self.ns_between(reference, stamp);
        let distance = Duration::from_nanos(later_ns.unsigned_abs());
        let taken = if later_ns < 0 { at.checked_sub(distance) } else { at.checked_add(distance) }?;
        (asked.saturating_duration_since(taken).max(taken.saturating_duration_since(seen))
            <= TOLERANCE)
            .then_some(taken)
    }

    /// Whether so much work fits between `asked` and `seen`.
    pub fn is_possible(length_ns: i64, asked: Instant, seen: Instant) -> bool {
        u64::try_from(length_ns).is_ok_and(|ns| {
            Duration::from_nanos(ns) <= seen.saturating_duration_since(asked) + TOLERANCE
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_has_its_period_and_may_wrap() {
        let clock = GpuClock::new(52.0, 36).unwrap();
        let (last, garbage) = ((1 << 36) - 1, 7 << 40);
        assert_eq!([clock.ns_between(last, garbage | 9), clock.ns_between(9, last)], [520, -520]);
        assert!(GpuClock::new(1.0, 0).is_none());
    }

    #[test]
    fn a_timestamp_from_outside_its_possible_time_is_unknown() {
        let (now, ms) = (Instant::now(), Duration::from_millis);
        let clock = GpuClock { calibration: Some((now, 1000)), ..GpuClock::new(1e6, 64).unwrap() };
        let taken = [990, 1005, 12_850].map(|stamp| clock.instant_of(stamp, now, now + ms(20)));
        assert_eq!(taken, [None, Some(now + ms(5)), None]);
    }
}
