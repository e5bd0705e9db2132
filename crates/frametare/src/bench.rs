//! `frametare bench`: records two builds in turns, and compares them.

mod core_wait;
mod load;
mod runner;
mod script;

use std::{path::PathBuf, time::Instant};

use anyhow::{Result, bail, ensure};
use frametare_gate::{BenchRecord, Command, Commands, Comparison, Run, RunLoad, Scope};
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

/// Without `--max-runs`, a side gets at most this many times `--runs`.
const MAX_RUNS_FACTOR: u32 = 3;

pub fn run(args: &BenchArgs) -> Result<()> {
    let max_runs = args.max_runs.unwrap_or(MAX_RUNS_FACTOR * args.runs);
    ensure!(
        max_runs >= args.runs,
        "--max-runs is {max_runs}, and --runs is {}; give it at least that",
        args.runs
    );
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

    let mut bench = Bench::new(runner, gates::scope(&args.scope), args.runs);
    [Side::Base, Side::New].into_iter().try_for_each(|side| bench.record(side, None))?;
    (0..args.runs).try_for_each(|pair| bench.record_pair(pair))?;
    let mut wants_more = bench.wants_more_runs();
    while wants_more && bench.planned_pairs < max_runs {
        output::say(&format!(
            "the machine is busy and the answer is open, so each side gets another run, of at most {max_runs}"
        ));
        bench.planned_pairs += 1;
        bench.record_pair(bench.planned_pairs - 1)?;
        wants_more = bench.wants_more_runs();
    }

    let record = BenchRecord {
        is_machine_busy: bench.is_machine_busy(),
        added_runs: bench.planned_pairs - args.runs,
        max_runs,
        is_still_open: wants_more,
        runs: bench.loads,
    };
    OutputFile::check(&args.output.join("bench.json"), &[], RECORD)?
        .write_text(&format!("{:#}\n", serde_json::json!(record)))?;
    let paths = Vec::from_iter(bench.base.iter().chain(&bench.new).map(|(path, _)| path.clone()));
    let amend = |comparison: &mut Comparison| {
        comparison.commands = commands(args);
        comparison.bench = Some(record);
    };
    let (page, comparison) =
        reading::comparison_page(&paths, bench.base.len(), &bench.scope, None, &[], amend)?;
    let page_path = args.output.join("report.html");
    OutputFile::check(&page_path, &[], output_file::REPORT)?.write_text(&page)?;
    ComparisonOutput { flags: &args.verdict, markdown }.conclude(&comparison)
}

/// The folder was empty, so there is no earlier one to replace.
const RECORD: output_file::Kind =
    output_file::Kind { name: "record of a bench", recognises: &|_| false };

/// A recording has only `sh -c …`, since it takes the whole line for one value.
fn commands(args: &BenchArgs) -> Commands {
    let script = Vec::from_iter(args.script.iter().map(|word| word.to_string_lossy().into_owned()));
    let [base, new] = [&args.base, &args.new].map(|line| {
        let mut commands = vec![Command::of_shell_line(&line.to_string_lossy())];
        if !script.is_empty() {
            commands.push(Command::of_script(&script));
        }
        commands
    });
    Commands { base, new }
}

/// The runs so far. Every one but the warm-ups counts, whatever it shows.
struct Bench<'a> {
    runner: Runner<'a>,
    scope: Scope,
    planned_pairs: u32,
    began: Instant,
    /// With the warm-ups.
    runs_done: u32,
    base: Vec<(PathBuf, Run)>,
    new: Vec<(PathBuf, Run)>,
    loads: Vec<RunLoad>,
}

impl<'a> Bench<'a> {
    fn new(runner: Runner<'a>, scope: Scope, planned_pairs: u32) -> Self {
        let (base, new, loads) = Default::default();
        Self { runner, scope, planned_pairs, began: Instant::now(), runs_done: 0, base, new, loads }
    }

    /// The pairs are in Thue-Morse order (AB BA BA AB …), so that a machine which drifts favours neither side.
    fn record_pair(&mut self, pair: u32) -> Result<()> {
        let sides = match pair.count_ones() % 2 {
            0 => [Side::Base, Side::New],
            _ => [Side::New, Side::Base],
        };
        sides.into_iter().try_for_each(|side| self.record(side, Some(pair + 1)))
    }

    /// A warm-up has no number.
    fn record(&mut self, side: Side, number: Option<u32>) -> Result<()> {
        let name = number.map_or(format!("warm-up-{side}"), |number| format!("{side}-{number}"));
        self.announce(&name);
        let (path, usage) = self.runner.record(side, &name).map_err(|problem| {
            let log = self.runner.log_path(&name).display().to_string();
            Failure::Source(format!("the run {name} failed: {problem}; its output is in {log}"))
        })?;
        self.runs_done += 1;
        // A warm-up is read too, since a wrong --from should not wait for all the runs.
        let mut recording = Input::open(&path, None)?;
        let run = gates::run_of(&name, &mut recording, &self.scope)?;
        if number.is_none() {
            return Ok(());
        }
        let load = usage.into_load(&name, side.name(), &mut recording, &self.scope)?;
        if let Some(other_pct) = load.other_cpu_pct.filter(|_| load.is_busy) {
            let cores = other_pct / 100.0;
            let wait = load
                .core_wait_pct
                .map(|pct| format!(", and the app waited for a core for {pct:.0}% of the time"));
            output::say(&format!(
                "the machine is busy: during {name} other work used {cores:.1} cores{}",
                wait.unwrap_or_default()
            ));
        }
        self.loads.push(load);
        match side {
            Side::Base => self.base.push((path, run)),
            Side::New => self.new.push((path, run)),
        }
        Ok(())
    }

    fn announce(&self, name: &str) {
        let (done, planned) = (self.runs_done, 2 + 2 * self.planned_pairs);
        let each = self.began.elapsed().checked_div(done).or(self.runner.duration());
        let left =
            each.map(|each| format!(", about {} s left", (each * (planned - done)).as_secs()));
        output::say(&format!("run {} of {planned}: {name}{}", done + 1, left.unwrap_or_default()));
    }

    fn is_machine_busy(&self) -> bool {
        self.loads.iter().any(|load| load.is_busy)
    }

    fn wants_more_runs(&self) -> bool {
        let [base, new] =
            [&self.base, &self.new].map(|side| Vec::from_iter(side.iter().map(|(_, run)| run)));
        self.is_machine_busy() && frametare_gate::is_answer_open(&base, &new)
    }
}
