//! `frametare export`.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, IsTerminal, Write},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use frametare_core::{RowReader, Wanted};
use frametare_report::{
    export::{self, ExportError, ParquetTables},
    warnings,
};

use crate::{
    args::{ExportArgs, Format},
    hash::sha256,
    input::{self, Input},
    output::{self, warn},
    output_file::{self, Kind, OutputFile},
    signals::Deferral,
};

pub fn run(args: &ExportArgs) -> Result<()> {
    if args.format == Format::Perfetto && args.output.is_none() && io::stdout().is_terminal() {
        bail!("a Perfetto trace is binary; name a file with -o");
    }
    let (format, name) = match (args.format, args.hwui_names) {
        (Format::Csv, false) => (export::Format::Csv, "CSV export"),
        (Format::Jsonl, false) => (export::Format::JsonLines, "JSON Lines export"),
        (Format::Perfetto, false) => (export::Format::Perfetto, "Perfetto trace"),
        (Format::Perfetto, true) => (export::Format::PerfettoWithHwuiNames, "Perfetto trace"),
        (Format::Parquet, false) => return to_parquet(args),
        (_, true) => {
            bail!("--hwui-names names trace counters; add --format perfetto");
        }
    };
    let [path] = &args.files[..] else {
        bail!("a {name} is of one recording; export each by itself, or use --format parquet");
    };
    let kind = Kind { name, recognises: &|start| format.is_start_of_export(start) };
    let file = OutputFile::check_optional(&args.output, &args.files, kind)?;
    let mut recording = Input::open_for_long(path, args.program.name())?;
    // This checks the seal, or a log's rows.
    recording.rows().for_each(Wanted::empty(), drop)?;
    warn(&warnings(recording.outline()));

    let mut unreadable = None;
    let write = |out: &mut dyn Write| match format.write(&mut recording, out) {
        Ok(()) => Ok(()),
        Err(ExportError::Write(error)) => Err(error),
        Err(error) => Err(io::Error::other(unreadable.insert(error).to_string())),
    };
    let written = match file {
        Some(file) => file.write(write),
        None => output::print(write),
    };
    unreadable.map_or(written, |error| Err(error.into()))
}

/// The tables get their names only once all are whole.
fn to_parquet(args: &ExportArgs) -> Result<()> {
    let Some(folder) = &args.output else {
        bail!("Parquet tables are several files; name a new folder with -o");
    };
    output_file::create_empty_folder(folder)?;
    let cannot_write = || format!("cannot write into {}", folder.display());
    let deferral = Deferral::start()?;
    let drafts = tempfile::Builder::new()
        .suffix(".partial")
        .tempdir_in(folder)
        .with_context(cannot_write)?;
    let mut tables = ParquetTables::create(drafts.path()).with_context(cannot_write)?;
    let mut names_by_id = HashMap::new();
    for (path, name) in args.files.iter().zip(input::names_of(&args.files)) {
        deferral.check()?;
        let id = run_id(path).with_context(|| input::cannot_read(path))?;
        if let Some(first) = names_by_id.get(&id) {
            warn(&[format!("{name} is a copy of {first}, and is left out")]);
            continue;
        }
        let mut recording = Input::open_for_long(path, args.program.name())?;
        tables.add(&id, &name, &mut recording)?;
        output::warn_about(&name, &warnings(recording.outline()));
        names_by_id.insert(id, name);
    }
    tables.finish().with_context(cannot_write)?;
    for draft in fs::read_dir(&drafts)? {
        let draft = draft?;
        fs::rename(draft.path(), folder.join(draft.file_name())).with_context(cannot_write)?;
    }
    output::say(&format!("wrote {}", folder.display()));
    Ok(())
}

/// From the file's bytes, so that exports made on different machines can be put together.
fn run_id(path: &Path) -> Result<String> {
    ensure!(
        path.metadata()?.is_file(),
        "it is no file, and a run's id is made from its file; save it first"
    );
    Ok(sha256(File::open(path)?)?[..32].into())
}
