//! Lays a table out for a terminal. Names align left and may wrap. Figures align right.

use std::fmt;

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Width, presets};
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::Table;
use crate::format::{TERMINAL_COLUMNS, is_place_in_code, printable, wrapped};

/// The space between two columns.
const GAP: usize = 2;
/// A name is not wrapped to less than this.
const MIN_NAME_WIDTH: usize = 28;
/// A longer word may always be cut.
const MAX_WORD_WIDTH: usize = 58;
/// This much is left beside a first column of [`MIN_NAME_WIDTH`].
const MAX_PLACE_WIDTH: usize = TERMINAL_COLUMNS - GAP - MIN_NAME_WIDTH;
/// One very long name must not push every row out of the window.
const MAX_NAME_WIDTH: usize = 90;
/// comfy-table counts widths in 16 bits, and a damaged file can hold a longer name.
const MAX_CELL_CHARS: usize = 2000;

/// The table at its natural width.
impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut indent = "";
        if !self.rows.is_empty() {
            let columns = Vec::from_iter(0..self.heads.len());
            let mut grid = self.grid(&columns);
            for name in grid.column_iter_mut().take(self.names) {
                let most = fixed_width(MAX_NAME_WIDTH, name.padding_width());
                name.set_constraint(ColumnConstraint::UpperBoundary(most));
            }
            writeln!(out, "{}", grid.trim_fmt())?;
            indent = "  ";
        }
        self.footnotes.iter().try_for_each(|note| writeln!(out, "{indent}{}", printable(note)))
    }
}

impl Table {
    /// The table in 80 columns. Columns that do not fit go on below, beside the first column again.
    pub fn fitted(&self) -> String {
        let (mut text, mut indent) = (String::new(), "");
        if !self.rows.is_empty() {
            let mut min_widths = self.min_widths(is_path);
            if split_columns(&min_widths).len() > 1 {
                // It takes several parts anyway, so no word need be cut.
                min_widths = self.min_widths(|_| true);
            }
            let parts = split_columns(&min_widths).into_iter();
            text =
                Vec::from_iter(parts.map(|part| self.fitted_part(&part, &min_widths))).join("\n");
            indent = "  ";
        }
        for note in &self.footnotes {
            let (note, label) =
                note.strip_prefix("- ").map_or((&**note, indent), |item| (item, "- "));
            text += &(wrapped(note, label) + "\n");
        }
        text
    }

    fn fitted_part(&self, columns: &[usize], min_widths: &[usize]) -> String {
        let mut grid = self.grid(columns);
        grid.set_content_arrangement(ContentArrangement::Dynamic)
            .set_width(TERMINAL_COLUMNS as u16);
        for (column, &index) in grid.column_iter_mut().zip(columns) {
            let width = fixed_width(min_widths[index], column.padding_width());
            column.set_constraint(if index < self.names {
                ColumnConstraint::LowerBoundary(width)
            } else {
                ColumnConstraint::Absolute(width)
            });
        }
        grid.trim_fmt() + "\n"
    }

    /// A column of figures needs its full width, and a column of names that of the words to keep whole.
    fn min_widths(&self, keep_whole: fn(&str) -> bool) -> Vec<usize> {
        let min_width = |column: usize| {
            let mut cells = Vec::from_iter(self.rows.iter().map(|row| cell(row, column)));
            cells.push(self.heads[column].into());
            let full = cells.iter().map(|cell| cell.width()).max().unwrap_or(0).max(1);
            if column >= self.names {
                return full;
            }
            let words =
                cells.iter().flat_map(|cell| cell.split(' ')).filter(|word| keep_whole(word));
            let longest_word = words.map(UnicodeWidthStr::width).max().unwrap_or(0);
            full.min(longest_word.clamp(MIN_NAME_WIDTH, MAX_WORD_WIDTH))
        };
        let first = min_width(0).min(MAX_WORD_WIDTH);
        let others = (1..self.heads.len())
            .map(|column| min_width(column).min(TERMINAL_COLUMNS - GAP - first));
        [first].into_iter().chain(others).collect()
    }

    fn grid(&self, columns: &[usize]) -> comfy_table::Table {
        let mut grid = comfy_table::Table::new();
        grid.load_style(presets::NOTHING);
        grid.set_header(columns.iter().map(|&index| self.heads[index]));
        grid.add_rows(self.rows.iter().map(|row| columns.iter().map(|&index| cell(row, index))));
        for (column, &index) in grid.column_iter_mut().zip(columns) {
            column.set_padding((if index == 0 { 0 } else { GAP as u16 }, 0));
            if index >= self.names {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        grid
    }
}

/// Such as `src/viewer.rs:81`, which is of use only in one piece.
fn is_path(word: &str) -> bool {
    word.contains(':')
}

fn cell(row: &[String], column: usize) -> String {
    let (text, room) = (&row[column], if column == 0 { MAX_WORD_WIDTH } else { MAX_PLACE_WIDTH });
    match text.char_indices().nth(MAX_CELL_CHARS) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(&text.split(' ').map(|word| shortened_if_place(word, room)).join(" ")),
    }
}

/// A path that its column could not hold loses its first folders, and keeps its line.
fn shortened_if_place(word: &str, room: usize) -> String {
    let mut tails = word.match_indices('/').map(|(start, _)| &word[start..]);
    let is_too_long = word.width() > room && is_place_in_code(word);
    let tail = is_too_long
        .then(|| tails.clone().find(|tail| tail.width() + 2 <= room).or(tails.next_back()));
    match tail.flatten() {
        Some(tail) => format!("{}…{tail}", if word.starts_with('(') { "(" } else { "" }),
        None => word.into(),
    }
}

fn fixed_width(content: usize, padding: u16) -> Width {
    Width::Fixed(content as u16 + padding)
}

/// The columns of each part. Every part starts with the first column.
fn split_columns(widths: &[usize]) -> Vec<Vec<usize>> {
    let (mut parts, mut part, mut used) = (Vec::new(), vec![0], widths[0]);
    for (column, width) in widths.iter().enumerate().skip(1) {
        if used + GAP + width > TERMINAL_COLUMNS {
            parts.push(std::mem::replace(&mut part, vec![0]));
            used = widths[0];
        }
        part.push(column);
        used += GAP + width;
    }
    parts.push(part);
    parts
}
