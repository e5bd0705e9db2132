//! Opens a file for reading without ever changing it.
//!
//! Only SQLite opens the file. Closing any other descriptor of it would release the POSIX locks that
//! this process's other connections hold, a recorder's among them.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{self, Path, PathBuf},
    time::Duration,
};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{
    Connection, ErrorCode, OpenFlags, OptionalExtension, backup::Backup, config::DbConfig, ffi,
    limits::Limit,
};
use tempfile::TempDir;

use crate::{APPLICATION_ID, FORMAT_VERSION, Seal, StoreError, batches, scan};

/// The longest text in a recording is its command line.
const MAX_TEXT_BYTES: i32 = 16 << 20;

/// How long to wait for another program to release the file.
pub(crate) const LOCK_TIMEOUT: Duration = Duration::from_secs(10);

/// A recording's database, inside a read transaction.
pub(crate) struct Database {
    pub connection: Connection,
    pub version: u32,
    pub journal: Journal,
}

/// What was done with a journal that no running recorder owns.
pub(crate) enum Journal {
    Absent,
    /// The file is sealed and whole by itself, so the journal is of some other recording.
    Ignored(PathBuf),
    /// The connection is to a copy in this folder, to which the journal has been applied.
    Applied {
        path: PathBuf,
        _folder: TempDir,
    },
}

/// Whether the file is a SQLite database, as every recording is. It may still be someone else's.
pub fn is_database(path: &Path) -> bool {
    !matches!(read_header(path), Err(StoreError::NotARecording | StoreError::Io(_)))
}

/// A path that SQLite cannot take for a URI or for `:memory:`.
pub(crate) fn connect(path: &Path, access: OpenFlags) -> Result<Connection, StoreError> {
    let flags = access | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    Ok(Connection::open_with_flags(path::absolute(path)?, flags)?)
}

/// Takes no locks, ignores any journal, and leaves no side files next to a foreign database.
fn connect_immutable(path: &Path) -> Result<Connection, StoreError> {
    let path = path::absolute(path)?;
    let encoded = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_URI
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    Connection::open_with_flags(format!("file:{encoded}?immutable=1"), flags)
        .map_err(|error| io::Error::other(error).into())
}

struct Header {
    application_id: u32,
    version: u32,
}

fn read_header(path: &Path) -> Result<Header, StoreError> {
    // SQLite takes an empty file for an empty database.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() || metadata.len() < 100 {
        return Err(StoreError::NotARecording);
    }
    let connection = connect_immutable(path)?;
    // This lets the header be read while a commit has left the file shorter than the header says.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_WRITABLE_SCHEMA, true)?;
    let number = |name| {
        let read = connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
        read.map(i32::cast_unsigned).map_err(|error| match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => StoreError::NotARecording,
            _ => error.into(),
        })
    };
    Ok(Header { application_id: number("application_id")?, version: number("user_version")? })
}

impl Database {
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let version = match read_header(path)? {
            Header { application_id: APPLICATION_ID, version: known @ 1..=FORMAT_VERSION } => known,
            Header { application_id: APPLICATION_ID, version: newer @ 1.. } => {
                return Err(StoreError::Newer(newer));
            }
            _ => return Err(StoreError::NotARecording),
        };
        let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        let needs_rollback = |error: &rusqlite::Error| {
            let code = error.sqlite_error().map(|error| error.extended_code.get());
            code == Some(ffi::SQLITE_READONLY_ROLLBACK)
        };
        let database = match begin_reading(&connection) {
            Err(error) if needs_rollback(&error) => Self::open_beside_journal(path, version)?,
            begun => {
                begun?;
                refuse_computed_cells(&connection)?;
                Self { connection, version, journal: Journal::Absent }
            }
        };
        refuse_later_tables(&database.connection, version)?;
        Ok(database)
    }

    fn open_beside_journal(path: &Path, version: u32) -> Result<Self, StoreError> {
        let path = fs::canonicalize(path)?;
        let journal = journal_of(&path);
        let connection = connect_immutable(&path)?;
        if prepare(&connection).is_ok() && matches!(scan::seal(&connection), Ok(Seal::Intact(_))) {
            return Ok(Self { connection, version, journal: Journal::Ignored(journal) });
        }
        // The recorder was killed within a commit. Undoing that writes, so it is done to a copy.
        // With a journal to undo, no connection holds a lock that these descriptors could release.
        let folder = TempDir::new()?;
        let copy = folder.path().join("copy.tare");
        for (from, to) in [(&journal, journal_of(&copy)), (&path, copy.clone())] {
            // Not `fs::copy`, which would carry over a read-only mode.
            io::copy(&mut File::open(from)?, &mut File::create(to)?)?;
        }
        let connection = connect(&copy, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        let journal = Journal::Applied { path: journal, _folder: folder };
        let database = Self { connection, version, journal };
        prepare(&database.connection).map_err(|error| database.blame_journal(error))?;
        Ok(database)
    }

    /// Damage that shows after a journal was applied is most likely the journal's doing.
    pub fn blame_journal(&self, error: StoreError) -> StoreError {
        match (&self.journal, error) {
            (Journal::Applied { path, .. }, StoreError::Damaged(_)) => {
                StoreError::ForeignJournal(path.clone())
            }
            (_, error) => error,
        }
    }

    /// Goes on with a temporary copy, and releases the file.
    pub fn switch_to_copy(&mut self) -> Result<(), StoreError> {
        // With no name, SQLite keeps it in memory while it is small, and deletes it at the end.
        let mut copy = Connection::open("")?;
        Backup::new(&self.connection, &mut copy)?.step(-1)?;
        prepare(&copy)?;
        self.connection = copy;
        Ok(())
    }
}

/// SQLite would delete any file that has the name of a new database's journal.
pub(crate) fn refuse_if_journal_name_is_taken(path: &Path) -> Result<(), StoreError> {
    const JOURNAL_MAGIC: [u8; 8] = [0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7];
    let journal = journal_of(path);
    let Ok(metadata) = fs::metadata(&journal) else { return Ok(()) };
    let mut start = Vec::new();
    // Between commits a journal starts with zeros.
    let is_journal = metadata.is_file()
        && File::open(&journal).and_then(|file| file.take(8).read_to_end(&mut start)).is_ok()
        && (start == JOURNAL_MAGIC || start.iter().all(|byte| *byte == 0));
    if is_journal { Ok(()) } else { Err(StoreError::JournalNameTaken(journal)) }
}

/// The seal does not cover the version, and a version that is too low would hide tables.
fn refuse_later_tables(connection: &Connection, version: u32) -> Result<(), StoreError> {
    for (table, first_version) in
        [("stall_watches", 2), ("metric_facts", 3), ("process_ends", 4), ("rests", 5)]
    {
        if version < first_version && connection.table_exists(None::<&str>, table)? {
            let problem =
                format!("it says format {version}, and has tables of format {first_version}");
            return Err(StoreError::Damaged(problem));
        }
    }
    Ok(())
}

fn journal_of(path: &Path) -> PathBuf {
    let mut journal = path.as_os_str().to_owned();
    journal.push("-journal");
    journal.into()
}

fn prepare(connection: &Connection) -> Result<(), StoreError> {
    begin_reading(connection)?;
    refuse_computed_cells(connection)
}

/// A cell that is computed, or a default, takes no room in the file. So a small one could hold gigabytes.
fn refuse_computed_cells(connection: &Connection) -> Result<(), StoreError> {
    let computed = "SELECT name FROM sqlite_schema AS entry WHERE type = 'table' AND (sql NOT LIKE 'CREATE TABLE%' \
                    OR EXISTS (SELECT 1 FROM pragma_table_xinfo(entry.name) WHERE hidden OR dflt_value NOT NULL))";
    match connection.query_row(computed, [], |row| row.get::<_, String>(0)).optional()? {
        Some(table) => {
            Err(StoreError::Damaged(format!("{table} has cells that it does not store")))
        }
        None => Ok(()),
    }
}

fn begin_reading(connection: &Connection) -> rusqlite::Result<()> {
    // A file from elsewhere gets to run nothing: a view could loop for ever.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_TEXT_BYTES)?;
    connection.busy_timeout(LOCK_TIMEOUT)?;
    batches::register_function(connection)?;
    // One transaction for all tables, so that a file that is still being recorded reads whole.
    connection.execute_batch("BEGIN")?;
    // Reading the schema as text refuses names that are not, on which rusqlite would panic.
    let mut schema = connection.prepare("SELECT sql FROM sqlite_schema")?;
    schema.query_map([], |row| row.get::<_, Option<String>>(0))?.try_for_each(|sql| sql.map(drop))
}
