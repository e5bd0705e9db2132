//! Tells the format of a log from its start, or why it has none.

use std::cell::LazyCell;

use crate::logs::{
    error::ImportError,
    format::{Format, Kind, OpenLog},
    formats::FORMATS,
    refused,
    table::{self, Columns, Layout, MAX_COLUMNS, Table},
    text::TextFile,
};

const TOO_WIDE: ImportError = ImportError::NotALog("it has over 512 columns; remove some");

/// Opens a file as the first of [`FORMATS`] that recognises its start.
pub(crate) fn open(
    mut file: TextFile,
    start: &str,
    only_program: Option<&str>,
) -> Result<OpenLog, ImportError> {
    let (format, layout) = recognise(start)?;
    file.max_bytes = format.max_bytes;
    if file.size_bytes > format.max_bytes {
        return Err(ImportError::TooLarge);
    }
    if only_program.is_some() && !format.names_programs {
        return Err(ImportError::NoProcessNames);
    }
    match (format.kind, layout) {
        (Kind::Text { open, .. }, _) => open(file, only_program),
        (Kind::Table { open, .. }, Some(layout)) => open(Table { file, layout }, only_program),
        (Kind::Table { .. }, None) => Err(ImportError::NO_HEADER),
    }
}

/// The format, and its layout if it is a table.
pub(crate) fn recognise(start: &str) -> Result<(&'static Format, Option<Layout>), ImportError> {
    refused::unmarked_utf16(start)?;
    // The first line that is any format's header is the header.
    let layout = LazyCell::new(|| Layout::find(start, &header_words(), is_any_header));
    for format in FORMATS {
        match format.kind {
            Kind::Text { is_start, .. } if is_start(start) => return Ok((format, None)),
            Kind::Text { .. } => {}
            Kind::Table { is_header, is_growing, .. } => {
                if let Some(layout) = layout.as_ref().filter(|layout| is_header(&layout.columns)) {
                    return Ok((format, Some(check_table(layout.clone(), is_growing)?)));
                }
            }
        }
    }
    Err(explain_refusal(start.trim_start()))
}

fn header_words() -> Vec<&'static str> {
    let words = FORMATS.iter().flat_map(|format| match format.kind {
        Kind::Table { header_words, .. } => header_words,
        Kind::Text { .. } => &[],
    });
    words.copied().collect()
}

fn is_any_header(columns: &Columns) -> bool {
    FORMATS
        .iter()
        .any(|format| matches!(format.kind, Kind::Table { is_header, .. } if is_header(columns)))
}

fn check_table(layout: Layout, is_growing: bool) -> Result<Layout, ImportError> {
    let header = Vec::from_iter(layout.columns.names()).join(",");
    match refused::by_header(&layout.preamble, &header) {
        Some(error) => Err(error),
        None if is_growing => Ok(layout.growing()),
        None if layout.columns.len() > MAX_COLUMNS => Err(TOO_WIDE),
        None => Ok(layout),
    }
}

fn explain_refusal(start: &str) -> ImportError {
    if start.is_empty() {
        return ImportError::NotALog("it is empty");
    }
    if start.starts_with("PK") {
        return ImportError::NotALog(
            "it is an archive or a workbook; unpack it, or save it as CSV",
        );
    }
    let by_format = FORMATS.iter().find_map(|format| (format.explain_refusal)(start));
    match by_format.or_else(|| refused::by_start(start)) {
        Some(error) => error,
        None if table::is_too_wide(start, &header_words()) => TOO_WIDE,
        None => ImportError::NO_HEADER,
    }
}
