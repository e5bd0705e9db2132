//! `frametare doctor`: tries each source as far as it can with no app.

use anyhow::Result;
use frametare_record::sources;
use frametare_report::format::printable;
use serde::Serialize;

use crate::output;

#[derive(Serialize)]
struct Finding {
    source: &'static str,
    ready: bool,
    /// What was found, or why not and what to do.
    detail: String,
}

pub fn run(json: bool) -> Result<()> {
    let diagnoses = sources::built_in().into_iter().flat_map(|source| source.diagnose());
    let findings = Vec::from_iter(diagnoses.map(|diagnosis| Finding {
        source: diagnosis.name,
        ready: diagnosis.outcome.is_ok(),
        detail: diagnosis.outcome.unwrap_or_else(|problem| problem),
    }));
    if json {
        return output::print_json(&findings);
    }
    let width = findings.iter().map(|finding| finding.source.len()).fold(8, usize::max);
    output::print(|out| {
        findings.iter().try_for_each(|Finding { source, ready, detail }| {
            let ready = if *ready { "yes" } else { "no" };
            writeln!(out, "{source:<width$} {ready:<4} {}", printable(detail))
        })
    })
}
