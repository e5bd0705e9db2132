//! An attempt's verdict, for programs and for people.

use std::fmt;

use frametare_core::Origin;
use frametare_gate::{Check, passed_on};
use frametare_report::{Section, Table, format::printable};
use itertools::chain;
use serde::Serialize;

pub(super) const FAILED: &str = "failed";

/// An attempt's verdict, derived from its files. `Display` gives it for people.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    /// Whether all its rounds passed, and its files are as they were written.
    pub passed: bool,
    /// `failed`, or a pass with its evidence: `passed on a simulator`.
    pub verdict: String,
    /// What its rounds were recorded on.
    pub evidence: Option<Origin>,
    /// Whether it passed, and on a real device.
    pub device_pass: bool,
    /// Why it failed.
    pub failures: Vec<String>,
    /// What has been changed, removed or added since.
    pub tampering: Vec<String>,
    /// The verdict in the manifest, which the frametare that made the attempt gave by its rules.
    pub sealed_verdict: Option<String>,
    /// Says so, if that is not the verdict by today's rules.
    pub warnings: Vec<String>,
    /// How many rounds the plan has.
    pub planned_rounds: u32,
    /// The rounds that were started.
    pub rounds: Vec<Round>,
    /// The manifest's seal. Kept somewhere else, it shows even a change that was sealed again.
    pub seal_sha256: Option<String>,
}

/// One round of a verdict.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Round {
    /// Its recording's hash.
    pub sha256: Option<String>,
    /// Why it failed. Empty if it passed.
    pub failures: Vec<String>,
    /// Its rules, if it has a recording that can be read.
    pub check: Option<Check>,
}

pub(super) fn round_name(number: usize, extension: &str) -> String {
    format!("round-{number}.{extension}")
}

impl Verdict {
    pub(super) fn new(
        planned_rounds: u32,
        rounds: Vec<Round>,
        failures: Vec<String>,
        tampering: Vec<String>,
    ) -> Self {
        let evidence = rounds.iter().find_map(|round| Some(round.check.as_ref()?.origin));
        let pass = evidence.filter(|_| failures.is_empty() && tampering.is_empty());
        Self {
            passed: pass.is_some(),
            verdict: pass.map_or(FAILED, passed_on).into(),
            evidence,
            device_pass: pass == Some(Origin::Device),
            failures,
            tampering,
            sealed_verdict: None,
            warnings: Vec::new(),
            planned_rounds,
            rounds,
            seal_sha256: None,
        }
    }

    fn table(&self) -> Option<Table> {
        let rows = (1..).zip(&self.rounds).map(|(number, round): (u32, _)| {
            let verdict = if round.failures.is_empty() { "pass" } else { "FAIL" };
            let sha256 = round.sha256.clone().unwrap_or("-".into());
            vec![format!("{number} of {}", self.planned_rounds), verdict.into(), sha256]
        });
        Some(Table::new(&["round", "verdict", "sha256"], rows.collect(), vec![])?.with_names(3))
    }

    /// The sealed verdict of an intact attempt, if today's rules give another.
    pub(super) fn other_sealed_verdict(&self) -> Option<&str> {
        let sealed = self.sealed_verdict.as_deref();
        sealed.filter(|sealed| self.tampering.is_empty() && *sealed != self.verdict)
    }

    fn headline(&self) -> String {
        let is_simulated = self.passed && self.evidence == Some(Origin::Simulator);
        let caveat = if is_simulated { " That is no device's pass." } else { "" };
        let sealed =
            self.other_sealed_verdict().map(|sealed| format!(" Sealed verdict: {sealed}."));
        format!("Verdict: {}.{caveat}{}", self.verdict, sealed.unwrap_or_default())
    }

    fn reasons(&self) -> Vec<String> {
        let changes = self.tampering.iter().map(|change| format!("changed: {change}"));
        changes.chain(self.failures.iter().cloned()).collect()
    }

    /// Each round that has a check, by its number.
    fn checks(&self) -> impl Iterator<Item = (u32, &Check)> {
        (1..).zip(&self.rounds).filter_map(|(number, round)| Some((number, round.check.as_ref()?)))
    }

    fn warning_lines(&self) -> Vec<String> {
        let of_rounds = self.checks().flat_map(|(number, check)| {
            check.warnings.iter().map(move |warning| format!("warning: round {number}: {warning}"))
        });
        of_rounds.chain(self.warnings.iter().map(|warning| format!("warning: {warning}"))).collect()
    }

    /// For a page: the verdict, and then each round's rules.
    pub fn sections(&self) -> Vec<Section> {
        let tables = self.table().into_iter().collect();
        let top = Section {
            title: self.headline(),
            warnings: [self.reasons(), self.warning_lines()].concat(),
            tables,
            ..Section::default()
        };
        let rounds = self.checks().map(|(number, check)| Section {
            title: format!("Round {number}"),
            tables: check.tables(),
            ..Section::default()
        });
        [top].into_iter().chain(rounds).collect()
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.table().iter().try_for_each(|table| writeln!(out, "{table}"))?;
        for line in chain(self.warning_lines(), self.reasons()) {
            writeln!(out, "{}", printable(&line))?;
        }
        self.seal_sha256.iter().try_for_each(|seal| writeln!(out, "Seal: {seal}"))?;
        writeln!(out, "{}", self.headline())
    }
}
