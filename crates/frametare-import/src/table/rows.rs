//! Reads the rows below the header, and skips those that are no data.

use std::{io::Read, time::Duration};

use super::{Cells, Layout};
use crate::{ImportError, lines::Lines};

const MAX_NAME_BYTES: usize = 1024;
/// No frame and no log is longer than a year.
const LONGEST_TIME: Duration = Duration::from_secs(365 * 86_400);

pub(crate) struct Rows<R> {
    layout: Layout,
    lines: Lines<R>,
    cells: Cells,
    shape: Shape,
    cut_line: Option<u64>,
    /// How many rows had no frame time, and the line of the first.
    untimed: Option<(u64, u64)>,
}

impl<R: Read> Rows<R> {
    /// `lines` may be anywhere up to the end of the header.
    pub fn new(layout: Layout, mut lines: Lines<R>) -> Result<Self, ImportError> {
        while lines.number() < layout.header_line && lines.next()?.is_some() {}
        let cells = Cells::new(layout.delimiter);
        Ok(Self { layout, lines, cells, shape: Shape::default(), cut_line: None, untimed: None })
    }

    #[inline]
    pub fn next(&mut self) -> Result<Option<Row<'_>>, ImportError> {
        while self.cells.read(&mut self.lines)? {
            let cells = &self.cells;
            let is_header_again = cells.iter().eq(self.layout.columns.names());
            if is_header_again || cells.iter().all(str::is_empty) {
                continue;
            }
            if self.shape.is_cut(cells, cells.ends_with_newline) && self.lines.is_at_end()? {
                self.cut_line = Some(cells.line);
                continue;
            }
            self.shape.learn(cells);
            if !is_total(cells) {
                return Ok(Some(Row { cells: &self.cells, layout: &self.layout }));
            }
            self.skip_as_untimed();
        }
        Ok(None)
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
        cut.into_iter().chain(untimed)
    }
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

    fn is_cut(&self, cells: &Cells, ends_with_newline: bool) -> bool {
        // With one row to go by, it may be OCAT's long one.
        let least_end = if self.end_never_shrank { self.latest_end } else { self.shortest_end };
        self.rows > 1
            && (cells.len() < self.fewest_cells
                || (!ends_with_newline && end_length(cells) < least_end))
    }
}

/// The length of the last cell's fraction if it has one, and else of the cell.
fn end_length(cells: &Cells) -> usize {
    let last = cells.get(cells.len().saturating_sub(1));
    last.bytes().rev().take_while(|byte| !matches!(byte, b'.' | b',')).count()
}

pub(crate) struct Row<'a> {
    cells: &'a Cells,
    layout: &'a Layout,
}

impl Row<'_> {
    pub fn text(&self, column: usize) -> &str {
        self.cells.get(column)
    }

    /// A name, which every exported row will repeat.
    pub fn name(&self, column: usize) -> Result<&str, ImportError> {
        Some(self.text(column))
            .filter(|name| name.len() <= MAX_NAME_BYTES)
            .ok_or_else(|| self.bad_cell(column, "a name of at most 1 KiB"))
    }

    /// `None` where the tool did not know: that is never zero.
    pub fn number(&self, column: usize) -> Result<Option<f64>, ImportError> {
        let cell = self.text(column);
        match self.layout.marks[column].parse(cell) {
            Some(number) => Ok(Some(number)),
            None if ["", "NA", "N/A", "#N/A", "NaN", "-"]
                .iter()
                .any(|unknown| cell.eq_ignore_ascii_case(unknown)) =>
            {
                Ok(None)
            }
            None => Err(self.bad_cell(column, "a number")),
        }
    }

    /// A time in units of `unit_ns`.
    pub fn time(&self, column: usize, unit_ns: f64) -> Result<Option<Duration>, ImportError> {
        let in_range = |ns: &f64| (0.0..=LONGEST_TIME.as_nanos() as f64).contains(ns);
        let time = |number: f64| {
            Some(number * unit_ns)
                .filter(in_range)
                .map(|ns| Duration::from_nanos(ns.round() as u64))
        };
        self.number(column)?
            .map(|number| {
                time(number).ok_or_else(|| self.bad_cell(column, "a time from zero to a year"))
            })
            .transpose()
    }

    fn bad_cell(&self, column: usize, expected: &'static str) -> ImportError {
        let value = self.text(column).chars().take(40).collect();
        ImportError::BadCell {
            line: self.cells.line,
            column: self.layout.columns.0[column].clone(),
            value,
            expected,
        }
    }
}
