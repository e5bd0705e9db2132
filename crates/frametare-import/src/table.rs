//! Finds a log's header, whatever has been done to its delimiters, case and margins.

mod alignment;
mod cells;
mod rows;

use encoding_rs::UTF_8;

pub(crate) use self::rows::{Row, Rows};
use self::{alignment::Alignment, cells::Cells};
use crate::{lines::Lines, number::DecimalMark};

/// The header must lie within the start of a file.
pub(crate) const HEADER_WITHIN_BYTES: u64 = 1 << 18;
pub(crate) const MAX_COLUMNS: usize = 512;
/// For a table that grows.
const MAX_GROWING_COLUMNS: usize = 16_384;
const DELIMITERS: [u8; 4] = *b",;\t|";
const ROWS_TO_TELL_DECIMAL_MARK: usize = 200;

/// The names in a header row.
#[derive(Clone)]
pub(crate) struct Columns(Vec<String>);

impl Columns {
    /// The column of this name, ignoring case, spaces and underscores.
    pub fn find(&self, name: &str) -> Option<usize> {
        let wanted = letters(name);
        self.0.iter().position(|column| letters(column) == wanted)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn name(&self, column: usize) -> &str {
        &self.0[column]
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}

/// Where a log's table starts, and how its cells are written.
#[derive(Clone)]
pub(crate) struct Layout {
    pub columns: Columns,
    /// The text above the header.
    pub preamble: String,
    /// Counted from 1.
    header_line: u64,
    delimiter: u8,
    /// One for each column.
    marks: Vec<DecimalMark>,
    /// That of the first numbers with a fraction.
    usual_mark: DecimalMark,
    alignment: Alignment,
    /// Whether rows gain cells as the log goes on, and a footer follows them.
    is_growing: bool,
    pub first_row: Vec<String>,
}

impl Layout {
    /// Looks for the header in the start of a file.
    pub fn find(text: &str, is_header: impl Fn(&Columns) -> bool) -> Option<Self> {
        let search = |is_one_column: bool| {
            let mut start = 0;
            for (header_line, line) in (1..).zip(text.split_inclusive('\n')) {
                let (preamble, rest) = text.split_at(start);
                start += line.len();
                let delimiters = DELIMITERS.into_iter().filter(|it| match is_one_column {
                    // A comma in such a file is a decimal comma.
                    true => *it == b'\t',
                    false => line.contains(char::from(*it)),
                });
                for delimiter in delimiters.take(if names_a_time(line) { usize::MAX } else { 0 }) {
                    let names = rows_of(line, delimiter, None).next().unwrap_or_default();
                    let columns = Columns(names);
                    if columns.len() <= MAX_GROWING_COLUMNS && is_header(&columns) {
                        let body = &rest[line.len()..];
                        return Some(Self::new(columns, delimiter, preamble, header_line, body));
                    }
                }
            }
            None
        };
        // A title may be a column's name too.
        search(false).or_else(|| search(true))
    }

    fn new(columns: Columns, delimiter: u8, preamble: &str, header_line: u64, body: &str) -> Self {
        let alignment = Alignment::new(&columns);
        let rows = rows_of(body, delimiter, Some(&alignment));
        let rows = rows.filter(|row| row.iter().any(|cell| !cell.is_empty()));
        let sample = Vec::from_iter(rows.take(ROWS_TO_TELL_DECIMAL_MARK));
        let of_file = DecimalMark::certain(sample.iter().flatten().map(String::as_str));
        let cells_of =
            |column| sample.iter().filter_map(move |row| row.get(column)).map(String::as_str);
        let marks =
            Vec::from_iter((0..columns.len()).map(|it| DecimalMark::of(cells_of(it), of_file)));
        let has_fractions = |(column, mark): &(usize, &DecimalMark)| {
            cells_of(*column)
                .any(|cell| cell.contains(mark.character()) && mark.parse(cell).is_some())
        };
        let usual_mark = marks
            .iter()
            .enumerate()
            .find(has_fractions)
            .map_or(DecimalMark::Point, |(_, mark)| *mark);
        let first_row = sample.into_iter().next().unwrap_or_default();
        let preamble = preamble.into();
        Self {
            columns,
            preamble,
            header_line,
            delimiter,
            marks,
            usual_mark,
            alignment,
            is_growing: false,
            first_row,
        }
    }

    /// This layout, for a table whose rows gain cells as the log goes on.
    pub fn growing(mut self) -> Self {
        self.is_growing = true;
        self.alignment.width = usize::MAX;
        self
    }

    /// Takes the header that a table has grown to.
    pub fn complete(&mut self, columns: Columns) {
        if (self.columns.len()..=MAX_GROWING_COLUMNS).contains(&columns.len()) {
            self.marks.resize(columns.len(), self.usual_mark);
            self.alignment = Alignment::new(&columns);
            self.columns = columns;
        }
    }

    pub fn preamble_rows(&self) -> impl Iterator<Item = Vec<String>> {
        self.preamble.lines().flat_map(|line| rows_of(line, self.delimiter, None))
    }

    /// The lines above the header, without the quotes and delimiters that a spreadsheet adds.
    pub fn preamble_lines(&self) -> impl Iterator<Item = String> {
        let used =
            |cells: Vec<String>| Vec::from_iter(cells.into_iter().filter(|it| !it.is_empty()));
        self.preamble_rows().map(move |cells| used(cells).join(", "))
    }

    /// How its cells were read, for a recording's details.
    pub fn details(&self) -> [(String, String); 2] {
        let delimiter = match self.delimiter {
            _ if self.columns.len() == 1 => "none".into(),
            b'\t' => "tab".into(),
            other => char::from(other).into(),
        };
        [
            ("log_delimiter".into(), delimiter),
            ("log_decimal_mark".into(), self.usual_mark.character().into()),
        ]
    }
}

/// The rows of a short text, up to the first that is too long.
fn rows_of(
    text: &str,
    delimiter: u8,
    alignment: Option<&Alignment>,
) -> impl Iterator<Item = Vec<String>> {
    let mut lines = Lines::new(text.as_bytes(), UTF_8, b'\n');
    lines.max_line_bytes = HEADER_WITHIN_BYTES as usize;
    let mut cells = Cells::new(delimiter);
    std::iter::from_fn(move || {
        cells.read(&mut lines).ok()?.then(|| {
            alignment.into_iter().for_each(|alignment| _ = alignment.align(&mut cells));
            cells.iter().map(String::from).collect()
        })
    })
}

/// The letters and digits of a text, in lower case.
pub(crate) fn letters(text: &str) -> String {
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
            .any(|delimiter| line.split(char::from(delimiter)).count() > MAX_COLUMNS)
    })
}
