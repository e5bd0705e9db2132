//! Verdicts on a whole `Recording`, and attempts of the first release's three sources.

use std::path::Path;

use frametare_core::{Recording, RowReader, metric};
use frametare_report::{AnalysisError, SpanError};
use frametare_source::{APP, Description, OptionKind, OptionSpec, Role};

use crate::{Check, CheckError, Gate, Run, Scope, UsageError, accept::Attempt, check_rows};

/// [`check_rows`], for recordings in memory.
///
/// # Errors
/// If a rule has a mistake.
pub fn check(
    gates: &[Gate],
    recording: &Recording,
    baseline: Option<&Recording>,
) -> Result<Check, UsageError> {
    let mut baseline = baseline.map(Recording::rows);
    let baseline = baseline.as_mut().map(|rows| rows as &mut dyn RowReader);
    check_rows(gates, &mut recording.rows(), baseline).map_err(|error| match error {
        CheckError::Usage(error) => error,
        CheckError::Read(error) => UsageError::new("the recording", error.to_string()),
    })
}

impl Run {
    /// [`Run::read`], for a recording in memory.
    ///
    /// # Errors
    /// If the recording has no such span.
    pub fn of(name: &str, recording: &Recording, scope: &Scope) -> Result<Self, SpanError> {
        Self::read(name, &mut recording.rows(), scope).map_err(|error| match error {
            AnalysisError::Span(error) => error,
            other => unreachable!("a recording in memory can always be read: {other}"),
        })
    }
}

impl Attempt {
    /// [`Attempt::begin_with`], for a plan whose only options are `udid`, `rsd`, `serial` and `app`.
    ///
    /// # Errors
    /// If the plan, a gate or the baseline has a mistake, or if the directory exists or cannot be written.
    pub fn begin(plan: &Path, directory: &Path, tool_version: &str) -> Result<Self, UsageError> {
        let text = |name| OptionSpec::with_value(name, OptionKind::Text, "", "");
        let source = |name, role, options: &[OptionSpec]| {
            let options = [&[OptionSpec::switch(name, "")], options].concat();
            let mut description = Description::new(name, name, role, &options);
            description.metrics = metric::catalogue().collect();
            description
        };
        let sources = [
            source("desktop", Role::Desktop, &[]),
            source("ios", Role::Device, &[text("udid"), text("rsd").excluding("udid"), APP]),
            source("android", Role::Device, &[text("serial"), APP]),
        ];
        Self::begin_with(plan, directory, tool_version, &sources)
    }
}
