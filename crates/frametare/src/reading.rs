//! `frametare summary` and `report`.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
};

use anyhow::{Result, bail, ensure};
use frametare_core::RowReader;
use frametare_gate::{Comparison, Scope};
use frametare_report::{Analysis, Bounds, Report, RunOptions, warnings};

use crate::{
    args::{ReportArgs, SummaryArgs},
    gates,
    input::{self, Input},
    output::{self, warn},
    output_file::{self, OutputFile},
};

pub fn summary(args: &SummaryArgs) -> Result<()> {
    let bounds = Bounds::between(args.from.as_deref(), args.to.as_deref());
    let summary =
        Analysis::read(&mut Input::open(&args.file, args.program.name())?, &bounds)?.summary;
    if args.all && !args.json {
        output::print(|out| write!(out, "{summary:#}"))?;
    } else {
        output::print_as(args.json, &summary)?;
    }
    // The text has them already, but nobody sees it in a pipe.
    if args.json || !io::stdout().is_terminal() {
        warn(&summary.warnings);
        warn(summary.choice_of_program().as_slice());
    }
    Ok(())
}

pub fn report(args: &ReportArgs) -> Result<()> {
    let scope = gates::scope(&args.scope);
    if args.with.is_empty() && scope.stream.is_some() {
        bail!(
            "--stream is for a comparison; add --with, or leave it out, since the page has every stream"
        );
    }
    let paths = [&args.files[..], &args.with].concat();
    let file = OutputFile::check(&args.output, &paths, output_file::REPORT)?;
    let (program, labels) = (args.program.name(), &args.label);
    let page = match args.with.is_empty() {
        true => read_runs(&paths, &scope, program, labels, |_, _| Ok(()))?.to_html(&[]),
        false => comparison_page(&paths, args.files.len(), &scope, program, labels, |_| ())?.0,
    };
    file.write_text(&page)
}

/// Compares the first `base_count` files with the rest. `amend` may add to the comparison before it is drawn.
pub fn comparison_page(
    paths: &[PathBuf],
    base_count: usize,
    scope: &Scope,
    process: Option<&str>,
    labels: &[String],
    amend: impl FnOnce(&mut Comparison),
) -> Result<(String, Comparison)> {
    let mut runs = Vec::new();
    let mut report = read_runs(paths, scope, process, labels, |name, recording| {
        gates::run_of(name, recording, scope).map(|run| runs.push(run))
    })?;
    let mut comparison = gates::compare_runs(&runs, base_count);
    amend(&mut comparison);
    report.split_into_sides(base_count);
    Ok((comparison.to_html(report), comparison))
}

/// `also` gets each file while it is open, since a pipe can be read only once.
fn read_runs(
    paths: &[PathBuf],
    scope: &Scope,
    process: Option<&str>,
    labels: &[String],
    mut also: impl FnMut(&str, &mut Input) -> Result<()>,
) -> Result<Report> {
    ensure!(
        labels.is_empty() || labels.len() == paths.len(),
        "there are {} files and {} labels; give --label once for each file, in their order",
        paths.len(),
        labels.len()
    );
    let mut report = Report::default();
    for (index, (path, name)) in paths.iter().zip(input::names_of(paths)).enumerate() {
        let bounds = Bounds::between(scope.from.as_deref(), scope.to.as_deref());
        let options = RunOptions { bounds, label: labels.get(index).cloned() };
        let mut recording = Input::open(path, process)?;
        report
            .add(&name, &mut recording, &options)
            .map_err(|error| gates::error_in(&name, error))?;
        warn(&warnings(recording.outline()));
        also(&name, &mut recording)?;
    }
    Ok(report)
}
