//! The geometry: a 3D Hilbert curve, and a spline through its corners.

use glam::{UVec3, Vec3};

/// The corners of the curve of this order, in a cube from -1 to 1.
pub fn hilbert(order: u32) -> Vec<Vec3> {
    let last_cell = ((1 << order) - 1) as f32;
    (0..1 << (3 * order))
        .map(|index| cell(index, order).as_vec3() * (2.0 / last_cell) - 1.0)
        .collect()
}

/// The cell that the curve visits at step `index`, by Skilling's method: Gray-code the index, deal
/// its bits out to the axes, and then turn each sub-cube to meet its neighbours.
fn cell(index: u32, order: u32) -> UVec3 {
    let gray = index ^ (index >> 1);
    let mut axes = [2, 1, 0]
        .map(|axis| (0..order).map(|level| (gray >> (3 * level + axis) & 1) << level).sum::<u32>());
    for level in 1..order {
        let lower_bits = (1 << level) - 1;
        for axis in (0..3).rev() {
            if axes[axis] >> level & 1 == 1 {
                axes[0] ^= lower_bits;
            } else {
                let differing = (axes[0] ^ axes[axis]) & lower_bits;
                axes[0] ^= differing;
                axes[axis] ^= differing;
            }
        }
    }
    UVec3::from_array(axes)
}

/// A centripetal Catmull-Rom spline through `corners`, with `steps` points from each to the next.
pub fn smooth(corners: &[Vec3], steps: usize) -> Vec<Vec3> {
    let [first, second, .., before_last, last] = *corners else { return corners.to_vec() };
    // Mirrored neighbours give the two ends a direction.
    let padded = [&[2.0 * first - second], corners, &[2.0 * last - before_last]].concat();
    (padded.array_windows())
        .flat_map(|around| {
            (0..steps).map(move |step| spline_point(around, step as f32 / steps as f32))
        })
        .chain([last])
        .collect()
}

/// The point a `share` of the way from the second of these to the third.
fn spline_point(points: &[Vec3; 4], share: f32) -> Vec3 {
    // Knots as far apart as the root of the distance: that is what rules out loops and cusps.
    let mut knots = [0.0; 4];
    for index in 1..4 {
        knots[index] = knots[index - 1] + points[index].distance(points[index - 1]).sqrt();
    }
    let t = knots[1] + share * (knots[2] - knots[1]);
    let blend = |a: Vec3, b: Vec3, from: usize, to: usize| {
        a.lerp(b, (t - knots[from]) / (knots[to] - knots[from]))
    };
    let [a, b, c] =
        [0, 1, 2].map(|index| blend(points[index], points[index + 1], index, index + 1));
    blend(blend(a, b, 0, 2), blend(b, c, 1, 3), 1, 2)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn the_curve_visits_every_cell_once_in_single_steps() {
        for order in 1..=3 {
            let cells: Vec<_> = (0..1 << (3 * order)).map(|index| cell(index, order)).collect();
            assert_eq!(cells.iter().collect::<HashSet<_>>().len(), cells.len());
            assert!(cells.iter().all(|cell| cell.max_element() < 1 << order));
            assert!(cells.array_windows().all(|[from, to]| from.manhattan_distance(*to) == 1));
        }
    }

    #[test]
    fn the_spline_passes_through_every_corner() {
        let corners = hilbert(2);
        let points = smooth(&corners, 4);
        assert_eq!(points.len(), 63 * 4 + 1);
        assert!(
            points
                .iter()
                .step_by(4)
                .zip(&corners)
                .all(|(point, corner)| point.distance(*corner) < 1e-5)
        );
    }

    #[test]
    fn a_short_stretch_between_long_ones_does_not_double_back() {
        let points = smooth(&[0.0, 10.0, 10.1, 20.0].map(|x| Vec3::X * x), 16);
        assert!(points.array_windows().all(|[from, to]| from.x < to.x));
    }
}
