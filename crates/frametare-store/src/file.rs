//! Opens a file for reading without ever changing it.

use std::{
    fs::{self, File},
    io::Read,
    path::{self, Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, OpenFlags, OptionalExtension, config::DbConfig, ffi, limits::Limit};
use tempfile::TempDir;

use crate::{APPLICATION_ID, FORMAT_VERSION, StoreError};

/// The longest text in a recording is its command line.
const MAX_TEXT_BYTES: i32 = 16 << 20;

/// How long to wait for another program to let go of the file.
pub(crate) const LOCK_PATIENCE: Duration = Duration::from_secs(10);

/// Whether the file is a SQLite database, as every recording is. It may still be someone else's.
pub fn is_database(path: &Path) -> bool {
    header(path).is_ok()
}

/// SQLite's header, read without SQLite, which would leave side files next to a foreign database.
fn header(path: &Path) -> Result<[u8; 100], StoreError> {
    let mut header = [0; 100];
    let is_database = fs::metadata(path)?.is_file()
        && File::open(path)?.read_exact(&mut header).is_ok()
        && header.starts_with(b"SQLite format 3\0");
    if is_database { Ok(header) } else { Err(StoreError::NotARecording) }
}

fn journal_of(path: &Path) -> PathBuf {
    let mut journal = path.as_os_str().to_owned();
    journal.push("-journal");
    journal.into()
}

/// A path that SQLite cannot take for a URI or for `:memory:`.
pub(crate) fn connect(path: &Path, access: OpenFlags) -> Result<Connection, StoreError> {
    Ok(Connection::open_with_flags(
        path::absolute(path)?,
        access | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?)
}

/// A connection inside a read transaction, and the folder of the repaired copy if it is to one.
pub(crate) fn open(path: &Path) -> Result<(Connection, Option<TempDir>), StoreError> {
    let header = header(path)?;
    let number_at =
        |offset: usize| u32::from_be_bytes([0, 1, 2, 3].map(|byte| header[offset + byte]));
    match (number_at(68), number_at(60)) {
        (APPLICATION_ID, 1..=FORMAT_VERSION) => {}
        (APPLICATION_ID, newer @ 1..) => return Err(StoreError::Newer(newer)),
        _ => return Err(StoreError::NotARecording),
    }

    let (connection, copy) = open_or_repair(path)?;
    refuse_computed_cells(&connection)?;
    Ok((connection, copy))
}

/// A cell that is computed, or a default, takes no room in the file. So a small one could hold gigabytes.
fn refuse_computed_cells(connection: &Connection) -> Result<(), StoreError> {
    let computed = "SELECT name FROM sqlite_schema AS it WHERE type = 'table' AND (sql NOT LIKE 'CREATE TABLE%' \
                    OR EXISTS (SELECT 1 FROM pragma_table_xinfo(it.name) WHERE hidden OR dflt_value NOT NULL))";
    match connection.query_row(computed, [], |row| row.get::<_, String>(0)).optional()? {
        Some(table) => {
            Err(StoreError::Damaged(format!("{table} has cells that it does not store")))
        }
        None => Ok(()),
    }
}

fn open_or_repair(path: &Path) -> Result<(Connection, Option<TempDir>), StoreError> {
    let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    match begin_reading(&connection) {
        // The recorder died in the middle of a commit. Undoing that writes, so it is done to a copy.
        Err(error)
            if error.sqlite_error().is_some_and(|error| {
                error.extended_code.get() == ffi::SQLITE_READONLY_ROLLBACK
            }) =>
        {
            let folder = TempDir::new()?;
            let copy = folder.path().join("copy.tare");
            let path = fs::canonicalize(path)?;
            for (from, to) in [(journal_of(&path), journal_of(&copy)), (path, copy.clone())] {
                // Not `fs::copy`, which would carry over a read-only mode.
                std::io::copy(&mut File::open(from)?, &mut File::create(to)?)?;
            }
            let connection = connect(&copy, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            begin_reading(&connection)?;
            Ok((connection, Some(folder)))
        }
        begun => Ok(begun.map(|()| (connection, None))?),
    }
}

fn begin_reading(connection: &Connection) -> rusqlite::Result<()> {
    // A file from elsewhere gets to run nothing: a view could loop for ever.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_TEXT_BYTES)?;
    connection.busy_timeout(LOCK_PATIENCE)?;
    // One transaction for all tables, so that a file that is still being recorded reads whole.
    connection.execute_batch("BEGIN")?;
    // Reading the schema as text refuses names that are not, on which rusqlite would panic.
    let mut schema = connection.prepare("SELECT sql FROM sqlite_schema")?;
    schema.query_map([], |row| row.get::<_, Option<String>>(0))?.try_for_each(|sql| sql.map(drop))
}
