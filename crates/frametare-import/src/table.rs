//! The rows of a log, whatever has been done to its delimiters, case and margins.

use std::time::Duration;

use csv::{ReaderBuilder, StringRecord};

use crate::{ImportError, number::DecimalMark};

/// The header must lie within the start of a file.
pub(crate) const HEADER_WITHIN_BYTES: u64 = 1 << 18;
const MOST_COLUMNS: usize = 512;
const MAX_LINE_BYTES: usize = 64 << 10;
const MAX_NAME_BYTES: usize = 1024;
const DELIMITERS: [u8; 4] = *b",;\t|";
const ROWS_TO_TELL_DECIMAL_MARK: usize = 200;
/// No frame and no log is longer than a year.
const LONGEST_TIME: Duration = Duration::from_secs(365 * 86_400);

/// The names in a header row.
pub(crate) struct Columns(Vec<String>);

impl Columns {
    /// The column of this name, ignoring case, spaces and underscores.
    pub fn find(&self, name: &str) -> Option<usize> {
        let wanted = letters(name);
        self.0.iter().position(|column| letters(column) == wanted)
    }
}

pub(crate) struct Table<'a> {
    pub columns: Columns,
    /// The text above the header.
    pub preamble: &'a str,
    body: &'a str,
    delimiter: u8,
    /// One for each column.
    marks: Vec<DecimalMark>,
    cut_line: Option<u64>,
    /// How many rows had no frame time, and the line of the first.
    timeless: Option<(u64, u64)>,
}

fn letters(text: &str) -> String {
    text.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|letter| letter.to_ascii_lowercase())
        .collect()
}

/// Cutting a line into cells is slow, and a file of something else has many lines.
fn names_a_time(line: &str) -> bool {
    let letters = letters(line);
    ["frametime", "msbetweenpresents", "cpubusy"].iter().any(|name| letters.contains(name))
}

pub(crate) fn is_too_wide(text: &str) -> bool {
    text.lines().filter(|line| names_a_time(line)).any(|line| {
        DELIMITERS
            .into_iter()
            .any(|delimiter| line.split(char::from(delimiter)).count() > MOST_COLUMNS)
    })
}

/// The number of the first line that is too long to be a row.
pub(crate) fn long_line(text: &str) -> Option<usize> {
    Some(text.lines().position(|line| line.len() > MAX_LINE_BYTES)? + 1)
}

impl<'a> Table<'a> {
    pub fn find(text: &'a str, is_header: impl Fn(&Columns) -> bool) -> Option<Self> {
        let mut start = 0;
        for line in text.split_inclusive('\n') {
            for delimiter in DELIMITERS
                .into_iter()
                .filter(|delimiter| line.contains(char::from(*delimiter)) && names_a_time(line))
            {
                let columns = Columns(cells_of(line, delimiter));
                if columns.0.len() <= MOST_COLUMNS && is_header(&columns) {
                    let body = &text[start + line.len()..];
                    let sample: Vec<_> = reader(body, delimiter)
                        .into_records()
                        .take(ROWS_TO_TELL_DECIMAL_MARK)
                        .flatten()
                        .collect();
                    let cells_of_column = |column| {
                        sample.iter().filter_map(move |row| row.get(column)).map(str::trim)
                    };
                    let of_file = DecimalMark::certain(sample.iter().flatten().map(str::trim));
                    let marks = (0..columns.0.len())
                        .map(|column| DecimalMark::of(cells_of_column(column), of_file))
                        .collect();
                    return Some(Self {
                        columns,
                        preamble: &text[..start],
                        body,
                        delimiter,
                        marks,
                        cut_line: None,
                        timeless: None,
                    });
                }
            }
            start += line.len();
        }
        None
    }

    /// The cells of a line of the preamble.
    pub fn cells_of(&self, line: &str) -> Vec<String> {
        cells_of(line, self.delimiter)
    }

    /// Gives `read` each row. It answers `false` for one that has no frame time.
    pub fn for_each_row(
        &mut self,
        mut read: impl FnMut(&Row) -> Result<bool, ImportError>,
    ) -> Result<(), ImportError> {
        let header_line = self.preamble.matches('\n').count() as u64 + 1;
        let content_end = self.body.trim_end().len() as u64;
        let mut rows = reader(self.body, self.delimiter);
        let (mut cells, mut shape) = (StringRecord::new(), Shape::default());
        // Text in memory cannot fail to read.
        while rows.read_record(&mut cells).unwrap_or(false) {
            let is_header_again =
                cells.iter().map(str::trim).eq(self.columns.0.iter().map(String::as_str));
            if is_header_again || cells.iter().all(|cell| cell.trim().is_empty()) {
                continue;
            }
            let row = Row { cells: &cells, table: self, header_line };
            let is_last = rows.position().byte() >= content_end;
            if is_last && shape.is_cut(&cells, self.body.ends_with('\n')) {
                self.cut_line = Some(row.line());
            } else if is_total(&cells) || !read(&row)? {
                self.timeless = Some(
                    self.timeless
                        .map_or_else(|| (1, row.line()), |(count, first)| (count + 1, first)),
                );
            }
            shape.learn(&cells);
        }
        Ok(())
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let cut = self
            .cut_line
            .map(|line| format!("the last line ({line}) is cut short, and was skipped"));
        let timeless = self.timeless.map(|(count, first)| {
            format!("rows with no frame time were skipped: {count}, the first on line {first}")
        });
        cut.into_iter().chain(timeless)
    }
}

/// A row that someone has added to sum the others up.
fn is_total(cells: &StringRecord) -> bool {
    let label = cells
        .iter()
        .map(str::trim)
        .find(|cell| !cell.is_empty())
        .unwrap_or_default()
        .trim_end_matches(':');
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

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
}

fn cells_of(line: &str, delimiter: u8) -> Vec<String> {
    if !line.contains('"') {
        return line.split(char::from(delimiter)).map(|cell| cell.trim().to_owned()).collect();
    }
    let cells = reader(line, delimiter).into_records().flatten().next().unwrap_or_default();
    cells.iter().map(|cell| cell.trim().to_owned()).collect()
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
    fn learn(&mut self, cells: &StringRecord) {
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

    fn is_cut(&self, cells: &StringRecord, ends_with_newline: bool) -> bool {
        // With one row to go by, it may be OCAT's long one.
        let least_end = if self.end_never_shrank { self.latest_end } else { self.shortest_end };
        self.rows > 1
            && (cells.len() < self.fewest_cells
                || (!ends_with_newline && end_length(cells) < least_end))
    }
}

/// The length of the last cell's fraction if it has one, and else of the cell.
fn end_length(cells: &StringRecord) -> usize {
    cells
        .iter()
        .next_back()
        .and_then(|cell| cell.trim().rsplit(['.', ',']).next())
        .map_or(0, str::len)
}

pub(crate) struct Row<'a> {
    cells: &'a StringRecord,
    table: &'a Table<'a>,
    header_line: u64,
}

impl Row<'_> {
    pub fn text(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", str::trim)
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
        match self.table.marks[column].parse(cell) {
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
            line: self.line(),
            column: self.table.columns.0[column].clone(),
            value,
            expected,
        }
    }

    /// Slow, and only for messages. The reader's own count lags behind CRLF and blank lines.
    fn line(&self) -> u64 {
        let (before, rest) = self
            .table
            .body
            .as_bytes()
            .split_at(self.cells.position().map_or(0, |position| position.byte() as usize));
        let blank = rest.iter().take_while(|byte| b"\r\n".contains(byte));
        self.header_line
            + 1
            + before.iter().chain(blank).filter(|byte| **byte == b'\n').count() as u64
    }
}
