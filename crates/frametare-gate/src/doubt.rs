//! The reasons not to trust a figure that a recording has. `check` and `compare` share them.

mod coverage;
mod cut;
mod loss;

use frametare_core::Outline;
use frametare_report::Analysis;

pub use self::coverage::MinCoverage;
pub(crate) use self::cut::Cut;
use crate::{Scope, survey::Survey};

/// One span of a recording, as a scope sees it.
#[derive(Clone, Copy)]
pub(crate) struct Witness<'a> {
    pub outline: &'a Outline,
    pub survey: &'a Survey,
    pub analysis: &'a Analysis,
    pub scope: &'a Scope,
}
