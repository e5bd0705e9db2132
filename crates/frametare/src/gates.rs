//! `frametare check`, `compare` and `preset`.

use std::{path::PathBuf, slice};

use anyhow::{Result, anyhow};
use frametare_core::RowReader;
use frametare_gate::{Check, Comparison, Direction, Gate, PRESETS, Run, Scope};
use frametare_report::AnalysisError;

use crate::{
    args::{CheckArgs, CompareArgs, ScopeArgs},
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
    if !args.gate.is_empty() && scope != Scope::default() {
        return Err(anyhow!(
            "a gate sets its own stream and span; put them there, or use only --require"
        )
        .into());
    }
    gates.extend(
        (!args.require.is_empty()).then(|| Gate::of_rules("require", &args.require, scope)),
    );
    if let Some(min_coverage) = args.min_coverage {
        gates = gates.into_iter().map(|gate| gate.with_min_coverage(min_coverage)).collect();
    }
    if args.junit.is_some() && args.junit == args.markdown {
        return Err(anyhow!("--junit and --markdown name the same file; give each its own").into());
    }
    let inputs = [slice::from_ref(&args.file), args.baseline.as_slice(), &args.gate].concat();
    let kind = Kind { name: "JUnit file", recognises: &Check::is_junit };
    let junit = args.junit.as_deref().map(|path| OutputFile::check(path, &inputs, kind));
    let kind = Kind { name: "Markdown file", recognises: &Check::is_markdown };
    let markdown = args.markdown.as_deref().map(|path| OutputFile::check(path, &inputs, kind));
    let (junit, markdown) = (junit.transpose()?, markdown.transpose()?);
    let mut recording = Input::open(&args.file, args.program.name())?;
    let mut baseline =
        args.baseline.as_deref().map(|path| Input::open(path, args.program.name())).transpose()?;
    let baseline = baseline.as_mut().map(|baseline| baseline as &mut dyn RowReader);
    let check = frametare_gate::check_rows(&gates, &mut recording, baseline)?;

    let name = input::name_of(&args.file);
    for (file, text) in [(junit, check.junit(&name)), (markdown, check.markdown(&name))] {
        file.map(|file| file.write(|out| out.write_all(text.as_bytes()))).transpose()?;
    }
    output::print_as(args.json, &check)?;
    output::warn(&check.warnings);
    if check.passed { Ok(()) } else { Err(Failure::Verdict(anyhow!("{name} {}", check.verdict))) }
}

pub fn compare(args: &CompareArgs) -> Outcome {
    let paths = [&args.base[..], &args.with].concat();
    let (names, scope) = (input::names_of(&paths), scope(&args.scope));
    let run = |(path, name): (&PathBuf, &String)| {
        run_of(name, &mut Input::open(path, args.program.name())?, &scope)
    };
    let runs = paths.iter().zip(&names).map(run).collect::<Result<Vec<_>>>()?;
    let comparison = compare_runs(&runs, args.base.len());
    if let Some(table) = comparison.other_table().filter(|_| args.all && !args.json) {
        output::print(|out| writeln!(out, "{table}"))?;
    }
    output::print_as(args.json, &comparison)?;
    output::warn(&comparison.warnings);
    let reason = comparison.reasons.first().map(|it| format!(": {it}")).unwrap_or_default();
    match comparison.verdict {
        Direction::Worse if args.fail_if_worse => {
            Err(Failure::Verdict(anyhow!("the new side is worse{reason}")))
        }
        Direction::Unknown if args.fail_if_worse => {
            Err(Failure::Verdict(anyhow!("the sides cannot be compared{reason}")))
        }
        _ => Ok(()),
    }
}

pub fn run_of(name: &str, recording: &mut Input, scope: &Scope) -> Result<Run> {
    Run::read(name, recording, scope).map_err(|error| match error {
        AnalysisError::Span(error) => anyhow!("in {name}: {error}"),
        other => other.into(),
    })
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
