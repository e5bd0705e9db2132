//! The reasons not to trust a figure that a recording has. `check` and `compare` share them.

mod coverage;
mod early_end;
mod freeze;
mod loss;
mod twins;

use frametare_core::Outline;
use frametare_report::{Analysis, StreamSummary};

pub use self::coverage::MinCoverage;
pub(crate) use self::{early_end::EarlyEnd, freeze::Freeze};
use crate::{Scope, figure::Figure};

/// One span of a recording, with all that decides whether its figures can be trusted.
#[derive(Clone, Copy)]
pub(crate) struct SpanContext<'a> {
    pub outline: &'a Outline,
    pub analysis: &'a Analysis,
    pub scope: &'a Scope,
    /// Whether the span is a step, and not the scope's own.
    pub is_step: bool,
}

impl<'a> SpanContext<'a> {
    pub fn new(outline: &'a Outline, analysis: &'a Analysis, scope: &'a Scope) -> Self {
        Self { outline, analysis, scope, is_step: false }
    }

    /// The stream that is judged.
    pub fn stream(&self) -> Option<&'a StreamSummary> {
        self.analysis.summary.stream(self.scope.stream.as_deref())
    }

    /// The figure's value, if the span has it and it is a number.
    pub fn number(&self, figure: &Figure) -> Option<f64> {
        figure.value_in(&self.analysis.summary, self.scope.stream.as_deref()).ok()?.as_f64()
    }

    /// Whether the stream that is judged is a fallback stream of this process.
    fn is_of_fallback_stream(&self, pid: u32) -> bool {
        self.stream().is_some_and(|stream| stream.stream.fallback_pid() == Some(pid))
    }
}
