//! The editions of the rules. An attempt is always judged by the one that it was made with.

use std::borrow::Cow;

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

    /// Whether a rule passes only if its figure rests on the whole span.
    pub fn needs_evidence(self) -> bool {
        self != Self::First
    }

    /// The summary with the figures that this edition had.
    pub fn figures_of(self, summary: &Summary) -> Cow<'_, Summary> {
        match self {
            Self::First => Cow::Owned(summary.as_first_released()),
            Self::Second => Cow::Borrowed(summary),
        }
    }
}
