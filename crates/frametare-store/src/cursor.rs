//! Steps through a query's rows. The cells of a file from elsewhere may hold anything.

use std::time::Duration;

use rusqlite::{
    Connection, Rows, Statement,
    types::{FromSql, ValueRef},
};

use crate::{StoreError, batches, key, seal::ContentHasher};

/// More than any of our tables has.
const MAX_COLUMNS: usize = 16;

/// A prepared query, or one with no rows.
pub(crate) struct Query<'c>(Option<Statement<'c>>);

impl<'c> Query<'c> {
    pub const EMPTY: Self = Self(None);

    pub fn new(connection: &'c Connection, sql: &str) -> Result<Self, StoreError> {
        Ok(Self(Some(connection.prepare(sql)?)))
    }

    /// All that the seal covers of a table, in the seal's order.
    pub fn of_whole_table(connection: &'c Connection, table: &str) -> Result<Self, StoreError> {
        let filter =
            if table == "meta" { format!("WHERE key <> '{}'", key::SEAL) } else { String::new() };
        let quoted = table.replace('"', r#""""#);
        Self::new(connection, &format!(r#"SELECT * FROM "{quoted}" {filter} ORDER BY 1"#))
    }

    pub fn column_names(&self) -> Vec<&str> {
        self.0.iter().flat_map(Statement::column_names).collect()
    }

    /// Runs the query. Every cell that is read also goes into `hasher`.
    pub fn cursor<'q, T>(
        &'q mut self,
        decode: fn(&Cells) -> Result<T, StoreError>,
        hasher: Option<&'q mut ContentHasher>,
    ) -> Result<Cursor<'q, T>, StoreError> {
        let names = self.column_names().into_iter().map(String::from).collect();
        let rows = self.0.as_mut().map(|statement| statement.query([])).transpose()?;
        Ok(Cursor { rows, names, decode, hasher, peeked: None })
    }

    pub fn collect<T>(
        mut self,
        decode: fn(&Cells) -> Result<T, StoreError>,
    ) -> Result<Vec<T>, StoreError> {
        let mut cursor = self.cursor(decode, None)?;
        std::iter::from_fn(|| cursor.next().transpose()).collect()
    }
}

pub(crate) struct Cursor<'q, T> {
    rows: Option<Rows<'q>>,
    names: Vec<String>,
    decode: fn(&Cells) -> Result<T, StoreError>,
    hasher: Option<&'q mut ContentHasher>,
    peeked: Option<T>,
}

impl<T> Cursor<'_, T> {
    #[inline]
    pub fn next(&mut self) -> Result<Option<T>, StoreError> {
        if self.peeked.is_some() {
            return Ok(self.peeked.take());
        }
        let Some(rows) = &mut self.rows else { return Ok(None) };
        let Some(row) = rows.next()? else { return Ok(None) };
        let mut cells = Cells::empty(&self.names);
        for column in 0..self.names.len() {
            let value = row.get_ref(column)?;
            if let Some(hasher) = &mut self.hasher {
                hasher.add_cell(value);
            }
            if let Some(cell) = cells.values.get_mut(column) {
                *cell = value;
            }
        }
        self.hasher.iter_mut().for_each(|hasher| hasher.end_row());
        (self.decode)(&cells).map(Some)
    }

    #[inline]
    pub fn next_if(&mut self, is_due: impl FnOnce(&T) -> bool) -> Result<Option<T>, StoreError> {
        if self.rows.is_none() {
            return Ok(None);
        }
        self.peeked = self.next()?;
        Ok(self.peeked.take_if(|item| is_due(item)))
    }
}

impl<T> Cursor<'_, (u64, T)> {
    /// The next rows, as long as they belong to the row with this id in another table.
    #[inline]
    pub fn children_of(&mut self, parent: u64) -> Result<Vec<T>, StoreError> {
        let mut children = Vec::new();
        while let Some((_, child)) = self.next_if(|(id, _)| *id == parent)? {
            children.push(child);
        }
        Ok(children)
    }

    /// The next rows, with their parents' ids, as long as those are at most `last_parent`.
    pub fn children_up_to(&mut self, last_parent: u64) -> Result<Vec<(u64, T)>, StoreError> {
        std::iter::from_fn(|| self.next_if(|(id, _)| *id <= last_parent).transpose()).collect()
    }

    /// Rows that are left over were not in the order of their parents.
    pub fn expect_end(mut self, table: &str) -> Result<(), StoreError> {
        self.next()?.map_or(Ok(()), |_| Err(unknown_id(table)))
    }
}

pub(crate) fn unknown_id(table: &str) -> StoreError {
    StoreError::Damaged(format!("a row of {table} has an unknown id"))
}

/// One row. Each method takes a column's index, and fails if the cell holds something else.
pub(crate) struct Cells<'a> {
    values: [ValueRef<'a>; MAX_COLUMNS],
    names: &'a [String],
}

impl<'a> Cells<'a> {
    #[inline]
    pub fn empty(names: &'a [String]) -> Self {
        Self { values: [ValueRef::Null; MAX_COLUMNS], names }
    }

    /// Takes one row off the cells of a batch. With its length known, the compiler keeps the row in registers.
    #[inline(always)]
    pub fn unpack<const COLUMNS: usize>(names: &'a [String], cells: &mut &[u8]) -> Self {
        let mut row = Self::empty(names);
        for value in &mut row.values[..COLUMNS] {
            *value = batches::unpack_cell(cells);
        }
        row
    }

    #[inline]
    pub fn get<T: FromSql>(&self, column: usize) -> Result<T, StoreError> {
        T::column_result(self.values[column]).map_err(|_| self.bad_value(column))
    }

    /// The number of a metric, a stream or a field.
    #[inline(always)]
    pub fn number(&self, column: usize) -> Result<usize, StoreError> {
        self.count(column)?.try_into().map_err(|_| self.bad_value(column))
    }

    #[inline(always)]
    pub fn optional_count(&self, column: usize) -> Result<Option<u64>, StoreError> {
        match self.values[column] {
            ValueRef::Null => Ok(None),
            ValueRef::Integer(count @ 0..) => Ok(Some(count as u64)),
            _ => Err(self.bad_value(column)),
        }
    }

    #[inline(always)]
    pub fn count(&self, column: usize) -> Result<u64, StoreError> {
        self.optional_count(column)?.ok_or_else(|| self.bad_value(column))
    }

    #[inline(always)]
    pub fn optional_time(&self, column: usize) -> Result<Option<Duration>, StoreError> {
        Ok(self.optional_count(column)?.map(Duration::from_nanos))
    }

    #[inline(always)]
    pub fn time(&self, column: usize) -> Result<Duration, StoreError> {
        Ok(Duration::from_nanos(self.count(column)?))
    }

    pub fn named<T>(
        &self,
        column: usize,
        from_name: impl FnOnce(&str) -> Option<T>,
    ) -> Result<T, StoreError> {
        self.values[column].as_str().ok().and_then(from_name).ok_or_else(|| self.bad_value(column))
    }

    #[inline(always)]
    fn bad_value(&self, column: usize) -> StoreError {
        bad_value(self.names, column)
    }
}

#[cold]
fn bad_value(names: &[String], column: usize) -> StoreError {
    let name = names.get(column).map_or("a column", String::as_str);
    StoreError::Damaged(format!("a value of {name} makes no sense"))
}
