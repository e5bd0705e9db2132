//! An attempt that is under way.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use frametare_core::MemoryRows;
use frametare_gate::UsageError;
use frametare_report::{Report, RunOptions, Tone};
use frametare_store::RecordingFile;

use super::{
    files::{cannot_write, sha256_of},
    frozen::Frozen,
    judge,
    manifest::{Manifest, PAGE, RoundEntry},
    plan::Plan,
    verdict::{FAILED, Verdict, round_name},
    verification::{self, Judgement},
};

/// How much of a round there must be for [`Attempt::check_early`] to judge it.
pub const EARLY_CHECK_AFTER: Duration = Duration::from_secs(4);
/// Why an attempt that did not get to its end has failed.
pub const INTERRUPTED: &str = "the attempt was interrupted";

/// An attempt in its directory. However it ends, its manifest says `failed` until every round has passed.
pub struct Attempt {
    directory: PathBuf,
    frozen: Frozen,
    manifest: Manifest,
    /// One for each round so far.
    judgements: Vec<Judgement>,
}

impl Attempt {
    /// Freezes the plan in a directory that must be new.
    pub fn begin(plan: &Path, directory: &Path, tool_version: &str) -> Result<Self, UsageError> {
        let frozen = Frozen::create(plan, directory, tool_version)?;
        let mut manifest = Manifest {
            format: 1,
            attempt: frozen.attempt.clone(),
            verdict: FAILED.into(),
            evidence: None,
            device_pass: false,
            stopped: Some(INTERRUPTED.into()),
            rounds: Vec::new(),
            page_sha256: None,
            seal_sha256: String::new(),
        };
        manifest.write(directory)?;
        let directory = std::path::absolute(directory).map_err(cannot_write(directory))?;
        Ok(Self { directory, frozen, manifest, judgements: Vec::new() })
    }

    pub fn plan(&self) -> &Plan {
        &self.frozen.plan
    }

    /// The number of the round that is next, or running.
    pub fn round(&self) -> usize {
        self.manifest.rounds.len() + 1
    }

    /// Where that round's recording goes, and where its log does.
    pub fn paths(&self) -> [PathBuf; 2] {
        ["tare", "log"].map(|extension| self.directory.join(round_name(self.round(), extension)))
    }

    /// The tags that its recording must have.
    pub fn tags(&self) -> [(&'static str, String); 3] {
        let previous = self.manifest.rounds.last().and_then(|round| round.sha256.as_deref());
        judge::tags(&self.frozen.attempt, self.round(), previous)
    }

    /// Checks the running round's policy and rate. `None` while there is too little of the round.
    pub fn check_early(&self) -> Option<Result<(), String>> {
        let recording = MemoryRows::load(&mut RecordingFile::open(&self.paths()[0]).ok()?).ok()?;
        let duration =
            Some(recording.outline.duration).filter(|time| *time >= EARLY_CHECK_AFTER)?;
        let failures = self.frozen.early_failures(recording).join("; and ");
        Some(if failures.is_empty() {
            Ok(())
        } else {
            Err(format!("stopped after {:.0} s, because {failures}", duration.as_secs_f64()))
        })
    }

    /// Judges the round, given what went wrong while it ran. Returns whether the attempt may go on.
    pub fn end_round(&mut self, stopped: Option<String>) -> Result<bool, UsageError> {
        let [sha256, log_sha256] = self.paths().map(|path| sha256_of(&path));
        self.manifest.rounds.push(RoundEntry { sha256, log_sha256, stopped });
        let so_far = self.write_manifest()?;
        Ok(so_far.tampering.is_empty()
            && so_far.rounds.iter().all(|round| round.failures.is_empty()))
    }

    /// Ends the attempt and writes its page. `stopped` is the reason, if it was stopped between rounds.
    pub fn end(mut self, stopped: Option<String>) -> Result<Verdict, UsageError> {
        self.manifest.stopped = stopped;
        let mut verdict = self.write_manifest()?;
        let mut report = Report::default();
        for name in (1..self.round()).map(|number| round_name(number, "tare")) {
            // A round that cannot be read has failed for that, and the page says so.
            if let Ok(mut recording) = RecordingFile::open(&self.directory.join(&name)) {
                let options = RunOptions { label: Some(name.clone()), ..RunOptions::default() };
                _ = report.add(&name, &mut recording, &options);
            }
        }
        let mut sections = verdict.sections();
        let tone = if verdict.passed { Tone::Good } else { Tone::Bad };
        report.lead_with(&std::mem::take(&mut sections[0].title), tone);
        let page = report.to_html(&sections);
        fs::write(self.directory.join(PAGE), page).map_err(cannot_write(&self.directory))?;
        self.manifest.page_sha256 = sha256_of(&self.directory.join(PAGE));
        self.manifest.write(&self.directory)?;
        verdict.sealed_verdict = Some(self.manifest.verdict);
        verdict.seal_sha256 = Some(self.manifest.seal_sha256);
        Ok(verdict)
    }

    /// Hashes every file again, so that a change to them during the attempt fails it.
    fn write_manifest(&mut self) -> Result<Verdict, UsageError> {
        let verdict = verification::verdict(&self.directory, &self.manifest, &mut self.judgements);
        let manifest = &mut self.manifest;
        (manifest.verdict, manifest.evidence, manifest.device_pass) =
            (verdict.verdict.clone(), verdict.evidence, verdict.device_pass);
        // A file that is put right again afterwards must not turn this into a pass.
        if let Some((round, change)) = manifest.rounds.last_mut().zip(verdict.tampering.first()) {
            round.stopped.get_or_insert_with(|| change.clone());
        }
        manifest.write(&self.directory).map(|()| verdict)
    }
}
