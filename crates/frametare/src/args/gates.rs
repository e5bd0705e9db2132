//! The arguments of the commands that give verdicts.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::ProgramArg;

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
    /// The window, swapchain or log's program that `frames` stands for [default: the main one]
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
    /// A recording, or any log that `import` reads
    pub file: PathBuf,
    /// A rule, such as 'frames.p95_ms <= 16.7' or 'delta(process.memory.median) <= 20MiB'
    #[arg(long, value_name = "RULE")]
    pub require: Vec<String>,
    /// A TOML file of rules, or a preset: ios-renderer or overhead
    #[arg(long, value_name = "GATE.toml")]
    pub gate: Vec<PathBuf>,
    /// The recording that delta and ratio are taken against
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// How much of its span a rule's evidence must cover [default: 90%, and 50% for frames]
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
    /// Exit 1 if the new side is worse over all figures, or if the sides cannot be compared
    #[arg(long)]
    pub fail_if_worse: bool,
    /// Also show every other figure that a rule can name
    #[arg(long)]
    pub all: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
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
