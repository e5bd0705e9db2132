//! One run's findings, figures and tables, as the template takes them.

use frametare_core::Outline;
use serde_json::{Value, json};

use super::worst::{WorstFrameView, zoom_around};
use crate::{MemorySummary, Summary, findings::Severity, format::size, tables};

/// Of functions, and of zones.
const PAGE_COST_ROWS: usize = 15;
/// The figures that are large on the first screen.
const TILES: [&str; 6] = ["fps", "1% low", "hitches", "CPU", "GPU", "memory"];

pub(super) fn run_view(
    name: &str,
    summary: &Summary,
    outline: &Outline,
    worst_frames: Vec<WorstFrameView>,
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
        .filter(|figure| figure.value.is_some() && TILES.contains(&figure.name));
    let tiles = tiles.map(
        |figure| {
            let coverage = figure.coverage(summary.from_s < summary.interval_s);
            json!({ "name": figure.name, "words": figure.text(), "meaning": figure.meaning, "coverage": coverage })
        },
    );
    json!({
        "name": name,
        "subject": summary.subject().filter(|subject| *subject != name),
        "headline": summary.headline(),
        "tags": summary.tags,
        "problems": summary.findings.iter().filter(|finding| finding.severity == Severity::Problem).count(),
        "is_smooth": summary.findings.iter().any(|finding| finding.is_smooth),
        "findings": Vec::from_iter(findings),
        "no_frames": summary.no_frames,
        "tiles": Vec::from_iter(tiles),
        "steps": summary.steps_table(usize::MAX),
        "step_zooms": Vec::from_iter(summary.steps.iter().map(|step| [step.from_s, step.to_s])),
        "worst_frames": worst_frames,
        "functions": summary.functions_table(PAGE_COST_ROWS),
        "zones": summary.zones_table(PAGE_COST_ROWS),
        "causes": summary.causes_table().filter(|table| !table.rows.is_empty()),
        "ledgers": Vec::from_iter(summary.ledgers.iter().map(ledger_view)),
        "largest": tables::largest_groups(outline),
        "tables": summary.raw_tables(),
        "warnings": Vec::from_iter(summary.warnings.iter().cloned().chain(summary.choice_of_program())),
        "details": summary.details,
    })
}

fn ledger_view(ledger: &MemorySummary) -> Value {
    let sizes =
        ledger.kinds.iter().filter_map(|kind| Some((&kind.kind, kind.bytes_at_total_peak?)));
    let most = sizes.clone().map(|(_, bytes)| bytes).fold(1.0, f64::max);
    let bars = sizes.map(|(kind, bytes)| json!({ "name": kind, "percent": 100.0 * bytes / most, "words": size(bytes) }));
    let [kinds, others @ ..] = ledger.tables();
    json!({
        "title": ledger.names.title,
        "peak": ledger.peak_bytes.map(size),
        "bars": Vec::from_iter(bars),
        "kinds": kinds,
        "tables": Vec::from_iter(others.into_iter().flatten()),
    })
}
