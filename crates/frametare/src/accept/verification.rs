//! Derives an attempt's verdict from its directory.

use std::{fs, path::Path};

use frametare_core::Origin;
use frametare_gate::{Check, Evidence, UsageError, passed_on};
use frametare_record::tool_version;
use frametare_store::RecordingFile;
use itertools::Itertools;

use super::{
    files::sha256_of,
    frozen::{FROZEN, Frozen},
    judge::{self, Circumstances},
    manifest::{MANIFEST, Manifest, PAGE, RoundEntry},
    verdict::{FAILED, Round, Verdict, round_name},
};

/// What one round's recording shows. It stands for as long as that file and those before it are unchanged.
pub(super) struct Judgement {
    sha256: Option<String>,
    /// Or why the recording cannot be read.
    result: Result<RoundResult, String>,
}

struct RoundResult {
    misplacement: Option<String>,
    check: Option<Check>,
    failures: Vec<String>,
    circumstances: Circumstances,
}

/// Derives the verdict again from the raw data, by today's rules, and checks every file's hash.
///
/// It fails only if the directory is no attempt. Anything else that is wrong with it is in the verdict.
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
    let has_todays_rules =
        Frozen::open(directory).is_ok_and(|frozen| frozen.tool_version == tool_version());
    let is_explained = manifest.verdict == derived.verdict || !has_todays_rules;
    if tampering.is_empty() && !(is_explained && fits_evidence(&manifest, derived.evidence)) {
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
    let mut verdict = Verdict {
        sealed_verdict: Some(manifest.verdict),
        seal_sha256: Some(manifest.seal_sha256),
        ..Verdict::new(derived.planned_rounds, derived.rounds, derived.failures, tampering)
    };
    if let Some(sealed) = verdict.other_sealed_verdict() {
        verdict.warnings =
            vec![format!("it was sealed as \"{sealed}\", and today's rules give another verdict")];
    }
    Ok(verdict)
}

/// Other rules may pass or fail the same rounds, but they cannot change what those were recorded on.
fn fits_evidence(manifest: &Manifest, evidence: Option<Origin>) -> bool {
    let sealed_pass = manifest.evidence.filter(|_| manifest.verdict != FAILED);
    manifest.verdict == sealed_pass.map_or(FAILED, passed_on)
        && manifest.device_pass == (sealed_pass == Some(Origin::Device))
        && manifest.evidence.zip(evidence).is_none_or(|(sealed, found)| sealed == found)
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
    for (index, entry) in manifest.rounds.iter().enumerate() {
        let number = index + 1;
        let name = round_name(number, "tare");
        let sha256 = check_hash(directory, &name, &entry.sha256, &mut tampering);
        check_hash(directory, &round_name(number, "log"), &entry.log_sha256, &mut tampering);
        if judgements.get(index).is_none_or(|known| known.sha256 != sha256) {
            judgements.truncate(index);
            let result = match sha256 {
                Some(_) => judge_round(&directory.join(&name), &frozen, judgements)
                    .map_err(|error| format!("{name}: {error}")),
                None => Err("it has no recording".into()),
            };
            judgements.push(Judgement { sha256, result });
        }
        let judgement = &judgements[index];
        if let Ok(result) = &judgement.result {
            let misplaced = result.misplacement.iter();
            tampering.extend(misplaced.map(|why| format!("{name} is not round {number}: {why}")));
        }
        let size_bytes = directory.join(&name).metadata().map_or(0, |file| file.len());
        rounds.push(judgement.round(entry, size_bytes > frozen.plan.budget.file_bytes));
    }

    // A killed attempt leaves the round that it was in.
    let last = rounds.len() + usize::from(manifest.stopped.is_some());
    for name in extra_rounds(directory, last) {
        tampering.push(format!("{name} is no round of this attempt"));
    }
    let of_rounds = (1..).zip(&rounds).flat_map(|(number, round)| {
        round.failures.iter().map(move |failure| format!("round {number}: {failure}"))
    });
    let mut failures: Vec<_> = of_rounds.chain(manifest.stopped.clone()).collect();
    let planned = frozen.plan.rounds;
    if failures.is_empty() && rounds.len() != planned as usize {
        failures.push(format!("it has {} rounds, and the plan {planned}", rounds.len()));
    }
    Verdict::new(planned, rounds, failures, tampering)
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

fn extra_rounds(directory: &Path, last: usize) -> impl Iterator<Item = String> {
    let is_round = |name: &str| name.starts_with("round") && name.ends_with(".tare");
    let is_listed = |name: &str| (1..=last).any(|number| name == round_name(number, "tare"));
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
    names.filter(|name| is_round(name) && !is_listed(name)).sorted()
}

fn judge_round(
    path: &Path,
    frozen: &Frozen,
    earlier: &[Judgement],
) -> Result<RoundResult, frametare_core::ScanError> {
    let mut file = RecordingFile::open(path)?;
    let mut recording = Evidence::read(&mut file, &frozen.all_gates())?;
    let previous_sha256 = earlier.last().and_then(|judgement| judgement.sha256.as_deref());
    let tags = judge::tags(&frozen.attempt, earlier.len() + 1, previous_sha256);
    let readable = earlier.iter().rev().find_map(|judgement| judgement.result.as_ref().ok());
    let before = readable.map(|result| &result.circumstances);
    let (check, failures) = frozen.judge(&mut recording, before);
    Ok(RoundResult {
        misplacement: judge::misplacement(&recording.outline().info, tags),
        check,
        failures,
        circumstances: Circumstances::new(&recording),
    })
}

impl Judgement {
    fn round(&self, entry: &RoundEntry, is_over_budget: bool) -> Round {
        let mut failures = Vec::from_iter(entry.stopped.clone());
        match &self.result {
            Err(unreadable) => failures.push(unreadable.clone()),
            // A round that was stopped fails its rules for that alone, and they are in its table.
            Ok(_) if !failures.is_empty() => {}
            Ok(_) if is_over_budget => failures.push("its file is over its budget".into()),
            Ok(result) => failures.clone_from(&result.failures),
        }
        let check = self.result.as_ref().ok().and_then(|result| result.check.clone());
        Round { sha256: self.sha256.clone(), failures, check }
    }
}
