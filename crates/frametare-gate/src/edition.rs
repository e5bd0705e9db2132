//! The editions of the rules. An attempt is always judged by the one that it was made with.

use frametare_report::Summary;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Edition {
    /// A rule passes if its figure exists, and a loss counts against nearly every figure.
    First = 1,
    /// A rule needs evidence for its span, and a loss counts only against what it could have touched.
    Second = 2,
}

impl Edition {
    pub const CURRENT: Self = Self::Second;

    pub fn number(self) -> u32 {
        self as u32
    }

    pub fn of_number(number: u32) -> Option<Self> {
        [Self::First, Self::Second].into_iter().find(|edition| edition.number() == number)
    }

    /// The summary with the figures that this edition had.
    pub fn figures_of(self, summary: &Summary) -> Summary {
        match self {
            Self::First => summary.as_first_released(),
            Self::Second => summary.clone(),
        }
    }
}
