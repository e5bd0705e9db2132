//! Reads the rows below the header, and skips those that are no data.

use super::{
    cells::Cells,
    columns::Columns,
    layout::{DELIMITERS, Layout},
    row::TableRow,
};
use crate::logs::{error::ImportError, lines::Lines};

/// A profiler's row can have thousands of cells.
const MAX_GROWING_LINE_BYTES: usize = 1 << 20;

pub(crate) struct TableRows<'a> {
    layout: &'a Layout,
    lines: Lines<'a>,
    cells: Cells,
    shape: Shape,
    cut_line: Option<u64>,
    /// In a table that grows: the line and the width of the last row, if it began with text.
    row_with_text: Option<(u64, usize)>,
    /// How many rows had no frame time, and the line of the first.
    untimed: Option<(u64, u64)>,
    /// In a table that grows: the latest header, and the cells of the row of pairs after it.
    pub last_header: Option<Columns>,
    pub footer: Vec<String>,
}

impl<'a> TableRows<'a> {
    /// `lines` may be anywhere up to the end of the header.
    pub fn new(layout: &'a Layout, mut lines: Lines<'a>) -> Result<Self, ImportError> {
        if layout.is_growing {
            lines.max_line_bytes = MAX_GROWING_LINE_BYTES;
        }
        while lines.number() < layout.header_line && lines.next()?.is_some() {}
        let cells = Cells::new(layout.delimiter);
        Ok(Self {
            layout,
            lines,
            cells,
            shape: Shape::default(),
            cut_line: None,
            row_with_text: None,
            untimed: None,
            last_header: None,
            footer: Vec::new(),
        })
    }

    pub fn columns(&self) -> &'a Columns {
        &self.layout.columns
    }

    #[inline]
    pub fn next(&mut self) -> Result<Option<TableRow<'_>>, ImportError> {
        while self.cells.read(&mut self.lines)? {
            if self.is_no_data() {
                continue;
            }
            let cell_count = self.cells.len();
            let is_aligned = self.layout.alignment.align(&mut self.cells);
            let cells = &self.cells;
            if self.shape.is_cut(cells) && self.lines.is_at_end()? {
                self.cut_line = Some(cells.line);
                continue;
            }
            self.shape.learn(cells);
            if self.layout.is_growing {
                // Its rows never shrink, so a wider one before this had the separator in its text.
                let width = cells.used_len();
                let has_text = cells.get(0).contains(char::is_alphabetic);
                let before = std::mem::replace(
                    &mut self.row_with_text,
                    has_text.then_some((cells.line, width)),
                );
                if let Some((line, cells)) = before.filter(|(_, wider)| *wider > width && width > 1)
                {
                    return Err(ImportError::TooManyCells { line, cells, columns: width });
                }
            }
            if is_total(cells) {
                self.skip_as_untimed();
            } else if is_aligned {
                return Ok(Some(TableRow { cells: &self.cells, layout: self.layout }));
            } else {
                let columns = self.layout.columns.len();
                return Err(ImportError::TooManyCells {
                    line: cells.line,
                    cells: cell_count,
                    columns,
                });
            }
        }
        Ok(None)
    }

    /// Whether the last row is empty, is the header again, or ends a table that grows.
    #[inline]
    fn is_no_data(&mut self) -> bool {
        let (cells, columns) = (&self.cells, &self.layout.columns);
        // A table of one column does not show which delimiter its empty rows are made of.
        let is_empty = |cell: &str| cell.bytes().all(|byte| DELIMITERS.contains(&byte));
        if !self.layout.is_growing {
            // Where logs were joined, the later header may start with a byte-order mark.
            let names = cells.iter().map(|cell| cell.trim_start_matches('\u{feff}'));
            return names.eq(columns.names()) || cells.iter().all(is_empty);
        }
        let mut pairs = cells.iter().zip(columns.names()).filter(|(_, name)| !name.is_empty());
        if cells.len() > 1 && pairs.all(|(cell, name)| cell.eq_ignore_ascii_case(name)) {
            self.last_header = Some(Columns(cells.iter().map(String::from).collect()));
        } else if is_footer(cells) {
            self.footer = cells.iter().map(String::from).collect();
        } else {
            return cells.iter().all(is_empty);
        }
        true
    }

    /// Counts the last row as one with no frame time.
    pub fn skip_as_untimed(&mut self) {
        self.untimed.get_or_insert((0, self.cells.line)).0 += 1;
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let cut = self
            .cut_line
            .map(|line| format!("the last line ({line}) is cut short, and was skipped"));
        let untimed = self.untimed.map(|(count, first)| {
            format!("rows with no frame time were skipped: {count}, the first on line {first}")
        });
        self.layout.warning.clone().into_iter().chain(cut).chain(untimed)
    }
}

/// Pairs of `[key]` and value.
fn is_footer(cells: &Cells) -> bool {
    let mut keys = cells.iter().filter(|cell| cell.starts_with('[') && cell.ends_with(']'));
    let is_known = |key: &str| {
        ["[HasHeaderRowAtEnd]", "[platform]"].iter().any(|known| known.eq_ignore_ascii_case(key))
    };
    keys.next().is_some_and(|first| is_known(first) || keys.next().is_some())
}

/// A row that someone has added to sum the others up.
fn is_total(cells: &Cells) -> bool {
    let label =
        cells.iter().find(|cell| !cell.is_empty()).unwrap_or_default().trim_end_matches(':');
    let words = [
        "total",
        "totals",
        "grand total",
        "sum",
        "average",
        "mean",
        "summe",
        "gesamt",
        "mittelwert",
        "moyenne",
    ];
    words.iter().any(|word| label.eq_ignore_ascii_case(word))
}

/// The least that a whole row has had, to tell a cut last line from one that only lacks its newline.
#[derive(Default)]
struct Shape {
    rows: u64,
    fewest_cells: usize,
    /// The length of the last cell: the least so far, and the latest.
    shortest_end: usize,
    latest_end: usize,
    end_never_shrank: bool,
}

impl Shape {
    fn learn(&mut self, cells: &Cells) {
        let end = end_length(cells);
        if self.rows == 0 || cells.len() < self.fewest_cells {
            // OCAT's first row is longer than the rest.
            *self = Self {
                rows: self.rows,
                fewest_cells: cells.len(),
                shortest_end: end,
                latest_end: end,
                end_never_shrank: true,
            };
        }
        self.rows += 1;
        self.end_never_shrank &= end >= self.latest_end;
        (self.shortest_end, self.latest_end) = (self.shortest_end.min(end), end);
    }

    fn is_cut(&self, cells: &Cells) -> bool {
        // With one row to go by, it may be OCAT's long one.
        let least_end = if self.end_never_shrank { self.latest_end } else { self.shortest_end };
        self.rows > 1
            && (cells.len() < self.fewest_cells
                || (!cells.ends_with_newline && end_length(cells) < least_end))
    }
}

/// The length of the last cell's fraction if it has one, and else of the cell.
fn end_length(cells: &Cells) -> usize {
    let last = cells.get(cells.len().saturating_sub(1));
    last.bytes().rev().take_while(|byte| !matches!(byte, b'.' | b',')).count()
}
