//! An attempt that is under way.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    Plan, Verdict, cannot_write,
    frozen::Frozen,
    judge,
    manifest::{Entry, Manifest, PAGE},
    sha256_of,
    verdict::{self, FAILED, round_name},
};
use crate::UsageError;

/// How much of a round there must be for [`Attempt::check_early`] to judge it.
pub const EARLY_CHECK_AFTER: Duration = Duration::from_secs(4);
/// Why an attempt that did not get to its end has failed.
pub const INTERRUPTED: &str = "the attempt was interrupted";

/// An attempt in its directory. However it ends, its manifest says `failed` until every round has passed.
pub struct Attempt {
    directory: PathBuf,
    frozen: Frozen,
    manifest: Manifest,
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
        Ok(Self {
            directory: std::path::absolute(directory).map_err(cannot_write(directory))?,
            frozen,
            manifest,
        })
    }

    /// As it was frozen.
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

    /// Holds the running round's policy and rate to the rules. `None` while there is too little of it.
    pub fn check_early(&self) -> Option<Result<(), String>> {
        let recording = frametare_store::read(&self.paths()[0])
            .ok()
            .filter(|it| it.duration >= EARLY_CHECK_AFTER)?;
        let failures = self.frozen.early_failures(&recording).join("; and ");
        Some(if failures.is_empty() {
            Ok(())
        } else {
            Err(format!(
                "stopped after {:.0} s, because {failures}",
                recording.duration.as_secs_f64()
            ))
        })
    }

    /// Enters the round, with what went wrong while it ran. It says whether the attempt may go on.
    pub fn end_round(&mut self, stopped: Option<String>) -> Result<bool, UsageError> {
        let [sha256, log_sha256] = self.paths().map(|path| sha256_of(&path));
        self.manifest.rounds.push(Entry { sha256, log_sha256, stopped });
        let so_far = self.write_manifest()?;
        Ok(so_far.tampering.is_empty()
            && so_far.rounds.iter().all(|round| round.failures.is_empty()))
    }

    /// Ends it, with the reason if that is between rounds, and writes its page.
    pub fn end(mut self, stopped: Option<String>) -> Result<Verdict, UsageError> {
        self.manifest.stopped = stopped;
        let mut verdict = self.write_manifest()?;
        let recordings = (1..self.round()).filter_map(|number| {
            let name = round_name(number, "tare");
            Some((name.clone(), frametare_store::read(&self.directory.join(name)).ok()?))
        });
        let page =
            frametare_report::report_with(&verdict.sections(), &recordings.collect::<Vec<_>>());
        fs::write(self.directory.join(PAGE), page).map_err(cannot_write(&self.directory))?;
        self.manifest.page_sha256 = sha256_of(&self.directory.join(PAGE));
        self.manifest.write(&self.directory)?;
        verdict.seal_sha256 = Some(self.manifest.seal_sha256);
        Ok(verdict)
    }

    /// From the files and not from memory, so that a change to them during the attempt fails it.
    fn write_manifest(&mut self) -> Result<Verdict, UsageError> {
        let verdict = verdict::derive(&self.directory, &self.manifest);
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
