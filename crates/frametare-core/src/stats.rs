//! Definitions that the HUD and the reports share.

use std::{cmp::Ordering, time::Duration};

/// A value that can be ranked. Unlike `Ord`, it covers floats.
pub trait Ranked: Copy {
    /// A total order.
    fn order(&self, other: &Self) -> Ordering;
}

macro_rules! ranked_by {
    ($order:ident: $($type:ty),+) => {$(
        impl Ranked for $type {
            fn order(&self, other: &Self) -> Ordering {
                self.$order(other)
            }
        }
    )+};
}

ranked_by!(cmp: u32, u64, i64, Duration);
ranked_by!(total_cmp: f32, f64);

/// Which of `count` values in rising order is this percentile: number ceil(p × n), from 1.
pub fn rank(count: usize, percent: usize) -> usize {
    // Whole numbers, because 0.95 × 20 is not 19 for every rounding of 0.95.
    (count * percent.min(100)).div_ceil(100).max(1)
}

/// The value of that [`rank`]: always one of the values, never a blend of two. Reorders `values`.
pub fn percentile<T: Ranked>(values: &mut [T], percent: usize) -> Option<T> {
    let index = rank(values.len(), percent) - 1;
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(index, T::order).1)
}

/// The 50th [`percentile`]: of an even number of values, the lower of the middle two. Reorders `values`.
pub fn median<T: Ranked>(values: &mut [T]) -> Option<T> {
    percentile(values, 50)
}

/// The rate of `count` events whose first and last lie `span` apart: (n − 1) / span.
pub fn rate_hz(count: usize, span: Duration) -> Option<f64> {
    (count > 1 && !span.is_zero()).then(|| (count - 1) as f64 / span.as_secs_f64())
}

/// The arithmetic mean, or `None` of no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (count, sum) =
        values.into_iter().fold((0_u64, 0.0), |(count, sum), value| (count + 1, sum + value));
    (count > 0).then(|| sum / count as f64)
}

/// A duration in milliseconds, with its fraction.
pub fn millis(duration: Duration) -> f64 {
    nanos(duration) / 1e6
}

/// A duration in seconds. Unlike `as_secs_f64` it rounds once, so 1.14 s is the number 1.14.
pub fn seconds(duration: Duration) -> f64 {
    nanos(duration) / 1e9
}

/// Through `u64` where it fits, because converting a `u128` is several times slower.
fn nanos(duration: Duration) -> f64 {
    // Inlined, it would be computed whether it is needed or not.
    #[cold]
    #[inline(never)]
    fn of_centuries(duration: Duration) -> f64 {
        duration.as_nanos() as f64
    }
    u64::try_from(duration.as_nanos()).map_or_else(|_| of_centuries(duration), |ns| ns as f64)
}
