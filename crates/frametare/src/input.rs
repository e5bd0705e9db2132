//! Opens what the user names: a recording, or another tool's log.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use frametare_core::{Outline, RowReader, ScanError, Visitor, Wanted};
use frametare_import::LogFile;
use frametare_store::RecordingFile;

/// An open file, whose errors name it.
pub struct Input {
    path: PathBuf,
    reader: Box<dyn RowReader>,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, |_| Ok(()))
    }

    /// For a reader that may be slow, and must not hold up a recorder that is still writing the file.
    pub fn open_for_long(path: &Path) -> Result<Self> {
        Self::open_with(path, |file| Ok(file.release_if_unfinished()?))
    }

    fn open_with(
        path: &Path,
        prepare: impl FnOnce(&mut RecordingFile) -> Result<()>,
    ) -> Result<Self> {
        if !frametare_store::is_database(path) {
            return Self::open_log(path, None);
        }
        let mut file = RecordingFile::open(path).with_context(|| cannot_read(path))?;
        prepare(&mut file).with_context(|| cannot_read(path))?;
        Ok(Self { path: path.into(), reader: Box::new(file) })
    }

    pub fn open_log(path: &Path, process: Option<&str>) -> Result<Self> {
        let log = LogFile::open(path, process).with_context(|| cannot_read(path))?;
        Ok(Self { path: path.into(), reader: Box::new(log) })
    }

    pub fn rows(&mut self) -> &mut dyn RowReader {
        self
    }
}

impl RowReader for Input {
    fn outline(&self) -> &Outline {
        self.reader.outline()
    }

    fn scan(&mut self, wanted: Wanted, visit: &mut Visitor) -> Result<(), ScanError> {
        self.reader.scan(wanted, visit).map_err(|error| match error {
            ScanError::Unreadable(cause) => {
                ScanError::Unreadable(format!("{}: {cause}", cannot_read(&self.path)).into())
            }
            other => other,
        })
    }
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
