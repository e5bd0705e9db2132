//! Whether the new side is worse, by a test that one odd run cannot decide or hide.
//!
//! A slow run widens Student's interval by more than it moves it, and so would hide a change. So the
//! new side is worse if it would be with its worst runs capped at any level. Making a run worse then
//! never makes the test pass: the cap can undo it.

use frametare_core::stats::mean;

use super::interval::{Difference, Side};

/// A run is out of line if it is this many of the others' standard deviations above their mean,
/// and this share above the next.
const OUTLIER_DEVIATIONS: f64 = 5.0;
const OUTLIER_SHARE: f64 = 0.12;
/// Fewer base runs cannot show that one is out of line.
const MIN_RUNS: usize = 4;
/// Each step leaves 62% of the range.
const SEARCH_STEPS: usize = 20;

/// Both sides, with their signs such that higher is worse.
pub(super) struct Worsening {
    base: Side,
    new: Side,
}

impl Worsening {
    pub fn new(base: Side, new: Side) -> Self {
        Self { base, new }
    }

    pub fn base_varies(&self) -> bool {
        self.base.units().iter().any(|unit| *unit != self.base.units()[0])
    }

    /// For a figure whose runs are alike unless the machine is busy, as the mean frame time is.
    ///
    /// A base run that is far slower than the others then counts as the next slowest.
    pub fn take_as_steady(&mut self) {
        let mut sorted = self.base.units().to_vec();
        sorted.sort_by(f64::total_cmp);
        let Some((slowest, others @ [.., next])) = sorted.split_last() else { return };
        let middle = mean(others.iter().copied()).unwrap_or(*next);
        let squares: f64 = others.iter().map(|value| (value - middle).powi(2)).sum();
        let deviation = (squares / (others.len() - 1) as f64).sqrt();
        if self.base.runs >= MIN_RUNS
            && *slowest > middle + OUTLIER_DEVIATIONS * deviation
            && *slowest > next + OUTLIER_SHARE * next.abs()
        {
            self.base = self.base.capped(*next);
        }
    }

    /// Whether the new side is worse by more than `floor` beyond chance, and by `least_change` at all.
    pub fn is_shown(&self, one_way_alarms: f64, floor: f64, least_change: f64) -> bool {
        let change = self.new.value - self.base.value;
        let whole = Difference::between(&self.base, &self.new)
            .filter(|_| change > floor && change >= least_change);
        let Some(whole) = whole else { return false };
        let errors = whole.with_freedom(self.freedom()).errors_in_reach(one_way_alarms);
        let margin = |cap: f64| {
            let capped = Difference::between(&self.base, &self.new.capped(cap));
            capped.map_or(f64::MIN, |capped| {
                (capped.change - errors * capped.standard_error - floor)
                    .min(capped.change - least_change)
            })
        };
        let mut levels = self.new.units().to_vec();
        levels.sort_by(f64::total_cmp);
        levels.iter().any(|level| margin(*level) > 0.0)
            || levels.windows(2).any(|pair| peak(pair[0], pair[1], margin) > 0.0)
    }

    /// The degrees of freedom of the critical value. They depend on no run's value, so a worse run cannot raise it.
    fn freedom(&self) -> f64 {
        let [base, new] = [&self.base, &self.new].map(|side| side.units().len() as f64 - 1.0);
        match (self.base.runs, self.new.runs) {
            // A cap takes away most of the spread of three runs.
            (3, 3) => base + new / 2.0,
            (runs @ 4.., others) if runs == others => base + new,
            _ => base.min(new),
        }
    }
}

/// The greatest value of a concave function, by golden-section search.
fn peak(mut low: f64, mut high: f64, function: impl Fn(f64) -> f64) -> f64 {
    for _ in 0..SEARCH_STEPS {
        let step = 0.382 * (high - low);
        match function(low + step) < function(high - step) {
            true => low += step,
            false => high -= step,
        }
    }
    function(low.midpoint(high))
}
