//! The arguments of the commands that give verdicts.

use std::{ffi::OsString, path::PathBuf, time::Duration};

use clap::{ArgGroup, Args, ValueEnum};
use frametare_record::source::parse_time;

use super::{
    shared::{FileArgs, ProgramArg, SamplingArgs},
    sources::{ForBench, SourceArgs},
};

#[derive(Args)]
pub struct VerifyArgs {
    /// A recording, or a directory from `accept`
    #[arg(value_name = "FILE|DIR")]
    pub path: PathBuf,
    /// Fail unless the attempt passed on a real device
    #[arg(long)]
    pub device: bool,
    /// Fail unless the attempt has this seal, which `accept` printed
    #[arg(long, value_name = "SHA256")]
    pub seal: Option<String>,
    /// Print the attempt's verdict as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct ScopeArgs {
    /// Judge the frames of this window, or of this program in a log [default: the one with most frames]
    #[arg(long, value_name = "NAME")]
    pub stream: Option<String>,
    /// Start at this marker or time, such as 30s
    #[arg(long, value_name = "MARKER|TIME")]
    pub from: Option<String>,
    /// End at this marker or time
    #[arg(long, value_name = "MARKER|TIME")]
    pub to: Option<String>,
}

#[derive(Args)]
#[command(group(ArgGroup::new("rules").required(true).multiple(true).args(["require", "gate"])))]
pub struct CheckArgs {
    /// Recordings, or any logs that `import` reads. Each must pass
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// A rule, such as 'frames.p95_ms <= 16.7' or 'delta(process.memory.median) <= 20MiB'
    #[arg(long, value_name = "RULE")]
    pub require: Vec<String>,
    /// A TOML file of rules, or a preset: ios-renderer or overhead
    #[arg(long, value_name = "GATE.toml")]
    pub gate: Vec<PathBuf>,
    /// The recording that delta and ratio are taken against
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Apply the rules to each step of this name, which runs from its marker to the next
    #[arg(long, value_name = "NAME", conflicts_with_all = ["from", "to"])]
    pub step: Option<String>,
    /// How much of its span must have data for a rule to pass [default: 90%, and 50% for frames]
    #[arg(long, value_name = "PERCENT")]
    pub min_coverage: Option<frametare_gate::MinCoverage>,
    #[command(flatten)]
    pub scope: ScopeArgs,
    #[command(flatten)]
    pub program: ProgramArg,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Also write JUnit XML
    #[arg(long, value_name = "OUT")]
    pub junit: Option<PathBuf>,
    /// Also write Markdown
    #[arg(long, value_name = "OUT")]
    pub markdown: Option<PathBuf>,
}

#[derive(Args)]
pub struct CompareArgs {
    /// The runs from before: recordings, or any logs that `import` reads
    #[arg(required = true)]
    pub base: Vec<PathBuf>,
    /// The runs from after
    #[arg(long, required = true, value_name = "NEW", num_args = 1..)]
    pub with: Vec<PathBuf>,
    #[command(flatten)]
    pub scope: ScopeArgs,
    #[command(flatten)]
    pub program: ProgramArg,
    #[command(flatten)]
    pub verdict: VerdictArgs,
}

#[derive(Args)]
pub struct VerdictArgs {
    /// Exit 1 if the new side is worse overall, or if the sides cannot be compared
    #[arg(long)]
    pub fail_if_worse: bool,
    /// Also show every other figure that a rule can name
    #[arg(long)]
    pub all: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Also write Markdown for a pull request
    #[arg(long, value_name = "OUT")]
    pub markdown: Option<PathBuf>,
}

#[derive(Args)]
pub struct BenchArgs {
    /// The shell command that runs the old build. With a phone, the one that installs it
    #[arg(long, value_name = "COMMAND")]
    pub base: OsString,
    /// The same for the new build
    #[arg(long, value_name = "COMMAND")]
    pub new: OsString,
    /// A new folder for the recordings, their logs and the report
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
    /// How many runs of each side, after one of each to warm up
    #[arg(long, value_name = "N", default_value = "5", value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub runs: u32,
    /// On a busy machine, add runs up to this many a side while the answer is open [default: 3 times --runs]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=3000))]
    pub max_runs: Option<u32>,
    /// Start a desktop's script after this long, if the app has not drawn a frame by then
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = parse_time, requires = "script")]
    pub script_wait: Duration,
    /// Stop each run after this long, or this long after its script starts [default: 10s, or when the script ends]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub duration: Option<Duration>,
    #[command(flatten)]
    pub verdict: VerdictArgs,
    #[command(flatten)]
    pub scope: ScopeArgs,
    #[command(flatten, next_help_heading = "As for record")]
    pub sampling: SamplingArgs,
    #[command(flatten)]
    pub file: FileArgs,
    #[command(flatten)]
    pub source: SourceArgs<ForBench>,
    /// The script that drives the app in each run. It is not measured, and the run ends with it
    #[arg(last = true)]
    pub script: Vec<OsString>,
}

#[derive(Args)]
pub struct HistoryArgs {
    /// Recordings, or any logs that `import` reads
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Runs with the same value of this tag are one build [default: each file is a build]
    #[arg(long, value_name = "TAG")]
    pub by: Option<String>,
    /// The order of the builds
    #[arg(long, value_enum, default_value = "time")]
    pub order: Order,
    #[command(flatten)]
    pub scope: ScopeArgs,
    #[command(flatten)]
    pub program: ProgramArg,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Also write a page with a plot of each figure
    #[arg(short, long, value_name = "PAGE.html")]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Order {
    /// By when each build's first run was recorded
    Time,
    /// By the tag's values, with v1.9 before v1.10
    Tag,
    /// By the history of the git repository here, in which the tag's values are commits or tags
    Git,
}

#[derive(Args)]
pub struct AcceptArgs {
    /// The plan
    #[arg(value_name = "PLAN.toml")]
    pub plan: PathBuf,
    /// A new directory for the attempt
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
    /// Print the verdict as JSON
    #[arg(long)]
    pub json: bool,
}
