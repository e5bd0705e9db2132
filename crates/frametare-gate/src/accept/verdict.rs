//! An attempt's verdict, for programs and for people.

use std::fmt;

use frametare_core::Origin;
use frametare_report::{Section, Table, format::printable};
use serde::Serialize;

use crate::{Check, check::passed_on};

pub(super) const FAILED: &str = "failed";

/// An attempt's verdict, derived from its files. `Display` gives it for people.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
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
    /// Where today's rules would judge a round otherwise than the rules of the attempt's own format.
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
#[non_exhaustive]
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
            warnings: Vec::new(),
            planned_rounds,
            rounds,
            seal_sha256: None,
        }
    }

    fn table(&self) -> Option<Table> {
        let rows = (1..).zip(&self.rounds).map(|(number, round): (u32, _)| {
            let verdict = if round.failures.is_empty() { "pass" } else { "FAIL" };
            vec![
                format!("{number} of {}", self.planned_rounds),
                verdict.into(),
                round.sha256.clone().unwrap_or("-".into()),
            ]
        });
        Some(Table::new(&["round", "verdict", "sha256"], rows.collect(), vec![])?.with_names(3))
    }

    fn headline(&self) -> String {
        let caveat = if self.passed && self.evidence == Some(Origin::Simulator) {
            " That is no device's pass."
        } else {
            ""
        };
        format!("Verdict: {}.{caveat}", self.verdict)
    }

    fn reasons(&self) -> Vec<String> {
        self.tampering
            .iter()
            .map(|it| format!("changed: {it}"))
            .chain(self.failures.iter().cloned())
            .collect()
    }

    fn warning_lines(&self) -> Vec<String> {
        let checks = (1..)
            .zip(&self.rounds)
            .filter_map(|(number, round): (u32, _)| Some((number, round.check.as_ref()?)));
        checks
            .flat_map(|(number, check)| {
                check.warnings.iter().map(move |it| format!("warning: round {number}: {it}"))
            })
            .chain(self.warnings.iter().map(|it| format!("warning: {it}")))
            .collect()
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
        let rounds = (1..).zip(&self.rounds).filter_map(|(number, round): (u32, _)| {
            Some(Section {
                title: format!("Round {number}"),
                tables: round.check.as_ref()?.tables(),
                ..Section::default()
            })
        });
        [top].into_iter().chain(rounds).collect()
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.table().iter().try_for_each(|table| writeln!(out, "{table}"))?;
        [self.warning_lines(), self.reasons()]
            .concat()
            .iter()
            .try_for_each(|reason| writeln!(out, "{}", printable(reason)))?;
        self.seal_sha256.iter().try_for_each(|seal| writeln!(out, "Seal: {seal}"))?;
        writeln!(out, "{}", self.headline())
    }
}
