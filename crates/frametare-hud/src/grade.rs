//! How good a reading is. The HUD turns a grade into a colour.

use std::time::Duration;

/// A reading against its limit, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    /// Within the limit. Shown in green.
    Good,
    /// A little over the limit. Shown in amber.
    Warn,
    /// Far over the limit. Shown in red.
    Bad,
}

impl Grade {
    /// Grades a draw time: good within the budget, a warning up to twice the budget, and bad above
    /// that.
    pub fn for_draw(draw: Duration, budget: Duration) -> Self {
        if draw <= budget {
            Self::Good
        } else if draw <= budget.saturating_mul(2) {
            Self::Warn
        } else {
            Self::Bad
        }
    }

    /// Grades a time between presents. That varies a little around the budget even when every frame is on time.
    pub fn for_interval(interval: Duration, budget: Duration) -> Self {
        Self::for_draw(interval, budget.saturating_add(budget / 4))
    }

    /// Grades the percentage of frames over budget: good at 0, a warning up to 5, and bad above
    /// that.
    pub fn for_drop_percent(percent: f64) -> Self {
        if percent <= 0.0 {
            Self::Good
        } else if percent <= 5.0 {
            Self::Warn
        } else {
            Self::Bad
        }
    }
}
