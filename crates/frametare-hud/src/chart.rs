//! The frame-time chart: a bar for each kept frame, the newest at the right.

use std::time::Duration;

use crate::Grade;

/// Neighbouring frames that look alike, in device pixels from the chart's bottom left.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Bar {
    pub left: u32,
    pub right: u32,
    pub height: u32,
    pub grade: Grade,
}

/// The chart's axes, in device pixels.
pub struct Chart {
    width: u32,
    height: u32,
    pixels_per_s: f32,
}

impl Chart {
    /// The time axis reaches the slowest of `times`, and at least twice the budget.
    pub fn new(
        width: u32,
        height: u32,
        times: impl Iterator<Item = Duration>,
        budget: Duration,
    ) -> Self {
        let top = times.fold(budget.saturating_mul(2), Duration::max);
        Self { width, height, pixels_per_s: height as f32 / top.as_secs_f32().max(f32::EPSILON) }
    }

    /// At least 1 pixel, so that every frame is visible.
    #[inline]
    pub fn height_of(&self, time: Duration) -> u32 {
        ((time.as_secs_f32() * self.pixels_per_s + 0.5) as u32).min(self.height).max(1)
    }

    /// Each bar costs time on the CPU and the GPU, so equal neighbours become one bar. Frames
    /// that share a pixel column show the slowest among them. The chart has room for `capacity` frames.
    #[inline]
    pub fn for_each_bar(
        &self,
        times: impl ExactSizeIterator<Item = Duration>,
        capacity: usize,
        grade: impl Fn(Duration) -> Grade,
        mut emit: impl FnMut(Bar),
    ) {
        let first_slot = capacity - times.len();
        let edge = |slot: usize| (slot * self.width as usize / capacity) as u32;
        let mut left = edge(first_slot);
        let mut slowest = Duration::ZERO;
        let mut open = None::<Bar>;
        for (slot, time) in (first_slot..).zip(times) {
            slowest = slowest.max(time);
            let right = edge(slot + 1);
            if right == left {
                continue;
            }
            let bar = Bar { left, right, height: self.height_of(slowest), grade: grade(slowest) };
            match &mut open {
                Some(open) if (open.height, open.grade) == (bar.height, bar.grade) => {
                    open.right = right
                }
                _ => open.replace(bar).into_iter().for_each(&mut emit),
            }
            left = right;
            slowest = Duration::ZERO;
        }
        open.into_iter().for_each(emit);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The bars in a chart of 8 × 40 pixels with a budget of 10 ms, as (left, right, height, grade).
    fn bars(capacity: usize, draws_ms: &[u64]) -> Vec<(u32, u32, u32, Grade)> {
        let (times, budget) =
            (draws_ms.iter().copied().map(Duration::from_millis), Duration::from_millis(10));
        let mut bars = Vec::new();
        Chart::new(8, 40, times.clone(), budget).for_each_bar(
            times,
            capacity,
            |time| Grade::for_draw(time, budget),
            |bar| bars.push((bar.left, bar.right, bar.height, bar.grade)),
        );
        bars
    }

    #[test]
    fn the_axis_is_twice_the_budget_and_equal_neighbours_merge() {
        assert_eq!(bars(4, &[5, 5, 0]), [(2, 6, 10, Grade::Good), (6, 8, 1, Grade::Good)]);
        assert_eq!(bars(4, &[]), []);
    }

    #[test]
    fn a_slow_frame_stretches_the_axis() {
        assert_eq!(bars(2, &[20, 80]), [(0, 4, 10, Grade::Warn), (4, 8, 40, Grade::Bad)]);
    }

    #[test]
    fn a_spike_survives_more_frames_than_pixels() {
        let mut draws_ms = [0; 80];
        draws_ms[33] = 20;
        assert_eq!(
            bars(80, &draws_ms),
            [(0, 3, 1, Grade::Good), (3, 4, 40, Grade::Warn), (4, 8, 1, Grade::Good)]
        );
    }
}
