//! Writes a recording as it happens.
//!
//! It uses SQLite's rollback journal and not its write-ahead log, so that after each commit the
//! one file holds everything and can be sent to someone as it is. With that journal, SQLite promises
//! that a power cut leaves the file whole only if each commit waits for the disk: `synchronous = FULL`.
//! On macOS that also takes `fullfsync`.
//!
//! The log would halve the cost of a commit. But a killed recording would lose its last seconds when
//! it is renamed, and SQLite would merge the log that stays behind into the next file of that name.

mod rows;

use std::{
    fs::{self, File},
    io,
    path::Path,
    time::Duration,
};

use frametare_core::Info;
use rusqlite::{Connection, OpenFlags, Params};

use crate::{
    APPLICATION_ID, FORMAT_VERSION, StoreError, batches, file, key, late::LateWriter,
    profile::ProfileWriter, scan, stacks::StackWriter,
};

/// Each table takes a page even while it is empty, and a commit rewrites whole pages.
const PAGE_BYTES: u64 = 2048;

/// A recording that is being written. Dropped without [`Writer::seal`], it keeps what was committed.
pub struct Writer {
    connection: Connection,
    stacks: StackWriter,
    profile: ProfileWriter,
    late: LateWriter,
    size_bytes: u64,
}

impl Writer {
    /// Starts a new file. It never replaces one.
    pub fn create(path: &Path, info: &Info) -> Result<Self, StoreError> {
        file::refuse_if_journal_name_is_taken(path)?;
        File::create_new(path).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => StoreError::Exists,
            _ => error.into(),
        })?;
        Self::begin(path, info).inspect_err(|_| _ = fs::remove_file(path))
    }

    fn begin(path: &Path, info: &Info) -> Result<Self, StoreError> {
        let connection = file::connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        batches::register_function(&connection)?;
        // Rows come from a pipeline that has numbered them, so checking references would only cost time.
        connection.execute_batch(&format!(
            "PRAGMA page_size = {PAGE_BYTES}; PRAGMA foreign_keys = OFF; PRAGMA cache_size = -512;
             PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; BEGIN;
             PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}; {}",
            include_str!("schema.sql")
        ))?;
        // Someone who reads the file meanwhile must not hold the recording up.
        connection.busy_timeout(Duration::ZERO)?;
        connection.set_prepared_statement_cache_capacity(48);
        let mut writer = Self {
            connection,
            stacks: StackWriter::default(),
            profile: ProfileWriter::default(),
            late: LateWriter::default(),
            size_bytes: 0,
        };
        for (name, value) in &info.details {
            writer.set_detail(name, value)?;
        }
        writer.set_detail(key::ORIGIN, info.origin.name())?;
        writer.set_detail(key::INTERVAL, &ns(info.interval.get()).to_string())?;
        writer.commit(Duration::ZERO)?;
        // Creating and deleting the journal would be a third of each commit's cost.
        writer.set_journal_mode("PERSIST")?;
        Ok(writer)
    }

    /// Adds or changes one of the recording's details.
    pub fn set_detail(&mut self, name: &str, value: &str) -> Result<(), StoreError> {
        self.execute(
            "INSERT INTO meta VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2",
            (name, value),
        )
    }

    /// Makes the first `duration` of the recording safe. While another program is reading the
    /// file it gives `false`, and the rows wait for the next commit.
    pub fn commit(&mut self, duration: Duration) -> Result<bool, StoreError> {
        self.profile.flush(&self.connection)?;
        self.set_detail(key::DURATION, &ns(duration).to_string())?;
        match self.execute("COMMIT", ()) {
            Err(StoreError::Locked) => {
                self.size_bytes = self.size_of_pages_bytes()?;
                return Ok(false);
            }
            committed => committed?,
        }
        // SQLite parses a pragma anew each time, which costs far more than asking for the file's size.
        self.size_bytes = match self.connection.path().map(fs::metadata) {
            Some(Ok(file)) => file.len(),
            _ => self.size_of_pages_bytes()?,
        };
        self.execute("BEGIN", ()).map(|()| true)
    }

    /// With the pages that are not committed yet.
    fn size_of_pages_bytes(&self) -> Result<u64, StoreError> {
        let pages: u32 =
            self.connection.pragma_query_value(None, "page_count", |row| row.get(0))?;
        Ok(u64::from(pages) * PAGE_BYTES)
    }

    /// The file's size at the last commit.
    pub fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    /// Ends the recording cleanly, and gives the hash of its content.
    /// Fails if the disk refuses the write, or another program holds the file for over 10 s.
    pub fn seal(mut self, duration: Duration) -> Result<String, StoreError> {
        // Hashing a large file takes seconds, in which a crash should lose nothing.
        self.connection.busy_timeout(file::LOCK_TIMEOUT)?;
        self.commit(duration)?;
        let hash = scan::content_hash(&self.connection)?;
        self.set_detail(key::SEAL, &hash)?;
        self.execute("COMMIT", ())?;
        Ok(hash)
    }

    fn set_journal_mode(&self, mode: &str) -> Result<(), StoreError> {
        Ok(self.connection.pragma_update(None, "journal_mode", mode)?)
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<(), StoreError> {
        self.connection.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }
}

impl Drop for Writer {
    /// Deletes the journal that was kept between commits.
    fn drop(&mut self) {
        // With no transaction open there is nothing to undo, and that error is as good as success.
        _ = self.execute("ROLLBACK", ());
        _ = self.set_journal_mode("DELETE");
    }
}

pub(crate) fn ns(duration: Duration) -> i64 {
    duration.as_nanos().try_into().unwrap_or(i64::MAX)
}
