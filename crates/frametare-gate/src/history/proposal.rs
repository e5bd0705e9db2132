//! Cuts one figure's builds into level stretches, in a way that a few odd runs do not sway. Higher is worse here.

use frametare_core::stats::median;
use itertools::Itertools;

/// A build is odd if it is this many standard deviations from its level.
pub(super) const ODD_DEVIATIONS: f64 = 4.0;
/// The most that one run can cost, in variances.
const ODD_RUN_COST: f64 = 9.0;
/// The cost of a cut. Two runs at either end can pay for one, and it takes four in the middle to pay for two.
const CUT_COST: f64 = 14.0;
/// How many levels are tried within one standard deviation.
const LEVELS_PER_DEVIATION: f64 = 4.0;

/// One figure in one build.
pub(super) struct Point {
    /// The median of its runs. Of two, that is the better.
    pub value: f64,
    runs: Vec<f64>,
    /// Runs in it or beside it that were harmed. They have no value, and side with any change for the worse.
    harmed_runs: usize,
}

impl Point {
    /// `None` without runs.
    pub fn new(mut runs: Vec<f64>, harmed_runs: usize) -> Option<Self> {
        Some(Self { value: median(&mut runs)?, runs, harmed_runs })
    }

    /// How many more of its runs are on one side of `limit` than on the other.
    pub fn runs_beyond(&self, limit: f64, is_above: bool) -> f64 {
        let beyond = self.runs.iter().filter(|run| (**run > limit) == is_above).count();
        let harmed = if is_above && self.value > limit { self.harmed_runs } else { 0 };
        (2 * beyond + harmed) as f64 - self.runs.len() as f64
    }

    /// The squared error of taking it to be at `level`, in variances, and no more than its odd runs would cost.
    pub fn cost(&self, level: f64, noise: f64) -> f64 {
        let squared = ((self.value - level) / noise).powi(2);
        if squared <= ODD_RUN_COST {
            return squared;
        }
        let odd_runs = self.runs_beyond(self.value.midpoint(level), self.value > level);
        squared.min(ODD_RUN_COST * odd_runs.max(1.0))
    }
}

/// The edges of the stretches, both ends included.
pub(super) fn edges(points: &[Point], noise: f64) -> Vec<usize> {
    let mut edges = vec![0];
    // Builds that hang, or that no longer keep up with the display, are far from the old level and from each other.
    // They have no level of their own at this noise. So each stretch is cut again, by which side of it they are on.
    for [from, to] in cheapest_edges(points, noise).array_windows() {
        let stretch = &points[*from..*to];
        let level =
            median(&mut stretch.iter().map(|point| point.value).collect_vec()).unwrap_or_default();
        let side = |run: &f64| match (run - level) / noise {
            by if by.abs() > ODD_DEVIATIONS => ODD_DEVIATIONS.copysign(by),
            _ => 0.0,
        };
        let sides = stretch.iter().filter_map(|point| {
            Point::new(point.runs.iter().map(side).collect(), point.harmed_runs)
        });
        edges.extend(cheapest_edges(&sides.collect_vec(), 1.0)[1..].iter().map(|edge| from + edge));
    }
    edges
}

/// The edges of the level stretches with the least cost (Viterbi's algorithm).
fn cheapest_edges(points: &[Point], noise: f64) -> Vec<usize> {
    let values = points.iter().map(|point| point.value).sorted_by(f64::total_cmp);
    let levels = values.dedup_by(|one, next| (next - one).abs() < noise / LEVELS_PER_DEVIATION);
    let mut paths = levels.map(|level| Path { level, cost: 0.0, start: 0 }).collect_vec();
    // For each number of points, where the last stretch of the best path through them starts.
    let (mut starts, mut least_cost) = (vec![0], 0.0);
    for (index, point) in points.iter().enumerate() {
        for path in &mut paths {
            if path.cost > least_cost + CUT_COST {
                (path.cost, path.start) = (least_cost + CUT_COST, index);
            }
            path.cost += point.cost(path.level, noise);
        }
        let Some(best) = paths.iter().min_by(|one, other| one.cost.total_cmp(&other.cost)) else {
            break;
        };
        least_cost = best.cost;
        starts.push(best.start);
    }
    let back = std::iter::successors(Some(points.len()), |end| (*end > 0).then(|| starts[*end]));
    let mut edges = Vec::from_iter(back);
    edges.reverse();
    edges
}

/// The cheapest way through the points so far that ends at one level.
struct Path {
    level: f64,
    cost: f64,
    /// Where its last stretch starts.
    start: usize,
}
