//! A recording in formats that other tools read. `docs/reference/exports.md` lists the columns.

mod hitches;
#[cfg(feature = "parquet")]
mod parquet;
mod perfetto;
mod rows;

use std::io::{self, Write};

#[cfg(feature = "parquet")]
pub use self::parquet::ParquetTables;

use frametare_core::{RowReader, ScanError, Wanted};

/// What to export.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// One table, in which an empty cell is a value that is not known.
    Csv,
    /// A line about the recording, and then an object for each row.
    JsonLines,
    /// A slice for each frame, a counter track for each metric, and an instant for each marker.
    Perfetto,
    /// A Perfetto trace with a ledger's kinds under the names of Android's counters, such as `hwui_Texture`.
    PerfettoWithHwuiNames,
}

/// Why an export failed.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    /// The recording cannot be read.
    #[error(transparent)]
    Read(#[from] ScanError),
    /// The output cannot be written.
    #[error(transparent)]
    Write(#[from] io::Error),
}

impl Format {
    /// Writes a recording in this format.
    pub fn write(self, recording: &mut dyn RowReader, out: impl Write) -> Result<(), ExportError> {
        // This makes the outline final, and finds a bad row of a log before anything is written.
        recording.for_each(Wanted::empty(), drop)?;
        match self {
            Self::Csv => rows::write_csv(recording, out),
            Self::JsonLines => rows::write_json_lines(recording, out),
            Self::Perfetto => perfetto::write(recording, out, false),
            Self::PerfettoWithHwuiNames => perfetto::write(recording, out, true),
        }
    }

    /// Whether a file that starts with these bytes is an export in this format.
    pub fn is_start_of_export(self, start: &[u8]) -> bool {
        match self {
            Self::Csv => rows::is_csv(start),
            Self::JsonLines => rows::is_json_lines(start),
            Self::Perfetto | Self::PerfettoWithHwuiNames => perfetto::is_trace(start),
        }
    }
}
