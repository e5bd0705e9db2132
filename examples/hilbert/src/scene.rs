//! Paints a grid of turning curves.

use glam::{EulerRot, Mat3, Vec3};
use gpui::{Bounds, PathBuilder, Pixels, Point, Window, hsla, point, px};

/// A path has one colour, so a curve is painted in pieces of this many steps.
const STEPS_PER_PIECE: usize = 12;
const EYE_DISTANCE: f32 = 6.0;

pub fn paint(
    curve: &[Vec3],
    count: usize,
    time_s: f32,
    bounds: Bounds<Pixels>,
    window: &mut Window,
) {
    let cell_with = |columns: usize| {
        (bounds.size.width / columns as f32)
            .min(bounds.size.height / count.div_ceil(columns) as f32)
    };
    let columns = (1..=count).max_by_key(|columns| cell_with(*columns)).unwrap_or(1);
    let (cell, rows) = (cell_with(columns), count.div_ceil(columns));
    // In one layer all paths are one batch, and each batch costs a pass over the whole window.
    window.paint_layer(|window| {
        for index in 0..count {
            let from_middle =
                |position: usize, of: usize| cell * (position as f32 - (of - 1) as f32 / 2.0);
            let centre = bounds.center()
                + point(from_middle(index % columns, columns), from_middle(index / columns, rows));
            paint_curve(curve, index as f32, time_s, centre, cell, window);
        }
    });
}

fn paint_curve(
    curve: &[Vec3],
    phase: f32,
    time_s: f32,
    centre: Point<Pixels>,
    cell: Pixels,
    window: &mut Window,
) {
    let turn = Mat3::from_euler(
        EulerRot::XYZ,
        0.23 * time_s + 0.5 + phase,
        0.41 * time_s + 0.6 + 2.0 * phase,
        0.0,
    );
    let mut pieces: Vec<_> = (0..curve.len() - 1)
        .step_by(STEPS_PER_PIECE)
        .map(|start| {
            let points = &curve[start..curve.len().min(start + STEPS_PER_PIECE + 1)];
            ((turn * points[points.len() / 2]).z, start as f32 / curve.len() as f32, points)
        })
        .collect();
    pieces.sort_by(|far, near| far.0.total_cmp(&near.0));

    for (nearness, along, points) in pieces {
        let mut path = PathBuilder::stroke((cell * (0.009 + 0.002 * nearness)).max(px(1.)));
        for (index, corner) in points.iter().enumerate() {
            let turned = turn * *corner;
            let scale = cell * 0.26 * (EYE_DISTANCE / (EYE_DISTANCE - turned.z));
            let at = centre + point(scale * turned.x, scale * turned.y);
            if index == 0 { path.move_to(at) } else { path.line_to(at) }
        }
        if let Ok(path) = path.build() {
            window.paint_path(
                path,
                hsla((along * 0.8 + phase * 0.17).fract(), 0.85, 0.52 + 0.1 * nearness, 1.0),
            );
        }
    }
}
