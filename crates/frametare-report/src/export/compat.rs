//! Exports of a whole `Recording`.

use std::io::{self, Write};

use frametare_core::Recording;

use super::{ExportError, Format};

fn write(format: Format, recording: &Recording, out: impl Write) -> io::Result<()> {
    format.write(&mut recording.rows(), out).map_err(|error| match error {
        ExportError::Write(error) => error,
        ExportError::Read(error) => io::Error::other(error),
    })
}

/// Writes [`Format::Csv`].
///
/// # Errors
/// If `out` cannot be written.
pub fn csv(recording: &Recording, out: impl Write) -> io::Result<()> {
    write(Format::Csv, recording, out)
}

/// Writes [`Format::JsonLines`].
///
/// # Errors
/// If `out` cannot be written.
pub fn json_lines(recording: &Recording, out: impl Write) -> io::Result<()> {
    write(Format::JsonLines, recording, out)
}

/// Writes [`Format::Perfetto`].
///
/// # Errors
/// If `out` cannot be written.
pub fn perfetto(recording: &Recording, out: impl Write) -> io::Result<()> {
    write(Format::Perfetto, recording, out)
}

/// Writes [`Format::PerfettoWithHwuiNames`].
///
/// # Errors
/// If `out` cannot be written.
pub fn perfetto_with_hwui_names(recording: &Recording, out: impl Write) -> io::Result<()> {
    write(Format::PerfettoWithHwuiNames, recording, out)
}
