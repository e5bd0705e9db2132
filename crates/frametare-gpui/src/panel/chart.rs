//! The frame-time chart: a bar for each kept frame, the newest at the right.

use std::time::Duration;

use frametare_hud::{AppDraw, FrameHistory, Grade};
use gpui::{Bounds, Hsla, Pixels, StrikethroughStyle, Window, point, px};

use super::{HEADLINE_HEIGHT_PX, palette::Colors};

/// Neighbouring frames that look alike, in device pixels from the chart's bottom left.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Bar {
    left: u32,
    right: u32,
    height: u32,
    grade: Grade,
}

struct Axes {
    width: u32,
    height: u32,
    budget: Duration,
    pixels_per_s: f32,
}

impl Axes {
    /// The time axis reaches the slowest kept frame, and at least twice the budget.
    fn new(width: u32, height: u32, history: &FrameHistory, budget: Duration) -> Self {
        let top = history.draw_times().fold(budget.saturating_mul(2), Duration::max);
        Self {
            width,
            height,
            budget,
            pixels_per_s: height as f32 / top.as_secs_f32().max(f32::EPSILON),
        }
    }

    /// At least 1 pixel, so that every frame is visible.
    fn height_of(&self, time: Duration) -> u32 {
        ((time.as_secs_f32() * self.pixels_per_s + 0.5) as u32).min(self.height).max(1)
    }

    /// Each bar costs time on the CPU and the GPU, so equal neighbours become one bar. Frames
    /// that share a pixel column show the slowest among them.
    fn for_each_bar(&self, history: &FrameHistory, mut emit: impl FnMut(Bar)) {
        let first_slot = history.capacity() - history.draw_times().len();
        let edge = |slot: usize| (slot * self.width as usize / history.capacity()) as u32;
        let mut left = edge(first_slot);
        let mut slowest = Duration::ZERO;
        let mut open = None::<Bar>;
        for (slot, time) in (first_slot..).zip(history.draw_times()) {
            slowest = slowest.max(time);
            let right = edge(slot + 1);
            if right == left {
                continue;
            }
            let bar = Bar {
                left,
                right,
                height: self.height_of(slowest),
                grade: Grade::for_draw(slowest, self.budget),
            };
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

/// The slowest draw at `x_fraction` of the chart's width, and the fraction at which its bar is
/// centred.
pub(super) fn draw_at(
    history: &FrameHistory,
    x_fraction: f32,
    width_px: f32,
) -> Option<(f32, &AppDraw)> {
    let slots = history.capacity() as f32;
    let under_pointer =
        (x_fraction * slots) as usize..=((x_fraction + 0.99 / width_px) * slots) as usize;
    let draws = (history.capacity() - history.draws().len()..).zip(history.draws());
    let (slot, draw) =
        draws.filter(|(slot, _)| under_pointer.contains(slot)).max_by_key(|(_, draw)| draw.net)?;
    Some(((slot as f32 + 0.5) / slots, draw))
}

pub(super) fn paint(
    bounds: Bounds<Pixels>,
    history: &FrameHistory,
    budget: Duration,
    colors: &Colors,
    window: &mut Window,
) {
    let scale = window.scale_factor();
    let to_device = |length: Pixels| (f32::from(length) * scale).round() as u32;
    let axes =
        Axes::new(to_device(bounds.size.width), to_device(bounds.size.height), history, budget);
    let below_text = to_device(bounds.size.height - px(HEADLINE_HEIGHT_PX));
    let mut rectangle = |left: u32, right: u32, bottom: u32, top: u32, color: Hsla| {
        let logical = |device: u32| px(device as f32 / scale);
        let origin = bounds.origin + point(logical(left), logical(axes.height - top));
        // A thick line is GPUI's cheapest rectangle. Its colour must be opaque: renderers differ on alpha.
        let line = StrikethroughStyle { thickness: logical(top - bottom), color: Some(color) };
        window.paint_strikethrough(origin, logical(right - left), &line);
    };
    axes.for_each_bar(history, |bar| {
        rectangle(
            bar.left,
            bar.right,
            0,
            bar.height.min(below_text),
            colors.bars[bar.grade as usize],
        );
        if bar.height > below_text {
            rectangle(
                bar.left,
                bar.right,
                below_text,
                bar.height,
                colors.bars_behind_text[bar.grade as usize],
            );
        }
    });
    let line = axes.height_of(budget);
    rectangle(0, axes.width, line - 1, line, colors.budget_line);
}

#[cfg(test)]
mod tests {
    use frametare_hud::WARM_UP_FRAMES;

    use super::*;

    /// The bars in a chart of 8 × 40 pixels with a budget of 10 ms, as (left, right, height, grade).
    fn bars(capacity: usize, draws_ms: &[u64]) -> Vec<(u32, u32, u32, Grade)> {
        let mut history = FrameHistory::new(capacity);
        for millis in [0; WARM_UP_FRAMES as usize].iter().chain(draws_ms) {
            history
                .push_draw(AppDraw { net: Duration::from_millis(*millis), ..AppDraw::default() });
        }
        let mut bars = Vec::new();
        Axes::new(8, 40, &history, Duration::from_millis(10))
            .for_each_bar(&history, |bar| bars.push((bar.left, bar.right, bar.height, bar.grade)));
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
