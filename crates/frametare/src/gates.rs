//! `frametare check`, `compare` and `preset`.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail, ensure};
use frametare_core::RowReader;
use frametare_gate::{Check, Comparison, Direction, Gate, PRESETS, Run, Scope};
use frametare_report::{AnalysisError, format::printable};
use serde_json::json;

use crate::{
    args::{CheckArgs, CompareArgs, ScopeArgs, VerdictArgs},
    failure::Failure,
    input::{self, Input},
    output,
    output_file::{Kind, OutputFile},
};

pub fn scope(ScopeArgs { stream, from, to }: &ScopeArgs) -> Scope {
    Scope { stream: stream.clone(), from: from.clone(), to: to.clone(), first_slots: None }
}

pub fn check(args: &CheckArgs) -> Result<()> {
    let mut gates = args.gate.iter().map(|gate| Gate::open(gate)).collect::<Result<Vec<_>, _>>()?;
    let scope = scope(&args.scope);
    if !args.gate.is_empty() && (scope != Scope::default() || args.step.is_some()) {
        bail!("a gate sets its own stream and span; put them there, or use only --require");
    }
    if !args.require.is_empty() {
        gates.push(Gate::of_rules("require", &args.require, scope));
    }
    if let Some(step) = &args.step {
        gates = gates.into_iter().map(|gate| gate.with_step(step)).collect();
    }
    if let Some(min_coverage) = args.min_coverage {
        gates = gates.into_iter().map(|gate| gate.with_min_coverage(min_coverage)).collect();
    }
    if args.junit.is_some() && args.junit == args.markdown {
        bail!("--junit and --markdown name the same file; give each its own");
    }
    let inputs = [&args.files, args.baseline.as_slice(), &args.gate].concat();
    let kind = Kind { name: "JUnit file", recognises: &Check::is_junit };
    let junit = OutputFile::check_optional(&args.junit, &inputs, kind)?;
    let kind = Kind { name: "Markdown file", recognises: &Check::is_markdown };
    let markdown = OutputFile::check_optional(&args.markdown, &inputs, kind)?;
    let names = input::names_of(&args.files);
    let mut checks = Vec::new();
    let open = |path: &PathBuf| Input::open(path, args.program.name());
    for path in &args.files {
        let mut recording = open(path)?;
        let mut baseline = args.baseline.as_ref().map(open).transpose()?;
        let baseline = baseline.as_mut().map(|baseline| baseline as &mut dyn RowReader);
        checks.push(frametare_gate::check_rows(&gates, &mut recording, baseline)?);
    }
    let checks = Vec::from_iter(names.iter().map(String::as_str).zip(&checks));
    let pages = Vec::from_iter(checks.iter().map(|(name, check)| check.markdown(name)));
    for (file, text) in [(junit, Check::junit(&checks)), (markdown, pages.join("\n"))] {
        file.map(|file| file.write(|out| out.write_all(text.as_bytes()))).transpose()?;
    }
    print_checks(&checks, args.json)?;
    let failed = checks.iter().filter(|(_, check)| !check.passed);
    let failures = Vec::from_iter(failed.map(|(name, check)| format!("{name} {}", check.verdict)));
    ensure!(failures.is_empty(), Failure::Verdict(failures.join("; ")));
    Ok(())
}

fn print_checks(checks: &[(&str, &Check)], json: bool) -> Result<()> {
    if let [(_, only)] = checks {
        output::print_as(json, only)?;
        output::warn(&only.warnings);
        return Ok(());
    }
    if json {
        let files = checks.iter().map(|(name, check)| {
            let mut file = json!(check);
            file["file"] = (*name).into();
            file
        });
        let passed = checks.iter().all(|(_, check)| check.passed);
        let files = Vec::from_iter(files);
        output::print_json(&json!({ "format": 1, "passed": passed, "files": files }))?;
    } else {
        for (name, check) in checks {
            output::print(|out| writeln!(out, "{}\n{check}", printable(name)))?;
        }
    }
    checks.iter().for_each(|(name, check)| output::warn_about(name, &check.warnings));
    Ok(())
}

pub const COMPARISON_MARKDOWN: Kind =
    Kind { name: "Markdown file", recognises: &Comparison::is_markdown };

pub fn compare(args: &CompareArgs) -> Result<()> {
    let paths = [&args.base[..], &args.with].concat();
    let markdown = OutputFile::check_optional(&args.verdict.markdown, &paths, COMPARISON_MARKDOWN)?;
    let output = ComparisonOutput { flags: &args.verdict, markdown };
    let (names, scope) = (input::names_of(&paths), scope(&args.scope));
    let run = |(path, name): (&PathBuf, &String)| {
        run_of(name, &mut Input::open(path, args.program.name())?, &scope)
    };
    let runs = paths.iter().zip(&names).map(run).collect::<Result<Vec<_>>>()?;
    output.conclude(&compare_runs(&runs, args.base.len()))
}

/// How a comparison is to be given.
pub struct ComparisonOutput<'a> {
    pub flags: &'a VerdictArgs,
    pub markdown: Option<OutputFile<'a>>,
}

impl ComparisonOutput<'_> {
    pub fn conclude(self, comparison: &Comparison) -> Result<()> {
        let flags = self.flags;
        self.markdown.map(|file| file.write_text(&comparison.markdown())).transpose()?;
        if let Some(table) = comparison.other_table().filter(|_| flags.all && !flags.json) {
            output::print(|out| writeln!(out, "{table}"))?;
        }
        output::print_as(flags.json, comparison)?;
        output::warn(&comparison.warnings);
        let reason =
            comparison.reasons.first().map(|reason| format!(": {reason}")).unwrap_or_default();
        match comparison.verdict {
            Direction::Worse if flags.fail_if_worse => {
                bail!(Failure::Verdict(format!("the new side is worse{reason}")))
            }
            Direction::Unknown if flags.fail_if_worse => {
                bail!(Failure::Verdict(format!("the sides cannot be compared{reason}")))
            }
            _ => Ok(()),
        }
    }
}

pub fn run_of(name: &str, recording: &mut Input, scope: &Scope) -> Result<Run> {
    Run::read(name, recording, scope).map_err(|error| error_in(name, error))
}

/// An error of reading has the file's name already.
pub fn error_in(name: &str, error: AnalysisError) -> anyhow::Error {
    match error {
        AnalysisError::Span(error) => anyhow!("in {name}: {error}"),
        other => other.into(),
    }
}

/// The first `base_runs` against the rest.
pub fn compare_runs(runs: &[Run], base_runs: usize) -> Comparison {
    let runs = Vec::from_iter(runs);
    frametare_gate::compare(&runs[..base_runs], &runs[base_runs..])
}

pub fn preset(name: &str) -> Result<()> {
    let mut texts = PRESETS.iter().filter(|(preset, _)| *preset == name);
    output::print(|out| texts.try_for_each(|(_, text)| out.write_all(text.as_bytes())))
}
