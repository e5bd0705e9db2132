//! `frametare bench`: records two builds in turns, and compares them.

mod runner;

use std::time::Instant;

use anyhow::{Result, bail};
use frametare_record::source::StopFlag;

use self::runner::{Runner, Side};
use crate::{
    args::BenchArgs,
    failure::Failure,
    gates::{self, ComparisonOutput},
    input::Input,
    output,
    output_file::{self, OutputFile},
    reading, signals,
};

pub fn run(args: &BenchArgs) -> Result<()> {
    let stop = StopFlag::default();
    let runner = Runner::new(args, &stop)?;
    let markdown =
        OutputFile::check_optional(&args.verdict.markdown, &[], gates::COMPARISON_MARKDOWN)?;
    output_file::create_empty_folder(&args.output)?;
    if let Some(path) = &args.verdict.markdown
        && path.parent().is_some_and(|folder| folder != "" && !folder.is_dir())
    {
        bail!("cannot write {}: there is no such folder; make it first", path.display());
    }
    signals::stop_recording_on_signal(&stop)?;

    let scope = gates::scope(&args.scope);
    let turns = turns(args.runs);
    let began = Instant::now();
    let (mut base, mut new) = (Vec::new(), Vec::new());
    for (done, (side, number)) in (0..).zip(&turns) {
        let name = number.map_or(format!("warm-up-{side}"), |number| format!("{side}-{number}"));
        let each = began.elapsed().checked_div(done).or(runner.duration());
        let left = each.map(|each| each * (turns.len() as u32 - done));
        let left =
            left.map(|left| format!(", about {} s left", left.as_secs())).unwrap_or_default();
        output::say(&format!("run {} of {}: {name}{left}", done + 1, turns.len()));
        let path = runner.record(*side, &name).map_err(|problem| {
            let log = runner.log_path(&name).display().to_string();
            Failure::Source(format!("the run {name} failed: {problem}; its output is in {log}"))
        })?;
        match (number, side) {
            // A wrong --from should not wait for all the runs.
            (None, _) => _ = gates::run_of(&name, &mut Input::open(&path, None)?, &scope)?,
            (_, Side::Base) => base.push(path),
            (_, Side::New) => new.push(path),
        }
    }

    let (base_count, paths) = (base.len(), [base, new].concat());
    let (page, comparison) = reading::comparison_page(&paths, base_count, &scope, None, &[])?;
    let page_path = args.output.join("report.html");
    OutputFile::check(&page_path, &[], output_file::REPORT)?.write_text(&page)?;
    ComparisonOutput { flags: &args.verdict, markdown }.conclude(&comparison)
}

/// A warm-up of each side, which has no number, and then pairs.
///
/// The pairs are in Thue-Morse order (AB BA BA AB …), so that a machine which drifts favours neither side.
fn turns(runs: u32) -> Vec<(Side, Option<u32>)> {
    let pairs = (0..runs).flat_map(|pair| {
        let sides = match pair.count_ones() % 2 {
            0 => [Side::Base, Side::New],
            _ => [Side::New, Side::Base],
        };
        sides.map(|side| (side, Some(pair + 1)))
    });
    [(Side::Base, None), (Side::New, None)].into_iter().chain(pairs).collect()
}
