//! Derives an attempt's verdict from its directory.

use std::{fmt, fs, path::Path};

use frametare_core::Origin;
use frametare_report::{Section, Table, format::printable};
use serde::Serialize;

use super::{
    frozen::{FROZEN, Frozen},
    judge::{self, Earlier},
    manifest::{Entry, MANIFEST, Manifest, PAGE},
    sha256_of,
};
use crate::{Check, UsageError, check::passed_on};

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
    /// How many rounds the plan has.
    pub planned_rounds: u32,
    /// Those that were started.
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

/// Derives the verdict again from the raw data, and holds every file to its hash.
pub fn verify(directory: &Path, expected_seal: Option<&str>) -> Result<Verdict, UsageError> {
    if ![FROZEN, MANIFEST].iter().any(|name| directory.join(name).exists()) {
        return Err(UsageError::new(
            directory.display(),
            "it is no attempt; give a directory that `frametare accept` made, or a recording",
        ));
    }
    Ok(match Manifest::read(directory) {
        Err(problem) => Verdict::new(0, vec![], vec![], vec![problem]),
        Ok(manifest) => {
            let Verdict {
                planned_rounds,
                rounds,
                failures,
                mut tampering,
                verdict,
                evidence,
                device_pass,
                ..
            } = derive(directory, &manifest);
            if tampering.is_empty()
                && (&manifest.verdict, manifest.evidence, manifest.device_pass)
                    != (&verdict, evidence, device_pass)
            {
                tampering.push(format!(
                    "{MANIFEST} says \"{}\", and the rounds give \"{verdict}\"",
                    manifest.verdict
                ));
            }
            if sha256_of(&directory.join(PAGE)) != manifest.page_sha256 {
                tampering.push(format!("{PAGE} is not the page that was written"));
            }
            if expected_seal.is_some_and(|seal| !seal.eq_ignore_ascii_case(&manifest.seal_sha256)) {
                tampering.push(format!("{MANIFEST} does not have the seal that was given"));
            }
            Verdict {
                seal_sha256: Some(manifest.seal_sha256),
                ..Verdict::new(planned_rounds, rounds, failures, tampering)
            }
        }
    })
}

pub(super) fn derive(directory: &Path, manifest: &Manifest) -> Verdict {
    let frozen = match Frozen::open(directory) {
        Ok(frozen) if frozen.attempt == manifest.attempt => frozen,
        Ok(_) => {
            return Verdict::new(
                0,
                vec![],
                vec![],
                vec![format!("{FROZEN} is not the one that the attempt began with")],
            );
        }
        Err(problem) => return Verdict::new(0, vec![], vec![], vec![problem]),
    };
    let (mut rounds, mut tampering, mut earlier) = (Vec::<Round>::new(), Vec::new(), None);
    for (number, entry) in (1..).zip(&manifest.rounds) {
        let previous = rounds.last().and_then(|round| round.sha256.as_deref());
        rounds.push(derive_round(
            directory,
            &frozen,
            (number, entry),
            previous,
            &mut earlier,
            &mut tampering,
        ));
    }

    // A killed attempt leaves the round that it was in.
    let last = rounds.len() + usize::from(manifest.stopped.is_some());
    let is_listed = |name: &String| (1..=last).any(|number| *name == round_name(number, "tare"));
    let names = fs::read_dir(directory)
        .into_iter()
        .flatten()
        .flatten()
        .map(|it| it.file_name().to_string_lossy().into());
    let mut extra: Vec<String> = names
        .filter(|it: &String| it.starts_with("round") && it.ends_with(".tare") && !is_listed(it))
        .collect();
    extra.sort();
    tampering.extend(extra.iter().map(|name| format!("{name} is no round of this attempt")));

    let of_rounds = (1..).zip(&rounds).flat_map(|(number, round)| {
        round.failures.iter().map(move |it| format!("round {number}: {it}"))
    });
    let mut failures: Vec<_> = of_rounds.chain(manifest.stopped.clone()).collect();
    if failures.is_empty() && rounds.len() != frozen.plan.rounds as usize {
        failures.push(format!(
            "it has {} rounds, and the plan {}",
            rounds.len(),
            frozen.plan.rounds
        ));
    }
    Verdict::new(frozen.plan.rounds, rounds, failures, tampering)
}

fn derive_round(
    directory: &Path,
    frozen: &Frozen,
    (number, entry): (usize, &Entry),
    previous_sha256: Option<&str>,
    earlier: &mut Option<Earlier>,
    tampering: &mut Vec<String>,
) -> Round {
    let [sha256, _] =
        [("tare", &entry.sha256), ("log", &entry.log_sha256)].map(|(extension, expected)| {
            let name = round_name(number, extension);
            let found = sha256_of(&directory.join(&name));
            if found != *expected {
                tampering.push(format!(
                    "{name} {}",
                    if found.is_some() {
                        "is not the file that was recorded"
                    } else {
                        "is missing"
                    }
                ));
            }
            found
        });
    let (name, mut failures) = (round_name(number, "tare"), Vec::from_iter(entry.stopped.clone()));
    let path = directory.join(&name);
    let recording = match sha256.as_ref().map(|_| frametare_store::read(&path)) {
        Some(Ok(recording)) => recording,
        unread => {
            failures.push(
                unread
                    .and_then(Result::err)
                    .map_or("it has no recording".into(), |error| format!("{name}: {error}")),
            );
            return Round { sha256, failures, check: None };
        }
    };
    let misplaced =
        judge::misplacement(&recording, judge::tags(&frozen.attempt, number, previous_sha256));
    tampering.extend(misplaced.map(|why| format!("{name} is not round {number}: {why}")));
    let (check, judged) = frozen.judge(&recording, earlier.as_ref());
    if path.metadata().is_ok_and(|file| file.len() > frozen.plan.budget.file_bytes)
        && failures.is_empty()
    {
        failures.push("its file is over its budget".into());
    }
    // A round that was stopped fails its rules for that alone, and they are in its table.
    if failures.is_empty() {
        failures = judged;
    }
    *earlier = Some(Earlier::of(&recording));
    Round { sha256, failures, check }
}

impl Verdict {
    fn new(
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

    fn warnings(&self) -> Vec<String> {
        let checks = (1..)
            .zip(&self.rounds)
            .filter_map(|(number, round): (u32, _)| Some((number, round.check.as_ref()?)));
        checks
            .flat_map(|(number, check)| {
                check.warnings.iter().map(move |it| format!("warning: round {number}: {it}"))
            })
            .collect()
    }

    /// For a page: the verdict, and then each round's rules.
    pub fn sections(&self) -> Vec<Section> {
        let tables = self.table().into_iter().collect();
        let top = Section {
            title: self.headline(),
            warnings: [self.reasons(), self.warnings()].concat(),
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
        [self.warnings(), self.reasons()]
            .concat()
            .iter()
            .try_for_each(|reason| writeln!(out, "{}", printable(reason)))?;
        self.seal_sha256.iter().try_for_each(|seal| writeln!(out, "Seal: {seal}"))?;
        writeln!(out, "{}", self.headline())
    }
}
