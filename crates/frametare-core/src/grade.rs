//! How good a reading is. The HUD turns a grade into a colour.

use std::time::Duration;

/// A reading against its limit, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    /// Green.
    Good,
    /// Amber.
    Warn,
    /// Red.
    Bad,
}

impl Grade {
    /// Good within the budget, a warning up to twice the budget.
    pub fn of_frame(draw: Duration, budget: Duration) -> Self {
        if draw <= budget {
            Self::Good
        } else if draw <= budget.saturating_mul(2) {
            Self::Warn
        } else {
            Self::Bad
        }
    }

    /// Good with no frame over budget, a warning up to 5% of them.
    pub fn of_drop(percent: f64) -> Self {
        if percent <= 0.0 {
            Self::Good
        } else if percent <= 5.0 {
            Self::Warn
        } else {
            Self::Bad
        }
    }
}
