//! Finds the builds at which one figure stepped up or down, and stayed.
//!
//! Odd runs are set aside first. The other builds are cut into level stretches by least squares, with
//! a cost for each cut. A cut stays only if it passes a t-test that allows for every place where it
//! could have been. A slow drift comes out as a few steps.

use frametare_core::stats::median;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// A run is odd if it is this many standard deviations from the builds on both sides of it.
const ODD_DEVIATIONS: f64 = 4.0;
/// The cost of a cut, in variances. It only proposes cuts, so it is lower than the test's threshold.
const CUT_COST: f64 = 10.0;
/// The standard deviation of normal noise, over the median distance between two of its values.
const DEVIATION_PER_DISTANCE: f64 = 1.048;

/// What a step must meet.
pub(super) struct Criteria {
    /// How often a series with no step may seem to have one.
    pub false_alarms: f64,
    /// The least step, as a share of the level before it.
    pub least_share: f64,
    /// The fewest runs before the first step, and after the last.
    pub least_runs: usize,
    /// The fewest runs between two steps.
    pub least_runs_between: usize,
}

pub(super) struct Step {
    /// The first build after it.
    pub index: usize,
    pub before: f64,
    pub after: f64,
}

#[derive(Default)]
pub(super) struct Found {
    pub steps: Vec<Step>,
    /// The builds that were set aside.
    pub odd: Vec<usize>,
}

/// A build that counts.
struct Point {
    index: usize,
    value: f64,
    runs: usize,
}

/// `builds` has the values of each build's runs, and none is empty.
pub(super) fn find(builds: &[Vec<f64>], criteria: &Criteria) -> Found {
    let medians = Vec::from_iter(builds.iter().filter_map(|runs| median(&mut runs.clone())));
    let mut distances =
        Vec::from_iter(medians.array_windows().map(|[one, next]| (next - one).abs()));
    let (Some(level), Some(distance)) = (median(&mut medians.clone()), median(&mut distances))
    else {
        return Found::default();
    };
    // Figures that are locked to a display, or counted exactly, have no noise at all.
    let least_noise = 1e-3 * level.abs() + 1e-9;
    let noise = (DEVIATION_PER_DISTANCE * distance).max(least_noise);

    let (mut points, mut odd) = (Vec::new(), Vec::new());
    for (index, runs) in builds.iter().enumerate() {
        let neighbours =
            [index.checked_sub(1), Some(index + 1)].map(|at| medians.get(at?).copied());
        let is_odd = |value: f64| {
            let others = neighbours.iter().flatten();
            let mut by = others.map(|other| (value - other) / (ODD_DEVIATIONS * noise));
            builds.len() > 2 && (by.clone().all(|by| by > 1.0) || by.all(|by| by < -1.0))
        };
        // The median of three runs or more already ignores one.
        match runs[..] {
            [only] if is_odd(only) => odd.push(index),
            [one, other]
                if is_odd(one) != is_odd(other) && (one - other).abs() > ODD_DEVIATIONS * noise =>
            {
                points.push(Point { index, value: if is_odd(one) { other } else { one }, runs: 1 });
            }
            _ => points.push(Point { index, value: medians[index], runs: runs.len() }),
        }
    }
    let levels = Levels::new(&points);
    let mut edges = levels.best_edges(CUT_COST * noise * noise, criteria);
    while let Some(weakest) = levels.weakest_failing_cut(&edges, least_noise, criteria) {
        edges.remove(weakest);
        // The cuts beside it were placed by levels that are gone now.
        (weakest - 1..=weakest).for_each(|cut| levels.place_again(&mut edges, cut, criteria));
    }
    let steps = edges.array_windows().map(|[from, cut, to]| {
        let (index, before, after) =
            (points[*cut].index, levels.mean(*from, *cut), levels.mean(*cut, *to));
        // The first build of a new level may have overshot, and been taken for an odd one.
        let is_at_new_level = |odd: &&usize| {
            (medians[**odd] - after).abs()
                < (medians[**odd] - before).abs().min((after - before).abs())
        };
        let first = odd.iter().find(|odd| **odd + 1 == index).filter(is_at_new_level);
        Step { index: first.copied().unwrap_or(index), before, after }
    });
    let steps = Vec::from_iter(steps);
    odd.retain(|odd| steps.iter().all(|step| step.index != *odd));
    Found { steps, odd }
}

/// Running totals, from which the mean and the error of any stretch come at once.
struct Levels {
    /// Values are taken relative to this, so that squares of large ones lose no precision.
    origin: f64,
    sums: Vec<f64>,
    squares: Vec<f64>,
    runs: Vec<usize>,
}

impl Levels {
    fn new(points: &[Point]) -> Self {
        let origin = points.first().map_or(0.0, |first| first.value);
        let mut levels = Self { origin, sums: vec![0.0], squares: vec![0.0], runs: vec![0] };
        for (at, point) in points.iter().enumerate() {
            levels.sums.push(levels.sums[at] + point.value - origin);
            levels.squares.push(levels.squares[at] + (point.value - origin).powi(2));
            levels.runs.push(levels.runs[at] + point.runs);
        }
        levels
    }

    fn mean(&self, from: usize, to: usize) -> f64 {
        self.origin + (self.sums[to] - self.sums[from]) / (to - from) as f64
    }

    fn squared_error(&self, from: usize, to: usize) -> f64 {
        let sum = self.sums[to] - self.sums[from];
        (self.squares[to] - self.squares[from] - sum * sum / (to - from) as f64).max(0.0)
    }

    /// The edges of the stretches with the least error and cost, both ends included.
    fn best_edges(&self, cut_cost: f64, criteria: &Criteria) -> Vec<usize> {
        // For each length: the least cost of that many points, and where its last stretch starts.
        let mut best = vec![(0.0, 0)];
        for to in 1..self.sums.len() {
            let starts = (0..to).filter(|from| self.is_long_enough(*from, to, criteria));
            let costs =
                starts.map(|from| (best[from].0 + self.squared_error(from, to) + cut_cost, from));
            let least = costs.min_by(|one, other| one.0.total_cmp(&other.0));
            best.push(least.unwrap_or((f64::INFINITY, 0)));
        }
        let back = std::iter::successors(Some(best.len() - 1), |to| (*to > 0).then(|| best[*to].1));
        let mut edges = Vec::from_iter(back);
        edges.reverse();
        edges
    }

    fn is_long_enough(&self, from: usize, to: usize, criteria: &Criteria) -> bool {
        let is_at_an_end = from == 0 || to + 1 == self.sums.len();
        let least_runs =
            if is_at_an_end { criteria.least_runs } else { criteria.least_runs_between };
        self.runs[to] - self.runs[from] >= least_runs
    }

    /// Moves a cut to the best place between its neighbours. The two ends stay.
    fn place_again(&self, edges: &mut [usize], cut: usize, criteria: &Criteria) {
        let Some(&[from, _, to]) = cut.checked_sub(1).and_then(|before| edges.get(before..cut + 2))
        else {
            return;
        };
        let places = (from + 1..to).filter(|at| {
            self.is_long_enough(from, *at, criteria) && self.is_long_enough(*at, to, criteria)
        });
        let error = |at: &usize| self.squared_error(from, *at) + self.squared_error(*at, to);
        edges[cut] =
            places.min_by(|one, other| error(one).total_cmp(&error(other))).unwrap_or(edges[cut]);
    }

    /// Of the cuts that do not meet the criteria, the place in `edges` of the least certain.
    fn weakest_failing_cut(
        &self,
        edges: &[usize],
        least_noise: f64,
        criteria: &Criteria,
    ) -> Option<usize> {
        let count = *edges.last()?;
        let freedom = (count + 1 - edges.len()) as f64;
        let error: f64 =
            edges.array_windows().map(|[from, to]| self.squared_error(*from, *to)).sum();
        let noise = (error / freedom).sqrt().max(least_noise);
        let chance = criteria.false_alarms / count as f64 / 2.0;
        let threshold = StudentsT::new(0.0, 1.0, freedom)
            .map_or(f64::INFINITY, |student| -student.inverse_cdf(chance));
        let cuts = edges.array_windows().enumerate().filter_map(|(place, &[from, cut, to])| {
            let (before, after) = (self.mean(from, cut), self.mean(cut, to));
            let standard_error =
                noise * (1.0 / (cut - from) as f64 + 1.0 / (to - cut) as f64).sqrt();
            let size = (after - before).abs();
            let passes =
                size > threshold * standard_error && size >= criteria.least_share * before.abs();
            (!passes).then_some((place + 1, size / standard_error))
        });
        cuts.min_by(|one, other| one.1.total_cmp(&other.1)).map(|(place, _)| place)
    }
}
