//! What is fixed before round 1: the plan, the gates, the baseline and the tool's version.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    process,
    time::{Duration, SystemTime},
};

use frametare_core::{Info, Origin, PublishInterval, Recording, RowReader, State};
use frametare_source::Description;
use frametare_store::RecordingFile;
use serde::{Deserialize, Serialize};

use super::{Plan, cannot_write, sha256_of};
use crate::{
    Gate, UsageError,
    check::{CheckError, check_rows},
    document::Document,
    edition::Edition,
    evidence::Evidence,
};

pub(super) const FROZEN: &str = "frozen.json";
const PLAN: &str = "plan.toml";
const BASELINE: &str = "baseline.tare";

#[derive(Deserialize, Serialize)]
struct FrozenFile {
    /// The number of the [`Edition`] of the rules.
    format: u32,
    tool_version: String,
    /// With the process id, it makes each attempt's hash its own.
    frozen_at: String,
    pid: u32,
    /// The SHA-256 of each copy, by name.
    files: BTreeMap<String, String>,
}

pub(super) struct Frozen {
    /// The hash of `frozen.json`. Each round's recording carries it.
    pub attempt: String,
    pub tool_version: String,
    pub plan: Plan,
    pub gates: Vec<Gate>,
    pub baseline: Option<PathBuf>,
    /// The rules by which its rounds are judged.
    pub edition: Edition,
}

fn gate_name(index: usize) -> String {
    format!("gate-{}.toml", index + 1)
}

fn open_baseline(path: &Path) -> Result<RecordingFile, UsageError> {
    let fail = |problem| UsageError::new(path.display(), problem);
    let mut baseline = RecordingFile::open(path).map_err(|error| fail(error.to_string()))?;
    let evidence = Evidence::read(&mut baseline, &[]).map_err(|error| fail(error.to_string()))?;
    match evidence.survey.integrity_error {
        Some(reason) => Err(fail(format!("{reason}; record the baseline again"))),
        None => Ok(baseline),
    }
}

impl Frozen {
    /// Checks all that can be checked, and only then makes the directory and copies into it.
    pub fn create(
        plan_path: &Path,
        directory: &Path,
        tool_version: &str,
        sources: &[Description],
    ) -> Result<Self, UsageError> {
        let (document, folder) =
            (Document::read(plan_path)?, plan_path.parent().unwrap_or(Path::new("")));
        let plan = Plan::parse(&document, Some(sources))?;
        let gates = plan
            .gates
            .iter()
            .map(|gate| Gate::read(gate, folder))
            .collect::<Result<Vec<_>, _>>()?;
        let baseline_path = plan.baseline.as_ref().map(|baseline| folder.join(baseline));
        let mut baseline = baseline_path.as_deref().map(open_baseline).transpose()?;
        // A misspelt rule must not cost a round.
        let info = Info {
            origin: Origin::Desktop,
            interval: PublishInterval::default(),
            details: [].into(),
        };
        let parsed = gates.iter().map(Gate::parse).collect::<Result<Vec<_>, _>>()?;
        let empty = Recording::new(info, State::Sealed, Duration::ZERO);
        let rows = baseline.as_mut().map(|baseline| baseline as &mut dyn RowReader);
        check_rows(&parsed, &mut empty.rows(), rows).map_err(|error| match error {
            CheckError::Usage(error) => error,
            CheckError::Read(error) => UsageError::new("the baseline", error.to_string()),
        })?;
        drop(baseline);

        fs::create_dir_all(directory.parent().unwrap_or(directory))
            .map_err(cannot_write(directory))?;
        fs::create_dir(directory).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => UsageError::new(
                directory.display(),
                "it exists, and an attempt is never resumed or replaced; name a new directory",
            ),
            _ => cannot_write(directory)(error),
        })?;
        let mut names = Vec::new();
        let texts = gates.iter().enumerate().map(|(index, gate)| (gate_name(index), gate));
        for (name, document) in texts.chain([(PLAN.into(), &document)]) {
            fs::write(directory.join(&name), &document.text).map_err(cannot_write(directory))?;
            names.push(name);
        }
        if let Some(baseline) = baseline_path {
            fs::copy(baseline, directory.join(BASELINE)).map_err(cannot_write(directory))?;
            names.push(BASELINE.into());
        }
        let record = FrozenFile {
            format: Edition::CURRENT.number(),
            tool_version: tool_version.into(),
            frozen_at: humantime::format_rfc3339_nanos(SystemTime::now()).to_string(),
            pid: process::id(),
            files: names
                .into_iter()
                .filter_map(|name| Some((name.clone(), sha256_of(&directory.join(name))?)))
                .collect(),
        };
        let json = serde_json::to_string_pretty(&record).unwrap_or_default();
        fs::write(directory.join(FROZEN), json + "\n").map_err(cannot_write(directory))?;
        let frozen = Self::open(directory);
        Ok(Self {
            plan,
            ..frozen.map_err(|problem| UsageError::new(directory.display(), problem))?
        })
    }

    /// Reads the copies, each only if it is as it was frozen.
    pub fn open(directory: &Path) -> Result<Self, String> {
        let attempt = sha256_of(&directory.join(FROZEN)).ok_or(format!("{FROZEN} is missing"))?;
        let text = Document::read(&directory.join(FROZEN)).map_err(|error| error.to_string())?.text;
        let record: FrozenFile = serde_json::from_str(&text)
            .map_err(|error| format!("{FROZEN} is damaged ({error})"))?;
        let unchanged = |name: &str| {
            let path = directory.join(name);
            match sha256_of(&path) {
                None => Err(format!("{name} is missing")),
                Some(hash) if record.files.get(name) == Some(&hash) => Ok(path),
                Some(_) => Err(format!("{name} has changed since it was frozen")),
            }
        };
        let words = |error: UsageError| error.to_string();
        let document = |name: &str| Document::read(&unchanged(name)?).map_err(words);
        let plan = Plan::parse(&document(PLAN)?, None).map_err(words)?;
        let gates = (0..plan.gates.len())
            .map(|index| Gate::parse(&document(&gate_name(index))?).map_err(words));
        let gates = gates.collect::<Result<_, _>>()?;
        let baseline = plan.baseline.as_ref().map(|_| unchanged(BASELINE)).transpose()?;
        let edition = Edition::of_number(record.format).ok_or_else(|| {
            format!(
                "{FROZEN} has format {}, which is newer than this frametare; update frametare",
                record.format
            )
        })?;
        Ok(Self { attempt, tool_version: record.tool_version, plan, gates, baseline, edition })
    }
}
