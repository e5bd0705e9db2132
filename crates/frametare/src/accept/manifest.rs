//! `manifest.json`: each round's hash, and the verdict, under a seal.

use std::{fs, path::Path};

use frametare_core::Origin;
use frametare_gate::{Document, UsageError};
use serde::{Deserialize, Serialize};

use super::files::cannot_write;
use crate::hash::sha256;

pub(super) const PAGE: &str = "index.html";
pub(super) const MANIFEST: &str = "manifest.json";

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Manifest {
    pub format: u32,
    /// The hash of `frozen.json`.
    pub attempt: String,
    /// `failed`, or a pass with its evidence.
    pub verdict: String,
    pub evidence: Option<Origin>,
    /// Only a pass on a real device is one.
    pub device_pass: bool,
    /// Why it ended between rounds. Until it has ended, this says that it was interrupted.
    pub stopped: Option<String>,
    pub rounds: Vec<RoundEntry>,
    /// That of `index.html`, once the attempt has ended.
    pub page_sha256: Option<String>,
    /// The hash of all the above.
    pub seal_sha256: String,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RoundEntry {
    /// That of its recording, if there is one.
    pub sha256: Option<String>,
    pub log_sha256: Option<String>,
    /// What went wrong while it ran. The recording cannot show all of these.
    pub stopped: Option<String>,
}

impl Manifest {
    fn seal(&self) -> String {
        let content = serde_json::to_vec(&Self { seal_sha256: String::new(), ..self.clone() });
        sha256(&content.unwrap_or_default()[..]).unwrap_or_default()
    }

    /// Whole or not at all.
    pub fn write(&mut self, directory: &Path) -> Result<(), UsageError> {
        self.seal_sha256 = self.seal();
        let draft = directory.join("manifest.draft");
        let json = serde_json::to_string_pretty(self).unwrap_or_default();
        fs::write(&draft, json + "\n")
            .and_then(|()| fs::rename(&draft, directory.join(MANIFEST)))
            .map_err(cannot_write(directory))
    }

    pub fn read(directory: &Path) -> Result<Self, String> {
        let path = Some(directory.join(MANIFEST))
            .filter(|path| path.is_file())
            .ok_or(format!("{MANIFEST} is missing"))?;
        let text = Document::read(&path).map_err(|error| error.to_string())?.text;
        let manifest: Self = serde_json::from_str(&text)
            .map_err(|error| format!("{MANIFEST} is damaged ({error})"))?;
        if manifest.seal() == manifest.seal_sha256 {
            Ok(manifest)
        } else {
            Err(format!("{MANIFEST} has changed since it was sealed"))
        }
    }
}
