//! Opens what the user names: a recording, or another tool's log.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use frametare_core::{Outline, RowReader, ScanError, Visitor, Wanted};
use frametare_record::logs::{LogFile, OneProgram};
use frametare_store::RecordingFile;
use itertools::Itertools;

/// An open file, whose errors name it.
pub struct Input {
    path: PathBuf,
    reader: Box<dyn RowReader>,
}

impl Input {
    /// `process` chooses one program of a log that has several.
    pub fn open(path: &Path, process: Option<&str>) -> Result<Self> {
        Self::open_with(path, process, |_| Ok(()))
    }

    /// For a reader that may be slow, and must not hold up a recorder that is still writing the file.
    pub fn open_for_long(path: &Path, process: Option<&str>) -> Result<Self> {
        Self::open_with(path, process, |file| Ok(file.release_if_unfinished()?))
    }

    fn open_with(
        path: &Path,
        process: Option<&str>,
        prepare: impl FnOnce(&mut RecordingFile) -> Result<()>,
    ) -> Result<Self> {
        if !frametare_store::is_database(path) {
            return Self::open_log(path, process);
        }
        let mut file = RecordingFile::open(path).with_context(|| cannot_read(path))?;
        prepare(&mut file).with_context(|| cannot_read(path))?;
        let reader: Box<dyn RowReader> = match process {
            Some(program) => {
                Box::new(OneProgram::new(file, program).with_context(|| cannot_read(path))?)
            }
            None => Box::new(file),
        };
        Ok(Self { path: path.into(), reader })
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
    let counts = paths.iter().map(|path| name_of(path)).counts();
    let is_unique = |path: &Path| counts[&name_of(path)] == 1;
    let name =
        |path: &PathBuf| if is_unique(path) { name_of(path) } else { path.display().to_string() };
    paths.iter().map(name).collect()
}

pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
}
