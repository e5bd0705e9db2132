//! Cuts a row into cells.
//!
//! Tools write no quotes, and searching a line for its delimiters is several times faster than a CSV
//! parser. So the parser gets only the rows that have a quote.

use csv_core::{ReadFieldResult, Terminator};

use crate::logs::{error::ImportError, lines::Lines};

/// The cells of one row. It is reused from row to row.
#[derive(Default)]
pub(super) struct Cells {
    delimiter: u8,
    /// The cells, with one byte between each two.
    text: String,
    ends: Vec<usize>,
    parser: Option<Box<csv_core::Reader>>,
    /// The line on which the row starts.
    pub line: u64,
    pub ends_with_newline: bool,
    /// Only such a row can have a newline in a cell.
    pub has_quote: bool,
}

impl Cells {
    pub fn new(delimiter: u8) -> Self {
        Self { delimiter, ..Self::default() }
    }

    /// Returns `false` at the end of the input.
    #[inline]
    pub fn read(&mut self, lines: &mut Lines) -> Result<bool, ImportError> {
        let Some(line) = lines.next()? else { return Ok(false) };
        line.text.clone_into(&mut self.text);
        self.ends_with_newline = line.has_line_end;
        self.line = lines.number();
        self.ends.clear();
        self.has_quote = memchr::memchr(b'"', self.text.as_bytes()).is_some();
        if self.has_quote {
            self.parse_quoted(lines)?;
        } else {
            self.ends.extend(memchr::memchr_iter(self.delimiter, self.text.as_bytes()));
            self.ends.push(self.text.len());
        }
        Ok(true)
    }

    /// A quoted cell may go on over further lines.
    fn parse_quoted(&mut self, lines: &mut Lines) -> Result<(), ImportError> {
        let parser = self.parser.get_or_insert_with(|| {
            let mut builder = csv_core::ReaderBuilder::new();
            builder.delimiter(self.delimiter).terminator(Terminator::Any(b'\n')).build().into()
        });
        parser.reset();
        let mut input = std::mem::take(&mut self.text) + "\n";
        let mut consumed = 0;
        let mut cells = Vec::new();
        let mut piece = [0; 256];
        loop {
            let (result, read, written) =
                parser.read_field(&input.as_bytes()[consumed..], &mut piece);
            consumed += read;
            cells.extend_from_slice(&piece[..written]);
            if cells.len() > lines.max_line_bytes + 1 {
                return Err(ImportError::LongLine(self.line as usize));
            }
            match result {
                ReadFieldResult::Field { record_end } => {
                    self.ends.push(cells.len());
                    cells.push(self.delimiter);
                    if record_end {
                        break;
                    }
                }
                ReadFieldResult::End => break,
                _ if consumed < input.len() => {}
                // With no more input, the parser ends the row.
                _ => {
                    let line = lines.next()?;
                    self.ends_with_newline = line.as_ref().is_some_and(|line| line.has_line_end);
                    input = line.map(|line| format!("{}\n", line.text)).unwrap_or_default();
                    consumed = 0;
                }
            }
        }
        // Only quotes were removed, so it is still UTF-8.
        self.text = String::from_utf8(cells).unwrap_or_default();
        Ok(())
    }

    /// Makes one cell of this one and the `count` after it, with commas between them.
    pub fn join(&mut self, column: usize, count: usize) {
        let last = self.ends.len().saturating_sub(1);
        for end in self.ends.drain(column.min(last)..(column + count).min(last)) {
            if self.text.is_char_boundary(end) && self.text.is_char_boundary(end + 1) {
                self.text.replace_range(end..=end, ",");
            }
        }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// How many cells there are, up to the last that is not empty.
    pub fn used_len(&self) -> usize {
        (0..self.len()).rposition(|column| !self.get(column).is_empty()).map_or(0, |last| last + 1)
    }

    /// Without spaces around it. A cell that the row lacks is empty.
    #[inline]
    pub fn get(&self, column: usize) -> &str {
        let Some(end) = self.ends.get(column) else { return "" };
        let start = column.checked_sub(1).map_or(0, |previous| self.ends[previous] + 1);
        let cell = self.text.get(start..*end).unwrap_or_default();
        let is_plain = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_graphic);
        // `trim` decodes characters, and few cells need it.
        if is_plain(cell.as_bytes().first()) && is_plain(cell.as_bytes().last()) {
            cell
        } else {
            cell.trim()
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|column| self.get(column))
    }
}
