//! One run's findings, figures and tables, as the template takes them.

use frametare_core::{Outline, Unit};
use serde_json::{Value, json};

use super::worst::{WorstFrame, zoom_around};
use crate::{MemorySummary, Severity, Summary, tables};

/// The figures that are large on the first screen.
const TILES: [&str; 5] = ["fps", "1% low", "hitches", "CPU", "memory"];

pub(super) fn of(
    name: &str,
    summary: &Summary,
    outline: &Outline,
    worst_frames: Vec<WorstFrame>,
) -> Value {
    let findings = summary.findings.iter().map(|finding| {
        let (evidence, rest) = finding.sentences();
        let tone = match finding.severity {
            Severity::Problem => "bad",
            Severity::Note if finding.is_smooth => "good",
            Severity::Note => "plain",
        };
        let zoom = finding.at_s.map(|at_s| zoom_around(at_s, finding.length_s));
        json!({ "tone": tone, "severity": finding.severity, "evidence": evidence, "rest": rest, "zoom": zoom })
    });
    let tiles = summary
        .key_figures()
        .into_iter()
        .filter(|it| it.value.is_some() && TILES.contains(&it.name));
    let tiles =
        tiles.map(|it| json!({ "name": it.name, "words": it.words(), "meaning": it.meaning }));
    json!({
        "name": name,
        "subject": summary.subject().filter(|subject| *subject != name),
        "headline": summary.headline(),
        "tags": summary.tags,
        "problems": summary.findings.iter().filter(|it| it.severity == Severity::Problem).count(),
        "findings": Vec::from_iter(findings),
        "no_frames": summary.no_frames,
        "tiles": Vec::from_iter(tiles),
        "steps": summary.steps_table(usize::MAX),
        "step_zooms": Vec::from_iter(summary.steps.iter().map(|step| [step.from_s, step.to_s])),
        "worst_frames": worst_frames,
        "causes": summary.causes_table().filter(|table| !table.rows.is_empty()),
        "ledgers": Vec::from_iter(summary.ledgers().map(of_ledger)),
        "largest": tables::largest_groups(outline),
        "tables": summary.raw_tables(),
        "warnings": Vec::from_iter(summary.warnings.iter().cloned().chain(summary.choice_of_program())),
        "details": summary.details,
    })
}

fn of_ledger(ledger: &MemorySummary) -> Value {
    let sizes =
        ledger.kinds.iter().filter_map(|kind| Some((&kind.kind, kind.bytes_at_total_peak?)));
    let most = sizes.clone().map(|(_, bytes)| bytes).fold(1.0, f64::max);
    let bars = sizes.map(|(kind, bytes)| json!({ "name": kind, "percent": 100.0 * bytes / most, "words": Unit::Bytes.format(bytes) }));
    let [kinds, others @ ..] = ledger.tables();
    json!({
        "title": ledger.names.title,
        "peak": ledger.peak_bytes.map(|bytes| Unit::Bytes.format(bytes)),
        "bars": Vec::from_iter(bars),
        "kinds": kinds,
        "tables": Vec::from_iter(others.into_iter().flatten()),
    })
}
