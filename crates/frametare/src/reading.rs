//! `frametare summary`, `report` and `export`.

use std::{
    io::{self, IsTerminal, Write},
    slice,
};

use anyhow::anyhow;
use frametare_core::{RowReader, Wanted};
use frametare_report::{
    Analysis, Bounds, Report,
    export::{self, ExportError},
    warnings_of,
};

use crate::{
    args::{ExportArgs, Format, ReportArgs, SummaryArgs},
    failure::Outcome,
    gates,
    input::{self, Input},
    output::{self, warn},
    output_file::{Kind, OutputFile},
};

pub fn summary(args: &SummaryArgs) -> Outcome {
    let bounds = Bounds::between(args.from.as_deref(), args.to.as_deref());
    let summary =
        Analysis::read(&mut Input::open(&args.file, args.program.name())?, &bounds)?.summary;
    output::print_as(args.json, &summary)?;
    // The table has them already, but nobody sees it in a pipe.
    if args.json || !io::stdout().is_terminal() {
        warn(&summary.warnings);
        warn(summary.choice_of_program().as_slice());
    }
    Ok(())
}

pub fn report(args: &ReportArgs) -> Outcome {
    let scope = gates::scope(&args.scope);
    if args.with.is_empty() && scope != Default::default() {
        return Err(anyhow!("--stream, --from and --to are for a comparison; add --with, or leave them out and zoom in the page").into());
    }
    let paths = [&args.files[..], &args.with].concat();
    let kind = Kind { name: "report", recognises: &frametare_report::is_report };
    let file = OutputFile::check(&args.output, &paths, kind)?;
    let mut report = Report::default();
    let mut runs = Vec::new();
    for (path, name) in paths.iter().zip(input::names_of(&paths)) {
        let mut recording = Input::open(path, args.program.name())?;
        report.add(&name, &mut recording)?;
        warn(&warnings_of(recording.outline()));
        if !args.with.is_empty() {
            runs.push(gates::run_of(&name, &mut recording, &scope)?);
        }
    }
    let comparison =
        (!runs.is_empty()).then(|| gates::compare_runs(&runs, args.files.len()).section());
    let page = report.to_html(comparison.as_slice());
    file.write(|out| out.write_all(page.as_bytes()))?;
    output::say(&format!("wrote {}", args.output.display()));
    Ok(())
}

pub fn export(args: &ExportArgs) -> Outcome {
    if args.format == Format::Perfetto && args.output.is_none() && io::stdout().is_terminal() {
        return Err(anyhow!("a Perfetto trace is binary; name a file with -o").into());
    }
    let (format, name) = match (args.format, args.hwui_names) {
        (Format::Csv, false) => (export::Format::Csv, "CSV export"),
        (Format::Jsonl, false) => (export::Format::JsonLines, "JSON Lines export"),
        (Format::Perfetto, false) => (export::Format::Perfetto, "Perfetto trace"),
        (Format::Perfetto, true) => (export::Format::PerfettoWithHwuiNames, "Perfetto trace"),
        (_, true) => {
            return Err(anyhow!("--hwui-names names trace counters; add --format perfetto").into());
        }
    };
    let kind = Kind { name, recognises: &|start| format.is_start_of_export(start) };
    let inputs = slice::from_ref(&args.file);
    let file =
        args.output.as_deref().map(|path| OutputFile::check(path, inputs, kind)).transpose()?;
    let mut recording = Input::open_for_long(&args.file, args.program.name())?;
    // This checks the seal, or a log's rows.
    recording.rows().for_each(Wanted::empty(), drop)?;
    warn(&warnings_of(recording.outline()));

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
    Ok(unreadable.map_or(written, |error| Err(error.into()))?)
}
