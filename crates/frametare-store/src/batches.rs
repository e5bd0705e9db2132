//! Reads a table of integers about a thousand rows at a time.
//!
//! Asking SQLite for each cell of a row takes as long as finding the row. An aggregate function is
//! handed the cells directly, so one packs a range of rows into the bytes that the seal hashes.

use rusqlite::{
    Connection, OptionalExtension,
    functions::{Aggregate, Context, FunctionFlags},
    types::ValueRef,
};

use crate::{
    StoreError,
    seal::{ContentHasher, INTEGER_TAG, NULL_TAG, push_word},
};

const IDS_PER_BATCH: i64 = 1024;
const MAX_CELL_BYTES: usize = 9;
const OUT_OF_ORDER: &str = "its rows are out of order";
/// Stands for a cell that is neither an integer nor NULL.
const OTHER_TAG: u8 = b'?';

pub(crate) fn register_function(connection: &Connection) -> rusqlite::Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DIRECTONLY;
    connection.create_aggregate_function("pack_cells", -1, flags, PackCells)
}

struct PackCells;

impl Aggregate<Vec<u8>, Vec<u8>> for PackCells {
    fn init(&self, row: &mut Context) -> rusqlite::Result<Vec<u8>> {
        Ok(Vec::with_capacity(IDS_PER_BATCH as usize * row.len() * MAX_CELL_BYTES))
    }

    fn step(&self, row: &mut Context, bytes: &mut Vec<u8>) -> rusqlite::Result<()> {
        // Only a damaged b-tree has more rows than ids.
        if bytes.len() >= IDS_PER_BATCH as usize * row.len() * MAX_CELL_BYTES {
            return Err(rusqlite::Error::UserFunctionError(OUT_OF_ORDER.into()));
        }
        for argument in (0..row.len()).rev() {
            match row.get_raw(argument) {
                ValueRef::Null => bytes.push(NULL_TAG),
                ValueRef::Integer(number) => push_word(bytes, INTEGER_TAG, number as u64),
                _ => bytes.push(OTHER_TAG),
            }
        }
        Ok(())
    }

    fn finalize(&self, _: &mut Context, bytes: Option<Vec<u8>>) -> rusqlite::Result<Vec<u8>> {
        Ok(bytes.unwrap_or_default())
    }
}

/// A table's rows in the order of their ids.
pub(crate) struct Batches<'c> {
    connection: &'c Connection,
    first_id_sql: String,
    pack_sql: String,
    /// The least id that has not been read. `None` after the last row.
    next_id: Option<i64>,
}

/// The cells of some rows, and an id that lies between those rows and the next.
pub(crate) struct Batch {
    pub cells: Vec<u8>,
    pub last_id: i64,
}

/// Takes the first cell off the cells of a [`Batch`].
#[inline(always)]
pub(crate) fn unpack_cell(cells: &mut &[u8]) -> ValueRef<'static> {
    match cells.split_off_first() {
        Some(&NULL_TAG) => ValueRef::Null,
        Some(&INTEGER_TAG) if let Some((number, after)) = cells.split_first_chunk() => {
            *cells = after;
            ValueRef::Integer(i64::from_be_bytes(*number))
        }
        _ => ValueRef::Blob(&[]),
    }
}

impl<'c> Batches<'c> {
    /// `None` unless the table is defined as we define it. Only then is its id known to be a key.
    pub fn open(
        connection: &'c Connection,
        table: &str,
        columns: &str,
    ) -> Result<Option<Self>, StoreError> {
        let definition = "SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = ?";
        let definition: Option<String> =
            connection.query_row(definition, [table], |row| row.get(0)).optional()?;
        let is_ours = definition.is_some_and(|sql| {
            include_str!("schema.sql")
                .split(';')
                .any(|ours| ours.split_whitespace().eq(sql.split_whitespace()))
        });
        // Asked for its last cell first, SQLite parses a row's header in one go.
        let cells = Vec::from_iter(columns.rsplit(' ')).join(", ");
        Ok(is_ours.then(|| Self {
            connection,
            first_id_sql: format!("SELECT id FROM {table} NOT INDEXED WHERE id >= ? ORDER BY id"),
            pack_sql: format!(
                "SELECT pack_cells({cells}) FROM {table} NOT INDEXED WHERE id BETWEEN ? AND ?"
            ),
            next_id: Some(i64::MIN),
        }))
    }

    /// The next rows, which also go into `hasher`.
    pub fn next(
        &mut self,
        hasher: Option<&mut ContentHasher>,
    ) -> Result<Option<Batch>, StoreError> {
        let Some(next_id) = self.next_id.take() else { return Ok(None) };
        let mut first_id = self.connection.prepare_cached(&self.first_id_sql)?;
        let Some(first_id) =
            first_id.query_row([next_id], |row| row.get::<_, i64>(0)).optional()?
        else {
            return Ok(None);
        };
        let last_id = first_id.saturating_add(IDS_PER_BATCH - 1);
        let mut pack = self.connection.prepare_cached(&self.pack_sql)?;
        let cells: Vec<u8> = pack.query_row([first_id, last_id], |row| row.get(0))?;
        // A damaged b-tree can give ids out of order, on which this would never end.
        if first_id < next_id || cells.is_empty() {
            return Err(StoreError::Damaged(OUT_OF_ORDER.into()));
        }
        self.next_id = last_id.checked_add(1);
        hasher.into_iter().for_each(|hasher| hasher.add_encoded_cells(&cells));
        Ok(Some(Batch { cells, last_id }))
    }
}
