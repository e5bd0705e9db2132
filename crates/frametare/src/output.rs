//! Results go to standard output or a file, and everything else to standard error.

use std::{
    fmt,
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use frametare_report::format::printable;

/// Progress, a warning or an error. With nowhere to write it, the work goes on.
pub fn say(message: &str) {
    _ = io::stderr().write_all(format!("frametare: {}\n", printable(message)).as_bytes());
}

/// Its chain of causes, less those that are in the words before them.
pub fn words_of(error: &anyhow::Error) -> String {
    error.chain().skip(1).map(ToString::to_string).fold(error.to_string(), |words, cause| {
        if words.contains(&cause) { words } else { format!("{words}: {cause}") }
    })
}

/// A reader that has seen enough, such as `head`, is no failure.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(|out| {
        serde_json::to_writer_pretty(&mut *out, value)
            .map_err(io::Error::from)
            .and_then(|()| writeln!(out))
    })
}

/// As JSON, or as the tables for people.
pub fn print_as(json: bool, value: &(impl serde::Serialize + fmt::Display)) -> Result<()> {
    if json { print_json(value) } else { print(|out| write!(out, "{value}")) }
}

pub fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| say(&format!("warning: {warning}")));
}

/// Writes a page or an export, whole or not at all. It replaces an earlier one, but never a
/// recording or one of the `inputs`.
pub fn write_file(
    path: &Path,
    inputs: &[PathBuf],
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let is_input =
        inputs.iter().any(|input| fs::canonicalize(input).is_ok_and(|input| input == target));
    ensure!(
        !is_input && !frametare_store::is_database(path),
        "{} holds recorded data, which is never overwritten; choose another name",
        path.display()
    );

    let write_to = |file: &File| {
        let mut out = BufWriter::new(file);
        write(&mut out).and_then(|()| out.flush())
    };
    let written = if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        // A pipe or a device is written to, not replaced.
        File::create(path).and_then(|file| write_to(&file))
    } else {
        let folder = target.parent().unwrap_or(Path::new(""));
        let draft = tempfile::Builder::new()
            .prefix(".frametare-")
            .make_in(folder, |draft| File::create_new(draft));
        draft.and_then(|draft| {
            write_to(draft.as_file()).and_then(|()| Ok(draft.persist(&target).map(drop)?))
        })
    };
    written.map_err(|error| {
        // The error's own words would name the draft.
        let cause = match error.kind() {
            io::ErrorKind::NotFound => "there is no such folder".into(),
            kind => kind.to_string(),
        };
        anyhow::anyhow!(
            "cannot write {}: {cause}; check the folder and the disk's free space",
            path.display()
        )
    })
}
