//! Paints the frame-time chart, and finds the frame under the pointer.

use std::time::Duration;

use frametare_hud::{AppDraw, Chart, FrameHistory, Grade};
use gpui::{Bounds, Hsla, Pixels, Window, point, px, size};

use super::{HEADLINE_HEIGHT_PX, paint_rectangle, palette::Colors};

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
    let (width, height) = (to_device(bounds.size.width), to_device(bounds.size.height));
    let chart = Chart::new(width, height, history.draw_times(), budget);
    let below_text = to_device(bounds.size.height - px(HEADLINE_HEIGHT_PX));
    let mut rectangle = |left: u32, right: u32, bottom: u32, top: u32, color: Hsla| {
        let logical = |device: u32| px(device as f32 / scale);
        let origin = bounds.origin + point(logical(left), logical(height - top));
        paint_rectangle(
            Bounds::new(origin, size(logical(right - left), logical(top - bottom))),
            color,
            window,
        );
    };
    let grade = |time| Grade::for_draw(time, budget);
    chart.for_each_bar(history.draw_times(), history.capacity(), grade, |bar| {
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
    let line = chart.height_of(budget);
    rectangle(0, width, line - 1, line, colors.budget_line);
}
