//! Finds a table's header, and tells how its cells are written.

use std::ops::RangeInclusive;

use super::{
    alignment::{Alignment, is_value},
    cells::Cells,
    columns::{Columns, letters},
    number::DecimalMark,
};
use crate::logs::{lines::Lines, text::START_BYTES};

pub(crate) const MAX_COLUMNS: usize = 512;
/// For a table that grows.
const MAX_GROWING_COLUMNS: usize = 16_384;
pub(super) const DELIMITERS: [u8; 4] = *b",;\t|";
const ROWS_TO_TELL_DECIMAL_MARK: usize = 200;

/// Where a log's table starts, and how its cells are written.
#[derive(Clone)]
pub(crate) struct Layout {
    pub columns: Columns,
    /// The text above the header.
    pub preamble: String,
    /// Counted from 1.
    pub(super) header_line: u64,
    pub(super) delimiter: u8,
    /// One for each column.
    pub(super) marks: Vec<DecimalMark>,
    /// For each column, whether one of its own cells settles its mark.
    pub(super) is_mark_certain: Vec<bool>,
    /// That of the first numbers with a fraction.
    usual_mark: DecimalMark,
    pub(super) alignment: Alignment,
    /// Whether rows gain cells as the log goes on, and a footer follows them.
    pub(super) is_growing: bool,
    /// The first rows.
    pub sample: Vec<Vec<String>>,
    /// What was done about a header that does not fit the rows.
    pub(super) warning: Option<String>,
}

impl Layout {
    /// Looks for the header in the start of a file, among the lines that have one of `words`.
    pub fn find(text: &str, words: &[&str], is_header: impl Fn(&Columns) -> bool) -> Option<Self> {
        let has_word = word_filter(words);
        let search = |is_one_column: bool| {
            let mut start = 0;
            for (header_line, line) in (1..).zip(text.split_inclusive('\n')) {
                let (preamble, rest) = text.split_at(start);
                start += line.len();
                if !has_word(line) {
                    continue;
                }
                let delimiters = DELIMITERS.into_iter().filter(|delimiter| match is_one_column {
                    // A comma in such a file is a decimal comma.
                    true => *delimiter == b'\t',
                    false => line.contains(char::from(*delimiter)),
                });
                for delimiter in delimiters {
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
        Self::from_sample(columns, delimiter, preamble, header_line, sample)
    }

    fn from_sample(
        columns: Columns,
        delimiter: u8,
        preamble: &str,
        header_line: u64,
        sample: Vec<Vec<String>>,
    ) -> Self {
        let alignment = Alignment::new(&columns);
        let file_mark = DecimalMark::certain(sample.iter().flatten().map(String::as_str));
        let cells_of =
            |column| sample.iter().filter_map(move |row| row.get(column)).map(String::as_str);
        let marks = Vec::from_iter(
            (0..columns.len()).map(|column| DecimalMark::for_column(cells_of(column), file_mark)),
        );
        let is_mark_certain = Vec::from_iter(
            (0..columns.len()).map(|column| DecimalMark::certain(cells_of(column)).is_some()),
        );
        let has_fractions = |(column, mark): &(usize, &DecimalMark)| {
            cells_of(*column)
                .any(|cell| cell.contains(mark.character()) && mark.parse(cell).is_some())
        };
        let usual_mark = marks
            .iter()
            .enumerate()
            .find(has_fractions)
            .map_or(DecimalMark::Point, |(_, mark)| *mark);
        let preamble = preamble.into();
        Self {
            columns,
            preamble,
            header_line,
            delimiter,
            marks,
            is_mark_certain,
            usual_mark,
            alignment,
            is_growing: false,
            sample,
            warning: None,
        }
    }

    /// Whether the first rows all have a value past the header's end, and no more than one. The last may be cut short.
    pub(super) fn has_extra_cell(&self) -> bool {
        let width = self.alignment.named_width;
        let has_one_more = |row: &Vec<String>| {
            row.get(width).is_some_and(|cell| is_value(cell))
                && row[width + 1..].iter().all(String::is_empty)
        };
        self.sample.len() > 2 && self.sample[..self.sample.len() - 1].iter().all(has_one_more)
    }

    /// This layout, with a column of no name at one of `places`. The columns between those lose their names.
    pub(super) fn with_extra_column(&self, places: RangeInclusive<usize>) -> Self {
        let mut names = self.columns.0.clone();
        names[*places.start()..*places.end()].fill("?".into());
        names.insert(*places.start(), "?".into());
        let layout = Self::from_sample(
            Columns(names),
            self.delimiter,
            &self.preamble,
            self.header_line,
            self.sample.clone(),
        );
        let left_out = self.columns.0[*places.start()..*places.end()].join(", ");
        let outcome = if left_out.is_empty() {
            "that cell was left out".into()
        } else {
            format!("these columns could not be placed and were left out: {left_out}")
        };
        Self {
            warning: Some(format!("every row has one more cell than the header, so {outcome}")),
            ..layout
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
            self.is_mark_certain.resize(columns.len(), false);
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
            |cells: Vec<String>| Vec::from_iter(cells.into_iter().filter(|cell| !cell.is_empty()));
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
    let mut lines = Lines::new(text.as_bytes(), b'\n');
    lines.max_line_bytes = START_BYTES as usize;
    let mut cells = Cells::new(delimiter);
    std::iter::from_fn(move || {
        cells.read(&mut lines).ok()?.then(|| {
            if let Some(alignment) = alignment {
                alignment.align(&mut cells);
            }
            cells.iter().map(String::from).collect()
        })
    })
}

/// Cutting a line into cells is slow, and a file of something else has many lines.
fn word_filter(words: &[&str]) -> impl Fn(&str) -> bool + use<> {
    let words = Vec::from_iter(words.iter().copied().map(letters));
    move |line| {
        let line = letters(line);
        words.iter().any(|word| line.contains(word))
    }
}

/// Whether a line with one of `words` has too many cells to be a header.
pub(crate) fn is_too_wide(text: &str, words: &[&str]) -> bool {
    let has_word = word_filter(words);
    text.lines().filter(|line| has_word(line)).any(|line| {
        DELIMITERS
            .into_iter()
            .any(|delimiter| line.split(char::from(delimiter)).count() > MAX_COLUMNS)
    })
}
