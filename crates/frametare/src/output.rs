//! Results go to standard output, and everything else to standard error.

use std::{
    fmt,
    io::{self, BufWriter, Write},
};

use anyhow::{Context, Result};
use frametare_record::Notice;
use frametare_report::format::printable;

/// Progress, a warning or an error. With nowhere to write it, the work goes on.
pub fn say(message: &str) {
    _ = io::stderr().write_all(format!("frametare: {}\n", printable(message)).as_bytes());
}

/// Its chain of causes, without those that the message before them already has.
pub fn message_of(error: &anyhow::Error) -> String {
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
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}

/// As JSON, or as the tables for people.
pub fn print_as(json: bool, value: &(impl serde::Serialize + fmt::Display)) -> Result<()> {
    if json { print_json(value) } else { print(|out| write!(out, "{value}")) }
}

pub fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| say(&format!("warning: {warning}")));
}

/// Warnings about one of several files.
pub fn warn_about(name: &str, warnings: &[String]) {
    warnings.iter().for_each(|warning| say(&format!("warning: {name}: {warning}")));
}

pub fn notify(notice: Notice) {
    match notice {
        Notice::Warning(text) => warn(&[text]),
        Notice::Progress(text) | Notice::Info(text) => say(&text),
    }
}
