//! Writes a recording as it happens.
//!
//! A file that is written in one go uses SQLite's rollback journal, with which each commit must wait
//! for the disk five times to be safe from a power cut. A live recording commits every second, so it
//! uses the write-ahead log, which waits only at a checkpoint. It leaves the log before it is sealed,
//! and is then one file. On macOS, waiting for the disk takes `fullfsync`.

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
    APPLICATION_ID, CHECKPOINT_INTERVAL, FORMAT_VERSION, StoreError, batches, file, key,
    late::LateWriter,
    profile::ProfileWriter,
    scan,
    side_files::{self, SideFile},
    stacks::StackWriter,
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
    /// The recording's duration at the last checkpoint. `None` unless it uses the write-ahead log.
    checkpointed: Option<Duration>,
}

impl Writer {
    /// Starts a new file. It never replaces one.
    pub fn create(path: &Path, info: &Info) -> Result<Self, StoreError> {
        side_files::refuse_if_names_are_taken(path)?;
        File::create_new(path).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => StoreError::Exists,
            _ => error.into(),
        })?;
        Self::begin(path, info).inspect_err(|_| _ = fs::remove_file(path))
    }

    /// As [`Writer::create`], for a file that will be committed often.
    pub fn create_live(path: &Path, info: &Info) -> Result<Self, StoreError> {
        let mut writer = Self::create(path, info)?;
        if writer.start_log().is_ok() {
            return Ok(writer);
        }
        // The log needs a file that can be mapped, which a virtual machine's shared folder may not allow.
        drop(writer);
        fs::remove_file(path)?;
        for kind in [SideFile::Log, SideFile::LogIndex] {
            _ = fs::remove_file(kind.beside(path));
        }
        Self::create(path, info)
    }

    fn start_log(&mut self) -> Result<(), StoreError> {
        self.execute("COMMIT", ())?;
        // Readers hold up no commit from here on, but for the moment in which they check the log's index.
        self.connection.busy_timeout(Duration::from_secs(1))?;
        if self.set_journal_mode("wal")? {
            self.connection.pragma_update(None, "synchronous", "NORMAL")?;
            self.checkpointed = Some(Duration::ZERO);
        }
        self.execute("BEGIN", ())?;
        self.commit(Duration::ZERO).map(drop)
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
            checkpointed: None,
        };
        for (name, value) in &info.details {
            writer.set_detail(name, value)?;
        }
        writer.set_detail(key::ORIGIN, info.origin.name())?;
        writer.set_detail(key::INTERVAL, &ns(info.interval.get()).to_string())?;
        writer.commit(Duration::ZERO)?;
        Ok(writer)
    }

    /// Adds or changes one of the recording's details.
    pub fn set_detail(&mut self, name: &str, value: &str) -> Result<(), StoreError> {
        self.execute(
            "INSERT INTO meta VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2",
            (name, value),
        )
    }

    /// Makes the first `duration` of the recording safe from a crash. While another program holds
    /// that up it gives `false`, and the rows wait for the next commit.
    pub fn commit(&mut self, duration: Duration) -> Result<bool, StoreError> {
        self.commit_and(duration, |writer| {
            if writer
                .checkpointed
                .is_some_and(|at| duration.saturating_sub(at) >= CHECKPOINT_INTERVAL)
            {
                writer.checkpointed = Some(duration);
                writer.checkpoint()?;
            }
            Ok(true)
        })
    }

    /// The last commit, after which the one file holds everything. While another program has a live
    /// recording open it gives `false`, and is to be called again.
    pub fn commit_into_one_file(&mut self, duration: Duration) -> Result<bool, StoreError> {
        self.commit_and(duration, |writer| {
            if writer.checkpointed.is_some() {
                writer.checkpoint()?;
                writer.connection.pragma_update(None, "synchronous", "FULL")?;
                match writer.set_journal_mode("delete") {
                    Ok(true) => writer.checkpointed = None,
                    Ok(false) | Err(StoreError::Locked) => return Ok(false),
                    failed => return failed,
                }
            }
            Ok(true)
        })
    }

    /// Runs `between` after the commit, while no transaction is open.
    fn commit_and(
        &mut self,
        duration: Duration,
        between: impl FnOnce(&mut Self) -> Result<bool, StoreError>,
    ) -> Result<bool, StoreError> {
        self.profile.flush(&self.connection)?;
        self.set_detail(key::DURATION, &ns(duration).to_string())?;
        let pages: u32 =
            self.connection.pragma_query_value(None, "page_count", |row| row.get(0))?;
        self.size_bytes = u64::from(pages) * PAGE_BYTES;
        match self.execute("COMMIT", ()) {
            Err(StoreError::Locked) => return Ok(false),
            committed => committed?,
        }
        let is_done = between(self)?;
        self.execute("BEGIN", ()).map(|()| is_done)
    }

    /// Copies into the file as much of the log as readers allow.
    fn checkpoint(&self) -> Result<(), StoreError> {
        Ok(self.connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", (), |_| Ok(()))?)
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
        if !self.commit_into_one_file(duration)? {
            return Err(StoreError::Locked);
        }
        let hash = scan::content_hash(&self.connection)?;
        self.set_detail(key::SEAL, &hash)?;
        self.execute("COMMIT", ())?;
        Ok(hash)
    }

    /// Returns whether SQLite took that mode.
    fn set_journal_mode(&self, mode: &str) -> Result<bool, StoreError> {
        let is_taken = |row: &rusqlite::Row| Ok(row.get::<_, String>(0)? == mode);
        Ok(self.connection.pragma_update_and_check(None, "journal_mode", mode, is_taken)?)
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<(), StoreError> {
        self.connection.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }
}

impl Drop for Writer {
    /// Leaves one file, if the disk and the readers allow it.
    fn drop(&mut self) {
        // With no transaction open there is nothing to undo, and that error is as good as success.
        _ = self.execute("ROLLBACK", ());
        _ = self.set_journal_mode("delete");
    }
}

pub(crate) fn ns(duration: Duration) -> i64 {
    duration.as_nanos().try_into().unwrap_or(i64::MAX)
}
