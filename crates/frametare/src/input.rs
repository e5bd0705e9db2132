//! Opens what the user names: a recording, or another tool's log.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use frametare_core::Recording;
use frametare_import::Log;

pub fn open(path: &Path) -> Result<Recording> {
    if frametare_store::is_database(path) {
        return frametare_store::read(path).with_context(|| cannot_read(path));
    }
    Ok(read_log(path, None)?.into_recording())
}

pub fn read_log(path: &Path, process: Option<&str>) -> Result<Log> {
    Log::open(path, process).with_context(|| cannot_read(path))
}

pub fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

/// Each file's name, or its path where another has the same name.
pub fn names_of(paths: &[PathBuf]) -> Vec<String> {
    let is_unique =
        |path| paths.iter().filter(|other| name_of(other) == name_of(path)).count() == 1;
    paths
        .iter()
        .map(|path| if is_unique(path) { name_of(path) } else { path.display().to_string() })
        .collect()
}

pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
}
