//! The points of one line of a plot, thinned as they come.

use serde::Serialize;

/// Further gaps are blank, and have no reason.
const MAX_GAPS: usize = 1000;

/// What a time with no value was. Each kind has its own look.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum GapKind {
    Starting,
    Idle,
    Frozen,
    Ended,
    Unknown,
}

/// Its start, its end, its reason and its kind.
type Gap = (f64, f64, &'static str, GapKind);

/// How many points a line may have.
#[derive(Clone, Copy)]
pub(super) struct Detail {
    /// Up to so many, all are kept.
    pub whole: u64,
    /// A longer line is cut into so many stretches.
    pub stretches: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Point<Parts> {
    at_s: f64,
    /// `None` breaks the line.
    value: Option<f64>,
    parts: Parts,
}

/// Each value lasts from the time before its own.
#[derive(Clone, Default, Serialize)]
pub(super) struct Points {
    pub thinned: bool,
    times: Vec<f64>,
    values: Vec<Option<f64>>,
    pub gaps: Vec<Gap>,
    /// If it is thinned: each stretch's end, its number of values, and their sum.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    totals: Vec<(f64, u64, f64)>,
}

impl Points {
    pub fn has_values(&self) -> bool {
        self.values.iter().any(Option::is_some)
    }

    pub fn is_all_zero(&self) -> bool {
        self.values.iter().flatten().all(|value| *value == 0.0)
    }
}

/// Keeps the lowest point, the highest point and a break from each stretch, so that no spike or gap is lost.
///
/// A point can carry the parts of its value, which then stay together.
#[derive(Default)]
pub(super) struct Downsampler<const PARTS: usize = 0> {
    stretch_length: u64,
    in_stretch: u64,
    total: (f64, u64, f64),
    lowest: Option<Point<[f32; PARTS]>>,
    highest: Option<Point<[f32; PARTS]>>,
    first_break: Option<Point<[f32; PARTS]>>,
    kept: Vec<Point<[f32; PARTS]>>,
    gaps: Vec<Gap>,
    totals: Vec<(f64, u64, f64)>,
}

impl<const PARTS: usize> Downsampler<PARTS> {
    /// A downsampler for a line of so many points.
    pub fn new(count: u64, detail: Detail) -> Self {
        Self {
            stretch_length: if count > detail.whole { count.div_ceil(detail.stretches) } else { 1 },
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.kept.is_empty() && self.in_stretch == 0
    }

    pub fn push(&mut self, at_s: f64, value: Option<f64>) {
        self.push_with_parts(at_s, value, [0.0; PARTS]);
    }

    pub fn push_with_parts(&mut self, at_s: f64, value: Option<f64>, parts: [f32; PARTS]) {
        let point = Some(Point { at_s, value, parts });
        if let Some(number) = value {
            self.lowest = self.lowest.filter(|lowest| lowest.value <= value).or(point);
            self.highest = self.highest.filter(|highest| highest.value > value).or(point);
            self.total = (at_s, self.total.1 + 1, self.total.2 + number);
        } else {
            self.first_break = self.first_break.or(point);
        }
        self.in_stretch += 1;
        if self.in_stretch == self.stretch_length {
            self.end_stretch();
        }
    }

    /// Breaks the line without counting as a point.
    pub fn push_break(&mut self, at_s: f64) {
        self.first_break.get_or_insert(Point { at_s, value: None, parts: [0.0; PARTS] });
    }

    /// Notes why a time has no value.
    pub fn explain_gap(&mut self, from_s: f64, to_s: f64, reason: &'static str, kind: GapKind) {
        // Thousands of short rests must not take the room of a freeze.
        let has_room =
            self.gaps.len() < if kind == GapKind::Idle { MAX_GAPS * 3 / 4 } else { MAX_GAPS };
        match self.gaps.last_mut() {
            Some(last) if (last.1, last.2) == (rounded(from_s), reason) => last.1 = rounded(to_s),
            _ if has_room => self.gaps.push((rounded(from_s), rounded(to_s), reason, kind)),
            _ => {}
        }
    }

    fn end_stretch(&mut self) {
        let lowest = self.lowest.take();
        let highest = self.highest.take().filter(|highest| Some(*highest) != lowest);
        self.kept.extend([lowest, highest, self.first_break.take()].into_iter().flatten());
        let (end_s, count, sum) = std::mem::take(&mut self.total);
        if self.stretch_length > 1 && count > 0 {
            self.totals.push((rounded(end_s), count, rounded(sum)));
        }
        self.in_stretch = 0;
    }

    pub fn finish(self) -> Points {
        self.finish_with_parts().0
    }

    /// Only the frame times' totals are used.
    pub fn finish_with_totals(mut self) -> Points {
        self.end_stretch();
        Points { totals: std::mem::take(&mut self.totals), ..self.finish() }
    }

    /// The line, and a line for each part. Of those, only the first has the gaps.
    pub fn finish_with_parts(mut self) -> (Points, [Points; PARTS]) {
        self.end_stretch();
        self.kept.sort_by(|one, other| one.at_s.total_cmp(&other.at_s));
        let line = |read: &dyn Fn(&Point<[f32; PARTS]>) -> Option<f64>| Points {
            thinned: self.stretch_length > 1,
            times: self.kept.iter().map(|point| rounded(point.at_s)).collect(),
            values: self.kept.iter().map(|point| read(point).map(significant)).collect(),
            gaps: self.gaps.clone(),
            totals: Vec::new(),
        };
        let parts = std::array::from_fn(|part| {
            let points = line(&|point| point.value.map(|_| point.parts[part].into()));
            if part == 0 { points } else { Points { gaps: Vec::new(), ..points } }
        });
        (line(&|point| point.value), parts)
    }
}

/// Six decimals are finer than any plot, and keep the page small.
fn rounded(number: f64) -> f64 {
    (number * 1e6).round() / 1e6
}

fn significant(value: f64) -> f64 {
    format!("{value:.5e}").parse().unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_spikes_dips_and_gaps_in_order() {
        let odd =
            [(123_457, Some(250.0)), (123_458, None), (123_459, Some(1.0)), (999_999, Some(90.0))];
        let mut downsampler =
            Downsampler::<0>::new(1_000_000, Detail { whole: 3000, stretches: 1000 });
        for index in 0..1_000_000 {
            let value =
                odd.iter().find(|(at, _)| *at == index).map_or(Some(16.0), |(_, value)| *value);
            downsampler.push(f64::from(index), value);
        }
        let Points { times, values, thinned, totals, .. } = downsampler.finish_with_totals();
        assert!(thinned && times.len() <= 3000 && times.is_sorted_by(|a, b| a < b));
        assert_eq!(totals.iter().map(|(_, count, _)| count).sum::<u64>(), 999_999);
        let points = Vec::from_iter(times.into_iter().zip(values));
        assert!(odd.iter().all(|(index, value)| points.contains(&(f64::from(*index), *value))));
    }
}
