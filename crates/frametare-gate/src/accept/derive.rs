//! Derives an attempt's verdict from its directory.

use std::{fs, path::Path};

use frametare_store::RecordingFile;

use super::{
    Round, Verdict,
    frozen::{FROZEN, Frozen},
    judge::{self, Circumstances},
    manifest::{Entry, MANIFEST, Manifest, PAGE},
    sha256_of,
    verdict::round_name,
};
use crate::{Check, UsageError, edition::Edition, evidence::Evidence};

/// What one round's recording shows. It stands for as long as that file and those before it are unchanged.
pub(super) struct Judgement {
    sha256: Option<String>,
    /// Or why the recording cannot be read.
    findings: Result<Findings, String>,
}

struct Findings {
    misplacement: Option<String>,
    check: Option<Check>,
    failures: Vec<String>,
    /// The failures by today's rules, where the attempt has older ones.
    todays_failures: Option<Vec<String>>,
    circumstances: Circumstances,
}

/// Derives the verdict again from the raw data, by the rules of the attempt's own format, and checks every file's hash.
///
/// # Errors
/// If the directory is no attempt. Anything else that is wrong with it is in the verdict.
pub fn verify(directory: &Path, expected_seal: Option<&str>) -> Result<Verdict, UsageError> {
    if ![FROZEN, MANIFEST].iter().any(|name| directory.join(name).exists()) {
        return Err(UsageError::new(
            directory.display(),
            "it is no attempt; give a directory that `frametare accept` made, or a recording",
        ));
    }
    let manifest = match Manifest::read(directory) {
        Ok(manifest) => manifest,
        Err(problem) => return Ok(tampered(problem)),
    };
    let derived = verdict(directory, &manifest, &mut Vec::new());
    let mut tampering = derived.tampering;
    if tampering.is_empty()
        && (&manifest.verdict, manifest.evidence, manifest.device_pass)
            != (&derived.verdict, derived.evidence, derived.device_pass)
    {
        tampering.push(format!(
            "{MANIFEST} says \"{}\", and the rounds give \"{}\"",
            manifest.verdict, derived.verdict
        ));
    }
    if sha256_of(&directory.join(PAGE)) != manifest.page_sha256 {
        tampering.push(format!("{PAGE} is not the page that was written"));
    }
    if expected_seal.is_some_and(|seal| !seal.eq_ignore_ascii_case(&manifest.seal_sha256)) {
        tampering.push(format!("{MANIFEST} does not have the seal that was given"));
    }
    Ok(Verdict {
        seal_sha256: Some(manifest.seal_sha256),
        warnings: derived.warnings,
        ..Verdict::new(derived.planned_rounds, derived.rounds, derived.failures, tampering)
    })
}

fn tampered(problem: String) -> Verdict {
    Verdict::new(0, vec![], vec![], vec![problem])
}

/// Judges only the rounds that `judgements` lacks, or whose files have changed.
pub(super) fn verdict(
    directory: &Path,
    manifest: &Manifest,
    judgements: &mut Vec<Judgement>,
) -> Verdict {
    let frozen = match Frozen::open(directory) {
        Ok(frozen) if frozen.attempt == manifest.attempt => frozen,
        Ok(_) => return tampered(format!("{FROZEN} is not the one that the attempt began with")),
        Err(problem) => return tampered(problem),
    };
    let mut rounds = Vec::new();
    let mut tampering = Vec::new();
    let mut warnings = Vec::new();
    for (index, entry) in manifest.rounds.iter().enumerate() {
        let number = index + 1;
        let name = round_name(number, "tare");
        let sha256 = check_hash(directory, &name, &entry.sha256, &mut tampering);
        check_hash(directory, &round_name(number, "log"), &entry.log_sha256, &mut tampering);
        if judgements.get(index).is_none_or(|known| known.sha256 != sha256) {
            judgements.truncate(index);
            let findings = match sha256 {
                Some(_) => judge_round(&directory.join(&name), &frozen, judgements)
                    .map_err(|error| format!("{name}: {error}")),
                None => Err("it has no recording".into()),
            };
            judgements.push(Judgement { sha256, findings });
        }
        let judgement = &judgements[index];
        if let Ok(findings) = &judgement.findings {
            let misplaced = findings.misplacement.iter();
            tampering.extend(misplaced.map(|why| format!("{name} is not round {number}: {why}")));
            warnings.extend(findings.disagreement().map(|it| format!("round {number}: {it}")));
        }
        let size_bytes = directory.join(&name).metadata().map_or(0, |file| file.len());
        rounds.push(judgement.round(entry, size_bytes > frozen.plan.budget.file_bytes));
    }

    // A killed attempt leaves the round that it was in.
    let last = rounds.len() + usize::from(manifest.stopped.is_some());
    tampering.extend(
        extra_rounds(directory, last).iter().map(|it| format!("{it} is no round of this attempt")),
    );
    let of_rounds = (1..).zip(&rounds).flat_map(|(number, round)| {
        round.failures.iter().map(move |it| format!("round {number}: {it}"))
    });
    let mut failures: Vec<_> = of_rounds.chain(manifest.stopped.clone()).collect();
    let planned = frozen.plan.rounds;
    if failures.is_empty() && rounds.len() != planned as usize {
        failures.push(format!("it has {} rounds, and the plan {planned}", rounds.len()));
    }
    Verdict { warnings, ..Verdict::new(planned, rounds, failures, tampering) }
}

/// Returns the hash that the file has now.
fn check_hash(
    directory: &Path,
    name: &str,
    expected: &Option<String>,
    tampering: &mut Vec<String>,
) -> Option<String> {
    let found = sha256_of(&directory.join(name));
    if found != *expected {
        let problem =
            if found.is_some() { "is not the file that was recorded" } else { "is missing" };
        tampering.push(format!("{name} {problem}"));
    }
    found
}

fn extra_rounds(directory: &Path, last: usize) -> Vec<String> {
    let is_listed = |name: &String| (1..=last).any(|number| *name == round_name(number, "tare"));
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut extra: Vec<String> = (entries.map(|it| it.file_name().to_string_lossy().into()))
        .filter(|it: &String| it.starts_with("round") && it.ends_with(".tare") && !is_listed(it))
        .collect();
    extra.sort();
    extra
}

fn judge_round(
    path: &Path,
    frozen: &Frozen,
    earlier: &[Judgement],
) -> Result<Findings, frametare_core::ScanError> {
    let mut file = RecordingFile::open(path)?;
    let mut recording = Evidence::read(&mut file, &frozen.all_gates())?;
    let previous_sha256 = earlier.last().and_then(|it| it.sha256.as_deref());
    let tags = judge::tags(&frozen.attempt, earlier.len() + 1, previous_sha256);
    let before =
        earlier.iter().rev().find_map(|it| Some(&it.findings.as_ref().ok()?.circumstances));
    let (check, failures) = frozen.judge(&mut recording, before, frozen.edition);
    let todays_failures = (frozen.edition != Edition::CURRENT)
        .then(|| frozen.judge(&mut recording, before, Edition::CURRENT).1);
    Ok(Findings {
        misplacement: judge::misplacement(&recording.outline().info, tags),
        check,
        failures,
        todays_failures,
        circumstances: Circumstances::of(&recording),
    })
}

impl Findings {
    fn disagreement(&self) -> Option<String> {
        match (self.failures.first(), self.todays_failures.as_ref()?.first()) {
            (None, Some(failure)) => Some(format!(
                "it passes by the rules that it was made with, and today's would fail it: {failure}"
            )),
            (Some(_), None) => Some(
                "it fails by the rules that it was made with, and today's would pass it".into(),
            ),
            _ => None,
        }
    }
}

impl Judgement {
    fn round(&self, entry: &Entry, is_over_budget: bool) -> Round {
        let mut failures = Vec::from_iter(entry.stopped.clone());
        match &self.findings {
            Err(unreadable) => failures.push(unreadable.clone()),
            // A round that was stopped fails its rules for that alone, and they are in its table.
            Ok(_) if !failures.is_empty() => {}
            Ok(_) if is_over_budget => failures.push("its file is over its budget".into()),
            Ok(findings) => failures.clone_from(&findings.failures),
        }
        let check = self.findings.as_ref().ok().and_then(|findings| findings.check.clone());
        Round { sha256: self.sha256.clone(), failures, check }
    }
}
