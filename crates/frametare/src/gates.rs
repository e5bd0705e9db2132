//! `frametare check`, `compare` and `preset`.

use std::{path::PathBuf, slice};

use anyhow::{Context, Result, anyhow};
use frametare_core::Recording;
use frametare_gate::{Comparison, Direction, Gate, PRESETS, Run, Scope};

use crate::{
    args::{CheckArgs, CompareArgs, ScopeArgs},
    failure::{Failure, Outcome},
    input, output,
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
    let (recording, baseline) =
        (input::open(&args.file)?, args.baseline.as_deref().map(input::open).transpose()?);
    let check = frametare_gate::check(&gates, &recording, baseline.as_ref())?;

    let name = input::name_of(&args.file);
    let inputs = [slice::from_ref(&args.file), args.baseline.as_slice(), &args.gate].concat();
    for (path, text) in [(&args.junit, check.junit(&name)), (&args.markdown, check.markdown(&name))]
    {
        path.iter().try_for_each(|path| {
            output::write_file(path, &inputs, |out| out.write_all(text.as_bytes()))
        })?;
    }
    output::print_as(args.json, &check)?;
    output::warn(&check.warnings);
    if check.passed { Ok(()) } else { Err(Failure::Verdict(anyhow!("{name} {}", check.verdict))) }
}

pub fn compare(args: &CompareArgs) -> Outcome {
    let paths = [&args.base[..], &args.with].concat();
    let (names, scope) = (input::names_of(&paths), scope(&args.scope));
    let run = |(path, name): (&PathBuf, &String)| run_of(name, &input::open(path)?, &scope);
    let runs = paths.iter().zip(&names).map(run).collect::<Result<Vec<_>>>()?;
    let comparison = compare_runs(&runs, args.base.len());
    output::print_as(args.json, &comparison)?;
    output::warn(&comparison.warnings);
    match comparison.verdict {
        Direction::Worse if args.fail_if_worse => {
            Err(Failure::Verdict(anyhow!("the new side is worse")))
        }
        Direction::Unknown if args.fail_if_worse => Err(Failure::Verdict(anyhow!(
            "the sides cannot be compared: a run is short, incomplete or altered, or the new side lacks a figure"
        ))),
        _ => Ok(()),
    }
}

pub fn run_of(name: &str, recording: &Recording, scope: &Scope) -> Result<Run> {
    Run::of(name, recording, scope).with_context(|| format!("in {name}"))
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
