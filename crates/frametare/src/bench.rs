//! `frametare bench`: records two builds in turns, and compares them.

mod runner;

use std::time::Instant;

use anyhow::{Context, anyhow};
use frametare_source::StopFlag;

use self::runner::{Runner, Side};
use crate::{
    args::BenchArgs,
    failure::{Failure, Outcome},
    gates::{self, ComparisonOutput},
    input::Input,
    output,
    output_file::{self, OutputFile},
    reading, signals,
};

pub fn run(args: &BenchArgs) -> Outcome {
    let stop = StopFlag::default();
    let runner = Runner::new(args, &stop)?;
    let markdown = args
        .verdict
        .markdown
        .as_deref()
        .map(|path| OutputFile::check(path, &[], gates::COMPARISON_MARKDOWN))
        .transpose()?;
    output_file::create_empty_folder(&args.output)?;
    if let Some(path) = &args.verdict.markdown
        && path.parent().is_some_and(|folder| folder != "" && !folder.is_dir())
    {
        return Err(anyhow!(
            "cannot write {}: there is no such folder; make it first",
            path.display()
        )
        .into());
    }
    signals::stop_recording_on_signal(&stop).context("cannot catch signals")?;

    let turns = turns(args.runs);
    let began = Instant::now();
    let (mut base, mut new) = (Vec::new(), Vec::new());
    for (done, (side, number)) in (0..).zip(&turns) {
        let name = number.map_or(format!("warm-up-{side}"), |number| format!("{side}-{number}"));
        let each = began.elapsed().checked_div(done).or(runner.duration());
        let left = each.map(|each| {
            format!(", about {} s left", (each * (turns.len() as u32 - done)).as_secs())
        });
        output::say(&format!(
            "run {} of {}: {name}{}",
            done + 1,
            turns.len(),
            left.unwrap_or_default()
        ));
        let path = runner.record(*side, &name).map_err(|problem| {
            let log = runner.log_path(&name);
            Failure::Source(anyhow!(
                "the run {name} failed: {problem}; its output is in {}",
                log.display()
            ))
        })?;
        if number.is_none() {
            // A wrong --from should not wait for all the runs.
            gates::run_of(&name, &mut Input::open(&path, None)?, &gates::scope(&args.scope))?;
        }
        if *side == Side::Base { &mut base } else { &mut new }.extend(number.map(|_| path));
    }

    let (base_count, paths) = (base.len(), [base, new].concat());
    let (page, comparison) =
        reading::comparison_page(&paths, base_count, &gates::scope(&args.scope), None, &[])?;
    let page_path = args.output.join("report.html");
    OutputFile::check(&page_path, &[], output_file::REPORT)?.write_text(&page)?;
    ComparisonOutput { flags: &args.verdict, markdown }.conclude(&comparison)
}

/// A warm-up of each side, which has no number, and then pairs.
///
/// The pairs are in Thue-Morse order (AB BA BA AB …), so that a machine which drifts favours neither side.
fn turns(runs: u32) -> Vec<(Side, Option<u32>)> {
    let pairs = (0..runs).flat_map(|pair| {
        let sides = if pair.count_ones() % 2 == 0 {
            [Side::Base, Side::New]
        } else {
            [Side::New, Side::Base]
        };
        sides.map(|side| (side, Some(pair + 1)))
    });
    [(Side::Base, None), (Side::New, None)].into_iter().chain(pairs).collect()
}
