//! What is fixed before round 1: the plan, the gates, the baseline and the tool's version.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    process,
    time::{Duration, SystemTime},
};

use frametare_core::{Info, MemoryRows, Origin, RowReader, State};
use frametare_gate::{CheckError, Document, Evidence, Gate, UsageError, check_rows};
use frametare_store::RecordingFile;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{
    files::{cannot_write, sha256_of},
    plan::Plan,
};
use crate::sources::descriptions;

/// The newest layout of the directory that this build knows.
const FORMAT: u32 = 2;
pub(super) const FROZEN: &str = "frozen.json";
const PLAN: &str = "plan.toml";
const BASELINE: &str = "baseline.tare";

#[derive(Deserialize, Serialize)]
struct FrozenFile {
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
}

fn gate_name(index: usize) -> String {
    format!("gate-{}.toml", index + 1)
}

/// Its rules are first checked with no recording, and may name any source's metrics.
fn parse_gate(document: &Document) -> Result<Gate, UsageError> {
    let metrics = descriptions().into_iter().flat_map(|source| source.metrics);
    Ok(Gate::parse(document)?.with_metrics(metrics.map(|metric| metric.name.into())))
}

fn open_baseline(path: &Path) -> Result<RecordingFile, UsageError> {
    let fail = |problem| UsageError::new(path.display(), problem);
    let mut baseline = RecordingFile::open(path).map_err(|error| fail(error.to_string()))?;
    let evidence = Evidence::read(&mut baseline, &[]).map_err(|error| fail(error.to_string()))?;
    match evidence.integrity_error() {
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
    ) -> Result<Self, UsageError> {
        let (document, folder) =
            (Document::read(plan_path)?, plan_path.parent().unwrap_or(Path::new("")));
        let plan = Plan::parse(&document, Some(&descriptions()))?;
        let gates: Vec<_> = plan.gates.iter().map(|gate| Gate::read(gate, folder)).try_collect()?;
        let baseline_path = plan.baseline.as_ref().map(|baseline| folder.join(baseline));
        let mut baseline = baseline_path.as_deref().map(open_baseline).transpose()?;
        // A misspelt rule must not cost a round.
        let parsed = gates.iter().map(parse_gate).collect::<Result<Vec<_>, _>>()?;
        let mut empty = MemoryRows::new(Info::new(Origin::Desktop), State::Sealed, Duration::ZERO);
        let rows = baseline.as_mut().map(|baseline| baseline as &mut dyn RowReader);
        check_rows(&parsed, &mut empty, rows).map_err(|error| match error {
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
        let file = FrozenFile {
            format: FORMAT,
            tool_version: tool_version.into(),
            frozen_at: humantime::format_rfc3339_nanos(SystemTime::now()).to_string(),
            pid: process::id(),
            files: names
                .into_iter()
                .filter_map(|name| Some((name.clone(), sha256_of(&directory.join(name))?)))
                .collect(),
        };
        let json = serde_json::to_string_pretty(&file).unwrap_or_default();
        fs::write(directory.join(FROZEN), json + "\n").map_err(cannot_write(directory))?;
        let frozen = Self::open(directory)
            .map_err(|problem| UsageError::new(directory.display(), problem))?;
        Ok(Self { plan, ..frozen })
    }

    /// Reads the copies, each only if it is as it was frozen.
    pub fn open(directory: &Path) -> Result<Self, String> {
        let attempt = sha256_of(&directory.join(FROZEN)).ok_or(format!("{FROZEN} is missing"))?;
        let text = Document::read(&directory.join(FROZEN)).map_err(|error| error.to_string())?.text;
        let file: FrozenFile = serde_json::from_str(&text)
            .map_err(|error| format!("{FROZEN} is damaged ({error})"))?;
        if file.format > FORMAT {
            return Err(format!(
                "{FROZEN} has format {}, which is newer than this frametare; update frametare",
                file.format
            ));
        }
        let unchanged = |name: &str| {
            let path = directory.join(name);
            match sha256_of(&path) {
                None => Err(format!("{name} is missing")),
                Some(hash) if file.files.get(name) == Some(&hash) => Ok(path),
                Some(_) => Err(format!("{name} has changed since it was frozen")),
            }
        };
        let words = |error: UsageError| error.to_string();
        let document = |name: &str| Document::read(&unchanged(name)?).map_err(words);
        let plan = Plan::parse(&document(PLAN)?, None).map_err(words)?;
        let gates = (0..plan.gates.len())
            .map(|index| parse_gate(&document(&gate_name(index))?).map_err(words));
        let gates = gates.collect::<Result<_, _>>()?;
        let baseline = plan.baseline.as_ref().map(|_| unchanged(BASELINE)).transpose()?;
        Ok(Self { attempt, tool_version: file.tool_version, plan, gates, baseline })
    }
}
