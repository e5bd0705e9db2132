//! `frametare check`, `compare` and `preset`.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use frametare_core::RowReader;
use frametare_gate::{Check, Comparison, Direction, Gate, PRESETS, Run, Scope};
use frametare_report::{AnalysisError, format::printable};
use serde_json::json;

use crate::{
    args::{CheckArgs, CompareArgs, ScopeArgs, VerdictArgs},
    failure::{Failure, Outcome},
    input::{self, Input},
    output,
    output_file::{Kind, OutputFile},
};

pub fn scope(ScopeArgs { stream, from, to }: &ScopeArgs) -> Scope {
    Scope { stream: stream.clone(), from: from.clone(), to: to.clone(), first_slots: None }
}

pub fn check(args: &CheckArgs) -> Outcome {
    let mut gates = args.gate.iter().map(|gate| Gate::open(gate)).collect::<Result<Vec<_>, _>>()?;
    let scope = scope(&args.scope);
    if !args.gate.is_empty() && (scope != Scope::default() || args.step.is_some()) {
        return Err(anyhow!(
            "a gate sets its own stream and span; put them there, or use only --require"
        )
        .into());
    }
    gates.extend(
        (!args.require.is_empty()).then(|| Gate::of_rules("require", &args.require, scope)),
    );
    if let Some(step) = &args.step {
        gates = gates.into_iter().map(|gate| gate.with_step(step)).collect();
    }
    if let Some(min_coverage) = args.min_coverage {
        gates = gates.into_iter().map(|gate| gate.with_min_coverage(min_coverage)).collect();
    }
    if args.junit.is_some() && args.junit == args.markdown {
        return Err(anyhow!("--junit and --markdown name the same file; give each its own").into());
    }
    let inputs = [&args.files, args.baseline.as_slice(), &args.gate].concat();
    let kind = Kind { name: "JUnit file", recognises: &Check::is_junit };
    let junit = args.junit.as_deref().map(|path| OutputFile::check(path, &inputs, kind));
    let kind = Kind { name: "Markdown file", recognises: &Check::is_markdown };
    let markdown = args.markdown.as_deref().map(|path| OutputFile::check(path, &inputs, kind));
    let (junit, markdown) = (junit.transpose()?, markdown.transpose()?);
    let names = input::names_of(&args.files);
    let mut checks = Vec::new();
    for path in &args.files {
        let mut recording = Input::open(path, args.program.name())?;
        let mut baseline = args
            .baseline
            .as_deref()
            .map(|path| Input::open(path, args.program.name()))
            .transpose()?;
        let baseline = baseline.as_mut().map(|baseline| baseline as &mut dyn RowReader);
        checks.push(frametare_gate::check_rows(&gates, &mut recording, baseline)?);
    }
    let checks = Vec::from_iter(names.iter().map(String::as_str).zip(&checks));
    let pages = Vec::from_iter(checks.iter().map(|(name, check)| check.markdown(name)));
    for (file, text) in [(junit, Check::junit_of_all(&checks)), (markdown, pages.join("\n"))] {
        file.map(|file| file.write(|out| out.write_all(text.as_bytes()))).transpose()?;
    }
    print_checks(&checks, args.json)?;
    let failed = checks.iter().filter(|(_, check)| !check.passed);
    match failed
        .map(|(name, check)| format!("{name} {}", check.verdict))
        .reduce(|all, one| format!("{all}; {one}"))
    {
        Some(failures) => Err(Failure::Verdict(anyhow!(failures))),
        None => Ok(()),
    }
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
        output::print_json(
            &json!({ "format": 1, "passed": passed, "files": Vec::from_iter(files) }),
        )?;
    } else {
        output::print(|out| {
            checks
                .iter()
                .try_for_each(|(name, check)| writeln!(out, "{}\n{check}", printable(name)))
        })?;
    }
    for (name, check) in checks {
        output::warn(&Vec::from_iter(check.warnings.iter().map(|it| format!("{name}: {it}"))));
    }
    Ok(())
}

pub const COMPARISON_MARKDOWN: Kind =
    Kind { name: "Markdown file", recognises: &Comparison::is_markdown };

pub fn compare(args: &CompareArgs) -> Outcome {
    let paths = [&args.base[..], &args.with].concat();
    let markdown = args
        .verdict
        .markdown
        .as_deref()
        .map(|path| OutputFile::check(path, &paths, COMPARISON_MARKDOWN));
    let output = ComparisonOutput { flags: &args.verdict, markdown: markdown.transpose()? };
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
    pub fn conclude(self, comparison: &Comparison) -> Outcome {
        let flags = self.flags;
        self.markdown.map(|file| file.write_text(&comparison.markdown())).transpose()?;
        if let Some(table) = comparison.other_table().filter(|_| flags.all && !flags.json) {
            output::print(|out| writeln!(out, "{table}"))?;
        }
        output::print_as(flags.json, comparison)?;
        output::warn(&comparison.warnings);
        let reason = comparison.reasons.first().map(|it| format!(": {it}")).unwrap_or_default();
        match comparison.verdict {
            Direction::Worse if flags.fail_if_worse => {
                Err(Failure::Verdict(anyhow!("the new side is worse{reason}")))
            }
            Direction::Unknown if flags.fail_if_worse => {
                Err(Failure::Verdict(anyhow!("the sides cannot be compared{reason}")))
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

pub fn preset(name: &str) -> Outcome {
    let mut texts = PRESETS.iter().filter(|(preset, _)| *preset == name);
    Ok(output::print(|out| texts.try_for_each(|(_, text)| out.write_all(text.as_bytes())))?)
}
