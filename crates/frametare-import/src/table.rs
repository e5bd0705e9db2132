//! Finds a log's header, whatever has been done to its delimiters, case and margins.

mod cells;
mod rows;

use encoding_rs::UTF_8;

use self::cells::Cells;
pub(crate) use self::rows::{Row, Rows};
use crate::{lines::Lines, number::DecimalMark};

/// The header must lie within the start of a file.
pub(crate) const HEADER_WITHIN_BYTES: u64 = 1 << 18;
const MAX_COLUMNS: usize = 512;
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

    fn names(&self) -> impl Iterator<Item = &str> {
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
}

impl Layout {
    /// Looks for the header in the start of a file.
    pub fn find(text: &str, is_header: impl Fn(&Columns) -> bool) -> Option<Self> {
        let mut start = 0;
        for (header_line, line) in (1..).zip(text.split_inclusive('\n')) {
            let delimiters = DELIMITERS.into_iter().filter(|it| line.contains(char::from(*it)));
            for delimiter in delimiters.take(if names_a_time(line) { usize::MAX } else { 0 }) {
                let columns = Columns(rows_of(line, delimiter).next().unwrap_or_default());
                if columns.0.len() <= MAX_COLUMNS && is_header(&columns) {
                    let marks = decimal_marks(&text[start + line.len()..], delimiter, &columns);
                    let preamble = text[..start].into();
                    return Some(Self { columns, preamble, header_line, delimiter, marks });
                }
            }
            start += line.len();
        }
        None
    }

    pub fn preamble_rows(&self) -> impl Iterator<Item = Vec<String>> {
        self.preamble.lines().flat_map(|line| rows_of(line, self.delimiter))
    }
}

fn decimal_marks(body: &str, delimiter: u8, columns: &Columns) -> Vec<DecimalMark> {
    let rows = rows_of(body, delimiter).filter(|row| row.iter().any(|cell| !cell.is_empty()));
    let sample: Vec<_> = rows.take(ROWS_TO_TELL_DECIMAL_MARK).collect();
    let of_file = DecimalMark::certain(sample.iter().flatten().map(String::as_str));
    let cells_of =
        |column| sample.iter().filter_map(move |row| row.get(column)).map(String::as_str);
    (0..columns.0.len()).map(|column| DecimalMark::of(cells_of(column), of_file)).collect()
}

/// The rows of a short text, up to the first that is too long.
fn rows_of(text: &str, delimiter: u8) -> impl Iterator<Item = Vec<String>> {
    let mut lines = Lines::new(text.as_bytes(), UTF_8, b'\n');
    let mut cells = Cells::new(delimiter);
    std::iter::from_fn(move || {
        cells.read(&mut lines).ok()?.then(|| cells.iter().map(String::from).collect())
    })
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
            .any(|delimiter| line.split(char::from(delimiter)).count() > MAX_COLUMNS)
    })
}
