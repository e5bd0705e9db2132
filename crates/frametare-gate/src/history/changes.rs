//! Finds the builds at which one figure stepped up or down, and stayed. Higher is worse here.
//!
//! Cuts are proposed by least squares in which an odd run costs no more however far off it is (Fearnhead and
//! Rigaill's biweight loss). A cut stays only if it passes a t-test that allows for every place where it could have
//! been, and if odd runs do not explain it. A slow drift comes out as a few steps.

use std::ops::Range;

use frametare_core::stats::{mean, median, percentile};
use itertools::Itertools;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::proposal::{self, ODD_DEVIATIONS, Point};

/// A stretch that varies this many times as much as its neighbour is scattered.
const SCATTER_RATIO: f64 = 4.0;
/// The standard deviation of normal noise, over the median distance between two of its values.
const DEVIATION_PER_DISTANCE: f64 = 1.048;
/// So much of normal noise is within one standard deviation.
const WITHIN_DEVIATION_PCT: usize = 68;
/// The fewest runs at a level that is left again the way it came. If a tenth of the runs are slow, one history of
/// 30 builds in 40 has three in a row.
const LEAST_RUNS_OF_BUMP: f64 = 4.0;
/// How likely it may be that the runs of a level are only odd ones in a row.
const MAX_CHANCE_OF_ODD_RUNS: f64 = 0.003;

/// What a step must meet.
pub(super) struct Criteria {
    /// How often a series with no step may seem to have one.
    pub false_alarms: f64,
    /// The least step, as a share of the level before it.
    pub least_share: f64,
    /// The fewest runs on each side of a step.
    pub least_runs: f64,
    /// Whether far values are part of the figure's usual noise, as they are of the longest frame's.
    pub has_long_tail: bool,
    /// A level whose builds all pass twice the other's highest by this much needs no other test.
    pub plain_excess: Option<f64>,
}

pub(super) struct Step {
    /// The builds at the level before it. Odd builds may lie between these and `after`.
    pub before: Stretch,
    pub after: Stretch,
}

/// Builds at one level.
#[derive(Clone)]
pub(super) struct Stretch {
    pub builds: Range<usize>,
    /// The mean of those that are not odd.
    pub level: f64,
    /// The distance from the level at which a build is odd.
    reach: f64,
}

impl Stretch {
    /// If this one is scattered beside `other`: the value past which a build is not at the level of `other`.
    fn edge_of_scatter(&self, other: &Self) -> Option<f64> {
        let rise = self.level - other.level;
        (self.reach > SCATTER_RATIO * other.reach && rise.abs() > 2.0 * other.reach)
            .then(|| other.level + other.reach.copysign(rise))
    }

    /// The value that parts this one's builds from those of `other`.
    fn border_with(&self, other: &Self) -> f64 {
        let of_scatter = self.edge_of_scatter(other).or_else(|| other.edge_of_scatter(self));
        of_scatter.unwrap_or(self.level.midpoint(other.level))
    }
}

#[derive(Default)]
pub(super) struct Found {
    pub steps: Vec<Step>,
    /// The builds that were set aside.
    pub odd: Vec<usize>,
}

pub(super) fn find(points: &[Point], criteria: &Criteria) -> Found {
    let distances = points.array_windows().map(|[one, next]| (next.value - one.value).abs());
    let level = median(&mut points.iter().map(|point| point.value).collect_vec());
    let (Some(level), Some(distance)) = (level, median(&mut distances.collect_vec())) else {
        return Found::default();
    };
    // Figures that are locked to a display, or counted exactly, have no noise at all.
    let least_noise = 1e-3 * level.abs() + 1e-9;
    let mut edges = proposal::edges(points, (DEVIATION_PER_DISTANCE * distance).max(least_noise));
    loop {
        Fit::new(points, &edges, least_noise, criteria).place_cuts(&mut edges);
        let fit = Fit::new(points, &edges, least_noise, criteria);
        match fit.weakest_failing_cut() {
            Some(cut) => _ = edges.remove(cut),
            None => return fit.found(),
        }
    }
}

/// The levels between given edges, and the noise about them.
struct Fit<'a> {
    points: &'a [Point],
    criteria: &'a Criteria,
    stretches: Vec<Stretch>,
    /// Each build's distance above its level, if it is odd.
    oddities: Vec<Option<f64>>,
    /// Each stretch's sum of squares about its level, and the degrees of freedom of that.
    scatters: Vec<(f64, f64)>,
    least_noise: f64,
}

impl<'a> Fit<'a> {
    fn new(points: &'a [Point], edges: &[usize], least_noise: f64, criteria: &'a Criteria) -> Self {
        let values = |builds: Range<usize>| points[builds].iter().map(|point| point.value);
        let ranges = edges.array_windows().map(|[from, to]| *from..*to);
        let residuals = Vec::from_iter(ranges.clone().flat_map(|builds| {
            let middle = median(&mut values(builds.clone()).collect_vec()).unwrap_or_default();
            values(builds).map(move |value| value - middle)
        }));
        let common_reach = odd_limit(&residuals, least_noise, criteria);

        let (mut stretches, mut oddities, mut scatters) = (Vec::new(), Vec::new(), Vec::new());
        for builds in ranges {
            let own = &residuals[builds.clone()];
            let own_noise =
                percentile(&mut own.iter().map(|by| by.abs()).collect_vec(), WITHIN_DEVIATION_PCT);
            let reach = common_reach.max(ODD_DEVIATIONS * own_noise.unwrap_or_default());
            oddities.extend(own.iter().map(|by| Some(*by).filter(|by| by.abs() > reach)));
            let usual = builds.clone().filter(|build| oddities[*build].is_none());
            let usual = usual.map(|build| points[build].value).collect_vec();
            let level = mean(usual.iter().copied()).unwrap_or_default();
            let squares = usual.iter().map(|value| (value - level).powi(2)).sum::<f64>();
            scatters.push((squares, usual.len() as f64 - 1.0));
            stretches.push(Stretch { builds, level, reach });
        }
        Self { points, criteria, stretches, oddities, scatters, least_noise }
    }

    /// The standard deviation about the levels, with its degrees of freedom. One stretch may be left out.
    fn noise(&self, without: Option<usize>) -> (f64, f64) {
        let counted = self.scatters.iter().enumerate().filter(|(index, _)| Some(*index) != without);
        let (squares, freedom) =
            counted.fold((0.0, 0.0), |sum, (_, own)| (sum.0 + own.0, sum.1 + own.1));
        (f64::sqrt(squares / freedom).max(self.least_noise), freedom)
    }

    fn usual_builds(&self, stretch: &Stretch) -> impl DoubleEndedIterator<Item = usize> {
        stretch.builds.clone().filter(|build| self.oddities[*build].is_none())
    }

    /// Moves each cut to the best place between its neighbours, since it was placed by levels that may be gone.
    fn place_cuts(&self, edges: &mut [usize]) {
        for (cut, [before, after]) in (1..).zip(self.stretches.array_windows()) {
            let is_scattered =
                after.edge_of_scatter(before).or(before.edge_of_scatter(after)).is_some();
            // A run that is far from both levels says little, and one at either level says much.
            let noise = self.noise(None).0.max((after.level - before.level).abs() / ODD_DEVIATIONS);
            let (mut cost, mut best) = (0.0, (0.0, edges[cut - 1] + 1));
            for build in edges[cut - 1] + 1..edges[cut + 1] - 1 {
                let point = &self.points[build];
                cost += match is_scattered {
                    true => {
                        point.runs_beyond(after.border_with(before), after.level > before.level)
                    }
                    false => point.cost(before.level, noise) - point.cost(after.level, noise),
                };
                if cost < best.0 {
                    best = (cost, build + 1);
                }
            }
            edges[cut] = best.1;
        }
    }

    /// Of the cuts that do not meet the criteria, the place among the edges of the least certain.
    fn weakest_failing_cut(&self) -> Option<usize> {
        let failing = (1..).zip(self.stretches.array_windows()).filter_map(|(cut, pair)| {
            let [before, after] = pair;
            let counts = pair.each_ref().map(|side| self.usual_builds(side).count());
            let (passes, errors) = self.test(cut, [before, after], counts, None);
            let passes = passes || self.is_plain(before, after) || self.passes_capped(cut);
            (!passes).then_some((cut, errors))
        });
        failing.min_by(|one, other| one.1.total_cmp(&other.1)).map(|(cut, _)| cut)
    }

    /// Whether a cut between these levels of so many builds meets the criteria, and its size in standard errors.
    /// The stretch that is `capped` says nothing of the noise.
    fn test(
        &self,
        cut: usize,
        [before, after]: [&Stretch; 2],
        counts: [usize; 2],
        capped: Option<usize>,
    ) -> (bool, f64) {
        let (noise, freedom) = self.noise(capped);
        let size = (after.level - before.level).abs();
        let errors =
            size / (noise * counts.iter().map(|count| 1.0 / *count as f64).sum::<f64>().sqrt());
        let chance = self.criteria.false_alarms / self.points.len() as f64 / 2.0;
        let passes = StudentsT::new(0.0, 1.0, freedom)
            .is_ok_and(|student| errors > 0.0 && student.cdf(-errors) < chance)
            && size >= self.criteria.least_share * before.level.abs()
            && self.lasts(cut - 1, before, after)
            && self.lasts(cut, after, before);
        (passes, errors)
    }

    /// Whether a rise passes with the later builds capped at their median. A far slower run among a few
    /// adds more to the noise than to their level, and would hide the change.
    fn passes_capped(&self, cut: usize) -> bool {
        let (before, after) = (&self.stretches[cut - 1], &self.stretches[cut]);
        let mut values =
            self.points[after.builds.clone()].iter().map(|point| point.value).collect_vec();
        let cap = median(&mut values).unwrap_or_default();
        let level = mean(values.iter().map(|value| value.min(cap))).unwrap_or_default();
        let capped = Stretch { builds: after.builds.clone(), level, reach: before.reach };
        let counts = [self.usual_builds(before).count(), values.len()];
        level > before.level && self.test(cut, [before, &capped], counts, Some(cut)).0
    }

    fn is_plain(&self, one: &Stretch, other: &Stretch) -> bool {
        let [low, high] = if one.level < other.level { [one, other] } else { [other, one] };
        let highest =
            self.points[low.builds.clone()].iter().map(|point| point.value).fold(0.0, f64::max);
        self.criteria.plain_excess.is_some_and(|excess| {
            let (points, limit) = (&self.points[high.builds.clone()], 2.0 * highest + excess);
            points.iter().all(|point| point.value > limit)
                && runs_beyond(points, limit, true) >= 2.0
        })
    }

    /// Whether the stretch at `index` has too many runs to be only odd runs of `other`.
    fn lasts(&self, index: usize, stretch: &Stretch, other: &Stretch) -> bool {
        let rise = stretch.level - other.level;
        let runs = runs_beyond(
            &self.points[stretch.builds.clone()],
            stretch.border_with(other),
            rise > 0.0,
        );
        let around = index.checked_sub(1).and_then(|before| self.stretches.get(before..index + 2));
        let is_bump = around.is_some_and(|three| {
            (three[0].level < stretch.level) == (three[2].level < stretch.level)
        });
        let (least_runs, places) = match is_bump {
            true => (LEAST_RUNS_OF_BUMP, self.points.len() as f64),
            false => (self.criteria.least_runs, 1.0),
        };
        // Its own odd runs are no sign that such runs come by chance.
        let elsewhere = self.oddities[..stretch.builds.start]
            .iter()
            .chain(&self.oddities[stretch.builds.end..]);
        let as_far = elsewhere.flatten().filter(|by| **by / rise > 0.5).count();
        let share = as_far as f64 / self.points.len() as f64;
        runs >= least_runs && places * share.powf(runs) <= MAX_CHANCE_OF_ODD_RUNS
    }

    fn found(&self) -> Found {
        let mut odd = self.oddities.iter().positions(Option::is_some).collect_vec();
        let mut stretches = Vec::<Stretch>::new();
        for stretch in &self.stretches {
            let (first, last) =
                self.usual_builds(stretch).minmax().into_option().unwrap_or_default();
            let mut stretch = Stretch { builds: first..last + 1, ..*stretch };
            // An odd build just before a new level may be a step on the way there, or may have overshot.
            if let Some(previous) = stretches.last().filter(|previous| previous.builds.end < first)
            {
                let (value, step) = (self.points[first - 1].value, stretch.level - previous.level);
                let progress = (value - previous.level) / step;
                let least = self.criteria.least_share * (previous.level / step).abs();
                if !self.criteria.has_long_tail && (least..1.0 - least).contains(&progress) {
                    stretches.push(Stretch { builds: first - 1..first, level: value, ..stretch });
                    odd.retain(|build| *build != first - 1);
                } else if (0.5..2.0).contains(&progress) {
                    stretch.builds.start -= 1;
                    odd.retain(|build| *build != first - 1);
                }
            }
            stretches.push(stretch);
        }
        let steps = stretches.into_iter().tuple_windows();
        Found { steps: steps.map(|(before, after)| Step { before, after }).collect(), odd }
    }
}

fn runs_beyond(points: &[Point], limit: f64, is_above: bool) -> f64 {
    points.iter().map(|point| point.runs_beyond(limit, is_above)).sum()
}

/// The distance from its level at which a build is odd. It grows until it takes in no more builds.
fn odd_limit(residuals: &[f64], least_noise: f64, criteria: &Criteria) -> f64 {
    let mut distances = residuals.iter().map(|by| by.abs()).collect_vec();
    let usual =
        percentile(&mut distances, if criteria.has_long_tail { 90 } else { WITHIN_DEVIATION_PCT });
    let mut limit = ODD_DEVIATIONS * usual.unwrap_or_default().max(least_noise);
    loop {
        let within = distances.iter().filter(|distance| **distance <= limit);
        let wider = ODD_DEVIATIONS * mean(within.map(|by| by * by)).unwrap_or_default().sqrt();
        if wider <= limit {
            return limit;
        }
        limit = wider;
    }
}
