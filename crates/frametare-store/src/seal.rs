//! The seal: a SHA-256 of what the tables hold, whatever pages SQLite has put it on.

use rusqlite::{Connection, types::ValueRef};
use sha2::{Digest, Sha256};

use crate::{StoreError, key};

/// What a file's seal says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Seal {
    /// The content has this hash, as it did when it was sealed.
    Intact(String),
    /// The content has changed since.
    Broken,
    /// The file was never sealed.
    Absent,
}

/// Every table in the order of names, and every row in the order of its first column.
pub(crate) fn content_hash(connection: &Connection) -> Result<String, StoreError> {
    let mut hasher = Sha256::new();
    let mut tables = connection.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY name")?;
    for table in tables.query_map([], |row| row.get::<_, String>(0))? {
        let table = table?;
        let filter =
            if table == "meta" { format!("WHERE key <> '{}'", key::SEAL) } else { String::new() };
        let mut statement = connection.prepare(&format!(
            r#"SELECT * FROM "{}" {filter} ORDER BY 1"#,
            table.replace('"', r#""""#)
        ))?;
        let columns = statement.column_count();
        add_bytes(&mut hasher, b'T', table.as_bytes());
        for column in statement.column_names() {
            add_bytes(&mut hasher, b'C', column.as_bytes());
        }
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            for column in 0..columns {
                match row.get_ref(column)? {
                    ValueRef::Null => hasher.update(b"n"),
                    ValueRef::Integer(number) => add_word(&mut hasher, b'i', number as u64),
                    ValueRef::Real(number) => add_word(&mut hasher, b'r', number.to_bits()),
                    ValueRef::Text(bytes) => add_bytes(&mut hasher, b't', bytes),
                    ValueRef::Blob(bytes) => add_bytes(&mut hasher, b'b', bytes),
                }
            }
        }
    }
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

fn add_word(hasher: &mut Sha256, tag: u8, word: u64) {
    let mut bytes = [tag; 9];
    bytes[1..].copy_from_slice(&word.to_be_bytes());
    hasher.update(bytes);
}

fn add_bytes(hasher: &mut Sha256, tag: u8, bytes: &[u8]) {
    add_word(hasher, tag, bytes.len() as u64);
    hasher.update(bytes);
}
