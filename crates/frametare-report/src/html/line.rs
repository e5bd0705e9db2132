//! The points of one line of a plot, thinned as they come.

use serde::Serialize;

/// A line with more points than this is thinned. It is about ten minutes at 60 Hz.
const MAX_POINTS: u64 = 40_000;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Point {
    at_s: f64,
    /// `None` is a gap.
    value: Option<f64>,
}

#[derive(Serialize)]
pub(super) struct Points {
    thinned: bool,
    times: Vec<f64>,
    values: Vec<Option<f64>>,
}

/// Keeps the lowest point, the highest point and a gap from each stretch, so that no spike or gap is lost.
pub(super) struct Thinner {
    stretch_length: u64,
    in_stretch: u64,
    lowest: Option<Point>,
    highest: Option<Point>,
    gap: Option<Point>,
    kept: Vec<Point>,
}

impl Thinner {
    /// A thinner for a line of so many points.
    pub fn new(count: u64) -> Self {
        Self {
            stretch_length: if count > MAX_POINTS { count.div_ceil(MAX_POINTS / 3) } else { 1 },
            in_stretch: 0,
            lowest: None,
            highest: None,
            gap: None,
            kept: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.kept.is_empty() && self.in_stretch == 0
    }

    pub fn push(&mut self, at_s: f64, value: Option<f64>) {
        let point = Some(Point { at_s, value });
        if value.is_none() {
            self.gap = self.gap.or(point);
        } else {
            self.lowest = self.lowest.filter(|lowest| lowest.value <= value).or(point);
            self.highest = self.highest.filter(|highest| highest.value > value).or(point);
        }
        self.in_stretch += 1;
        if self.in_stretch == self.stretch_length {
            self.end_stretch();
        }
    }

    fn end_stretch(&mut self) {
        let lowest = self.lowest.take();
        let highest = self.highest.take().filter(|highest| Some(*highest) != lowest);
        self.kept.extend([lowest, highest, self.gap.take()].into_iter().flatten());
        self.in_stretch = 0;
    }

    pub fn finish(mut self) -> Points {
        self.end_stretch();
        self.kept.sort_by(|one, other| one.at_s.total_cmp(&other.at_s));
        // Microseconds are finer than any plot, and keep the page small.
        let rounded = |point: &Point| ((point.at_s * 1e6).round() / 1e6, point.value);
        let (times, values) = self.kept.iter().map(rounded).unzip();
        Points { thinned: self.stretch_length > 1, times, values }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_spikes_dips_and_gaps_in_order() {
        let odd =
            [(123_457, Some(250.0)), (123_458, None), (123_459, Some(1.0)), (999_999, Some(90.0))];
        let mut thinner = Thinner::new(1_000_000);
        for index in 0..1_000_000 {
            let value = odd.iter().find(|(at, _)| *at == index).map_or(Some(16.0), |(_, it)| *it);
            thinner.push(f64::from(index), value);
        }
        let Points { times, values, thinned } = thinner.finish();
        assert!(thinned && times.len() as u64 <= MAX_POINTS && times.is_sorted_by(|a, b| a < b));
        let points = Vec::from_iter(times.into_iter().zip(values));
        assert!(odd.iter().all(|(index, value)| points.contains(&(f64::from(*index), *value))));
    }
}
