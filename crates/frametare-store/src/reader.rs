//! Reads a recording, sealed or not.

use std::path::Path;

use frametare_core::{Note, NoteKind, Outline, RowReader, ScanError, State, Visitor, Wanted};

use crate::{
    Seal, StoreError,
    file::{Database, Journal},
    key, outline, read_ahead,
    scan::{self, Deliver, Scan},
    seal::ContentHasher,
};

/// An open recording, as it stood at one moment. Reading never changes the file.
///
/// Its first scan also checks the seal. If that no longer holds, the outline then says
/// [`State::Unsealed`], with a warning.
pub struct RecordingFile {
    database: Database,
    outline: Outline,
    stored_hash: Option<String>,
    /// `None` until it has been checked.
    seal: Option<Seal>,
}

impl RecordingFile {
    /// Opens a file, and reads its outline.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let database = Database::open(path)?;
        let outline = outline::read(&database).map_err(|error| database.blame_journal(error))?;
        let stored_hash = outline::read_meta(&database.connection)?.remove(key::SEAL);
        let seal = stored_hash.is_none().then_some(Seal::Absent);
        let mut file = Self { database, outline, stored_hash, seal };
        if let Journal::Ignored(journal) = &file.database.journal {
            let name = journal.file_name().unwrap_or_default().display();
            file.warn(format!("{name} is left from another recording and was ignored; delete it"));
        }
        Ok(file)
    }

    /// Whether the content matches the seal. Before the first scan, this reads the whole file.
    pub fn seal(&mut self) -> Result<Seal, StoreError> {
        match &self.seal {
            Some(seal) => Ok(seal.clone()),
            None => scan::seal(&self.database.connection).inspect(|seal| self.set_seal(seal)),
        }
    }

    /// Goes on with a temporary copy if a recorder may still be writing the file.
    ///
    /// A recorder cannot commit while its file is being read, so call this before a slow scan.
    pub fn release_if_unfinished(&mut self) -> Result<(), StoreError> {
        if self.stored_hash.is_none() { self.database.switch_to_copy() } else { Ok(()) }
    }

    fn set_seal(&mut self, seal: &Seal) {
        if *seal == Seal::Broken {
            self.outline.state = State::Unsealed;
            self.warn("its content has changed since it was sealed".into());
        }
        self.seal = Some(seal.clone());
    }

    fn warn(&mut self, text: String) {
        let at = self.outline.duration;
        self.outline.notes.push(Note { at, text, kind: NoteKind::Other, pid: None });
    }
}

impl RowReader for RecordingFile {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn scan(&mut self, wanted: Wanted, visit: &mut Visitor) -> Result<(), ScanError> {
        if wanted.contains(Wanted::GROUPED) {
            self.seal()?;
        }
        let mut hasher =
            self.seal.is_none().then(ContentHasher::start).transpose().map_err(StoreError::from)?;
        // A connection can be lent to another thread only as a whole.
        let (database, outline, lent_hasher) = (&mut self.database, &self.outline, hasher.as_mut());
        let scan = move |deliver: &mut Deliver| {
            Scan { database, outline, wanted }.run(lent_hasher, deliver)
        };
        read_ahead::run(scan, outline, visit).map_err(|error| match error {
            ScanError::Unreadable(ref cause) if cause.is::<StoreError>() => {
                self.database.blame_journal(error.into()).into()
            }
            other => other,
        })?;
        if let Some((hasher, stored_hash)) = hasher.zip(self.stored_hash.clone()) {
            self.set_seal(&Seal::from_hashes(stored_hash, &hasher.finish()));
        }
        Ok(())
    }
}
