//! Confidence intervals for the difference of two means.

use frametare_core::stats::mean;
use frametare_report::figures::Shape;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::run::{FiguresByName, Measured};

/// One figure on one side.
pub(super) struct Side {
    pub value: f64,
    pub runs: usize,
    /// The runs' figures, or the only run's blocks'.
    units: Vec<f64>,
    /// Whether the units are blocks whose figures are like that of the whole run.
    has_typical_blocks: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Difference {
    pub change: f64,
    pub standard_error: f64,
    degrees_of_freedom: f64,
}

impl Side {
    /// `None` unless every run has the figure: leaving out those that lack it could hide a failure.
    pub fn new(runs: &[FiguresByName], name: &str) -> Option<Self> {
        let figures = runs.iter().map(|run| run.get(name).copied());
        let figures = figures.collect::<Option<Vec<_>>>()?;
        let values: Vec<f64> = figures.iter().map(|figure| figure.value).collect();
        let value = mean(values.iter().copied())?;
        let units = if let [only] = figures[..] { units_of(only) } else { values };
        let has_typical_blocks =
            matches!(figures[..], [only] if only.figure.definition.shape == Shape::Typical);
        Some(Self { value, runs: runs.len(), units, has_typical_blocks })
    }

    pub fn units(&self) -> &[f64] {
        &self.units
    }

    pub fn scaled(&self, factor: f64) -> Self {
        let units = self.units.iter().map(|unit| factor * unit).collect();
        Self { value: factor * self.value, units, ..*self }
    }

    /// As it would be if no run, or no block of an only run, were above `cap`.
    pub fn capped(&self, cap: f64) -> Self {
        let excess = mean(self.units.iter().map(|unit| (unit - cap).max(0.0))).unwrap_or(0.0);
        let units = Vec::from_iter(self.units.iter().map(|unit| unit.min(cap)));
        // A stall raises its block's figure by more than the run's, so to take off the excess would take too much.
        let of_blocks = mean(units.iter().copied()).filter(|_| self.has_typical_blocks);
        let value = of_blocks.map_or(self.value - excess, |of_blocks| of_blocks.min(self.value));
        Self { value, units, ..*self }
    }

    /// The variance of its mean, with its degrees of freedom.
    fn variance(&self) -> Option<(f64, f64)> {
        let (count, middle) = (self.units.len() as f64, mean(self.units.iter().copied())?);
        let squares: f64 = self.units.iter().map(|unit| (unit - middle).powi(2)).sum();
        (count > 1.0).then(|| (squares / (count - 1.0) / count, count - 1.0))
    }

    fn variance_beside(&self, other: &Self) -> Option<(f64, f64)> {
        let (own, (others, freedom)) = (self.variance()?, other.variance()?);
        let of_one_run = others * other.runs as f64;
        let varies_less = self.runs == 1 && other.runs > 1 && of_one_run > own.0;
        Some(if varies_less { (of_one_run, freedom) } else { own })
    }
}

/// A run's blocks, scaled so that their mean varies as the run's figure does.
fn units_of(run: &Measured) -> Vec<f64> {
    let count = run.blocks.len() as f64;
    let scale = match run.figure.definition.shape {
        Shape::Total => count,
        // The worst of several blocks varies as much as one block's does.
        Shape::Extreme => count.sqrt(),
        _ => 1.0,
    };
    run.blocks.iter().map(|block| block * scale).collect()
}

impl Difference {
    pub fn with_freedom(self, degrees_of_freedom: f64) -> Self {
        Self { degrees_of_freedom, ..self }
    }

    pub fn between(base: &Side, new: &Side) -> Option<Self> {
        let [one, other] = [base.variance_beside(new)?, new.variance_beside(base)?];
        let variance = one.0 + other.0;
        // Sides of one size stand unequal variances well. Otherwise the smaller side's freedom is the
        // safe choice: Welch's gave 6% false alarms with 3 runs against 8. With two runs a side, the
        // sum of both gave 5.7%.
        let have_one_size = base.runs == new.runs && base.runs > 2;
        let degrees_of_freedom = if have_one_size { one.1 + other.1 } else { one.1.min(other.1) };
        let change = new.value - base.value;
        let difference = Self { change, standard_error: variance.sqrt(), degrees_of_freedom };
        (change + variance + degrees_of_freedom).is_finite().then_some(difference)
    }

    /// The error that chance passes this often in one direction.
    pub fn reach(self, one_way_chance: f64) -> f64 {
        self.errors_in_reach(one_way_chance) * self.standard_error
    }

    /// The same, in standard errors.
    pub fn errors_in_reach(self, one_way_chance: f64) -> f64 {
        let student = StudentsT::new(0.0, 1.0, self.degrees_of_freedom);
        student.map_or(f64::INFINITY, |student| student.inverse_cdf(1.0 - one_way_chance))
    }

    pub fn interval(self, false_alarms: f64) -> (f64, f64) {
        let reach = self.reach(false_alarms / 2.0);
        (self.change - reach, self.change + reach)
    }
}
