//! A log of rows and columns, whatever has been done to its delimiters, case and margins.

mod alignment;
mod cells;
mod columns;
mod layout;
mod number;
mod row;
mod rows;

pub(crate) use self::{
    columns::{Columns, letters},
    layout::{Layout, MAX_COLUMNS, is_too_wide},
    row::TableRow,
    rows::TableRows,
};
use crate::logs::{error::ImportError, text::TextFile};

/// A file whose header has been found.
pub(crate) struct Table {
    pub file: TextFile,
    pub layout: Layout,
}

impl Table {
    /// Reads from the first row below the header.
    pub fn rows(&mut self) -> Result<TableRows<'_>, ImportError> {
        TableRows::new(&self.layout, self.file.lines()?)
    }
}
