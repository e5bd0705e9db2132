//! Reading and writing with the closed types, `Recording` and `Entry`.

use std::path::Path;

use frametare_core::{Entry, Outline, Recording, RowReader, ScanError, Visitor, Wanted};

use crate::{
    RecordingFile, Seal, StoreError, Writer,
    file::Database,
    outline,
    scan::{self, Scan},
};

/// Loads a whole recording into memory. [`RecordingFile`] reads one of any length.
///
/// A recording whose seal no longer holds comes back unsealed, with a warning.
///
/// # Errors
/// If it is no recording, is damaged, is of a newer format, or cannot be read.
pub fn read(path: &Path) -> Result<Recording, StoreError> {
    Ok(Recording::load(&mut RecordingFile::open(path)?)?)
}

/// An open recording, as it stood at one moment.
pub struct Reader(Database);

impl Reader {
    /// Opens a file. Nothing that a reader does changes it.
    ///
    /// # Errors
    /// If it is no recording, is of a newer format, or cannot be read.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        Database::open(path).map(Self)
    }

    /// Hashes the content, and compares that with the seal.
    ///
    /// # Errors
    /// If the file is damaged or cannot be read.
    pub fn seal(&self) -> Result<Seal, StoreError> {
        scan::seal(&self.0.connection)
    }

    /// Loads the whole recording into memory. It does not check the seal.
    ///
    /// # Errors
    /// If the file is damaged or cannot be read.
    pub fn recording(&self) -> Result<Recording, StoreError> {
        let mut rows = UncheckedRows { database: &self.0, outline: outline::read(&self.0)? };
        Ok(Recording::load(&mut rows)?)
    }
}

struct UncheckedRows<'a> {
    database: &'a Database,
    outline: Outline,
}

impl RowReader for UncheckedRows<'_> {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn scan(&mut self, wanted: Wanted, visit: &mut Visitor) -> Result<(), ScanError> {
        Scan { database: self.database, outline: &self.outline, wanted }.run(None, visit)
    }
}

impl Writer {
    /// [`Writer::write_row`], for an entry. Its facts are those that its name or its wording shows.
    ///
    /// # Errors
    /// If the disk refuses the write.
    pub fn write(&mut self, entry: &Entry) -> Result<(), StoreError> {
        self.write_row(&entry.clone().into())
    }
}
