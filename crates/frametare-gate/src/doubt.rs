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
    /// Whether the span is a step, and not the scope's own.
    pub is_step: bool,
}

impl Witness<'_> {
    /// Whether the stream that is judged is a fallback stream of this process.
    fn is_of_fallback_stream(&self, pid: u32) -> bool {
        let stream = self.analysis.summary.stream(self.scope.stream.as_deref());
        stream.is_some_and(|stream| stream.facts.fallback_pid() == Some(pid))
    }
}
