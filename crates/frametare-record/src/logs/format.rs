//! What a log format must say about itself.

use std::time::Duration;

use frametare_core::{Event, ScanError};

use crate::logs::{
    error::ImportError,
    run_details::Details,
    streams::Emit,
    table::{Columns, Table, TableRows},
    text::TextFile,
};

/// One tool's kind of log.
pub(crate) struct Format {
    /// The tool, as users know it.
    pub name: &'static str,
    pub kind: Kind,
    /// Whether `--process` can choose a program in it. If not, that option is refused.
    pub names_programs: bool,
    /// The largest log, once it is unpacked.
    pub max_bytes: u64,
    /// Gets the start of a file that no format took. If this tool wrote it, says why it cannot be read.
    pub explain_refusal: fn(&str) -> Option<ImportError>,
}

/// Opens a log that was recognised. The second argument is the program that `--process` names.
type Open<Input> = fn(Input, Option<&str>) -> Result<OpenLog, ImportError>;

/// How a format is recognised and opened.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    /// Rows of cells under a header. The delimiter, quotes and decimal marks are dealt with for it.
    Table {
        /// Only a line with one of these in it is tried as the header. Only letters and digits count.
        header_words: &'static [&'static str],
        is_header: fn(&Columns) -> bool,
        /// Whether rows gain cells as the log goes on, and a footer follows them.
        is_growing: bool,
        open: Open<Table>,
    },
    /// Any other text, which is recognised by its start.
    Text { is_start: fn(&str) -> bool, open: Open<TextFile> },
}

impl Format {
    /// The format of a log of one unnamed program.
    pub const fn new(name: &'static str, kind: Kind) -> Self {
        Self { name, kind, names_programs: false, max_bytes: 1 << 30, explain_refusal: |_| None }
    }
}

/// Parses a log from its start, and returns its duration. It is called once for each scan.
type ReadEvents = dyn FnMut(&mut Emit) -> Result<Duration, ScanError> + Send;

/// A log that is ready to be read.
pub(crate) struct OpenLog {
    /// What the log says of its run, and how it is read.
    pub details: Details,
    pub read_events: Box<ReadEvents>,
}

impl OpenLog {
    pub fn new(
        details: Details,
        read_events: impl FnMut(&mut Emit) -> Result<Duration, ScanError> + Send + 'static,
    ) -> Self {
        Self { details, read_events: Box::new(read_events) }
    }

    /// Adds the table's own details, and its warnings about rows that were skipped.
    pub fn from_table(
        mut table: Table,
        mut details: Details,
        read_rows: impl Fn(&mut TableRows, &mut Emit) -> Result<Duration, ScanError> + Send + 'static,
    ) -> Self {
        details.extend(table.layout.details());
        Self::new(details, move |emit| {
            let mut rows = table.rows()?;
            let duration = read_rows(&mut rows, emit)?;
            rows.warnings().try_for_each(|text| emit(Event::warning(duration, text)))?;
            Ok(duration)
        })
    }
}
