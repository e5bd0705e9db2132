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

    /// Finds the column that a header lacks: it is wherever the rows are then `consistent`. With no such place, the rows are refused.
    pub fn place_extra_cell(
        &mut self,
        is_consistent: fn(&mut TableRows) -> bool,
    ) -> Result<(), ImportError> {
        if !self.layout.has_extra_cell() {
            return Ok(());
        }
        let mut places = Vec::new();
        for place in 0..=self.layout.columns.len() {
            let layout = self.layout.with_extra_column(place..=place);
            if is_consistent(&mut TableRows::new(&layout, self.file.lines()?)?) {
                places.push(place);
            }
        }
        if let Some((first, last)) = places.first().zip(places.last()) {
            let layout = self.layout.with_extra_column(*first..=*last);
            if is_consistent(&mut TableRows::new(&layout, self.file.lines()?)?) {
                self.layout = layout;
            }
        }
        Ok(())
    }
}
