//! The arguments. Their names are a contract.

mod gates;
mod overlay;
mod shared;
mod sources;

use std::{ffi::OsString, path::PathBuf, time::Duration};

use clap::{Args, Parser, Subcommand, ValueEnum};
use frametare_record::source::parse_time;

pub use self::gates::{
    AcceptArgs, BenchArgs, CheckArgs, CompareArgs, HistoryArgs, Order, ScopeArgs, VerdictArgs,
    VerifyArgs,
};
pub use self::overlay::{Corner, NamedKey, PanelArgs};
use self::shared::{FileArgs, ProgramArg, SamplingArgs, label, tag};
use self::sources::{ForListing, ForPreparing, ForQualifying, ForRecording, SourceArgs};

#[derive(Parser)]
#[command(
    version,
    about,
    after_help = "Exit status: 0 fine; 1 a verdict failed; 2 wrong usage or unreadable input; 3 a source failed, or the recorded command did."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Record a command, a running process, an iPhone or an Android app into a .tare file
    Record(RecordArgs),
    /// Show the frame rate, what limits it and the last hitch's cause, inside any OpenGL or Vulkan app
    #[command(
        override_usage = "frametare overlay [OPTIONS] -- <COMMAND>...",
        mut_args(overlay::reword)
    )]
    Overlay(OverlayArgs),
    /// Start a named step in a running recording, from a script
    Mark(MarkArgs),
    /// Say whether a recording or a log is smooth, and what to fix
    Summary(SummaryArgs),
    /// Write one HTML page with the findings, figures and plots of one run or several
    #[command(mut_arg("stream", |flag| flag.help("Only with --with: compare this window, swapchain or layer [default: the main one]")))]
    Report(ReportArgs),
    /// Write a recording as CSV, JSON Lines or a Perfetto trace, or many as Parquet tables
    Export(ExportArgs),
    #[command(about = format!("Turn a log of {} into a recording", frametare_record::logs::format_names()))]
    Import(ImportArgs),
    /// Check that a recording, or a folder from `accept`, is whole and unchanged
    Verify(VerifyArgs),
    /// Check recordings against rules, and exit 1 if one fails
    Check(CheckArgs),
    /// Say whether one side's recordings are better or worse than the other's
    Compare(CompareArgs),
    /// Record a base and a new build in turns, and compare them
    Bench(BenchArgs),
    /// Show each figure's trend over many builds, and name the build at which it changed
    History(HistoryArgs),
    /// Record and check several rounds by a plan, with no retries
    Accept(AcceptArgs),
    /// Print a built-in gate, to read or to edit
    Preset {
        /// Which gate
        #[arg(value_parser = frametare_gate::PRESETS.map(|(name, _)| name))]
        name: String,
    },
    /// List iPhones, iPads and Android devices, and what stops each from being recorded
    Devices(DevicesArgs),
    /// Make an iPhone ready: show its Developer Mode switch, and mount the developer image
    Prepare(PrepareArgs),
    /// Test a device's connection and sample rate for 20 s
    Qualify(QualifyArgs),
    /// Say what this machine can record, and what to do about the rest
    Doctor {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Write the man pages into a folder
    Man {
        /// An existing folder
        folder: PathBuf,
    },
    /// Print the completion script for a shell
    Completions {
        /// Which shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct RecordArgs {
    /// The new file [default: frametare-DATE-TIME.tare]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Stop, and stop a launched command, after this long, such as 140s or 2m [default: when the process ends, or at Ctrl-C]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub duration: Option<Duration>,
    #[command(flatten)]
    pub sampling: SamplingArgs,
    #[command(flatten)]
    pub file: FileArgs,
    /// Show the report in a browser while recording, with a button for markers
    #[arg(long)]
    pub live: bool,
    /// Show the figures inside the command's window too
    #[arg(long, value_name = "CORNER", num_args = 0..=1, require_equals = true, default_missing_value = "top-right")]
    pub overlay: Option<Corner>,
    /// Show no progress but warnings
    #[arg(short, long)]
    pub quiet: bool,
    /// Print no summary at the end
    #[arg(long)]
    pub no_summary: bool,
    /// The folder through which `bench` learns that the app is up, and says that its script is done
    #[arg(long, value_name = "DIR", hide = true, requires = "quiet", conflicts_with = "live")]
    pub driven_through: Option<PathBuf>,
    #[command(flatten)]
    pub source: SourceArgs<ForRecording>,
    /// Launch this, and record it with its children. With --android or --ios, run it as a script that is not measured, and end with it
    #[arg(last = true, group = sources::SOURCE_OR_COMMAND)]
    pub command: Vec<OsString>,
    #[command(flatten)]
    pub panel: PanelArgs,
}

#[derive(Args)]
pub struct OverlayArgs {
    /// Where the panel goes [default: top-right]
    #[arg(long)]
    pub corner: Option<Corner>,
    #[command(flatten)]
    pub record: RecordArgs,
}

#[derive(Args)]
pub struct MarkArgs {
    /// The step's name. It lasts until the next marker
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub name: String,
    /// The file that is being recorded [default: the recording that this runs under, or your only one]
    #[arg(long, value_name = "FILE")]
    pub recording: Option<PathBuf>,
}

#[derive(Args)]
pub struct DevicesArgs {
    #[command(flatten)]
    pub source: SourceArgs<ForListing>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct PrepareArgs {
    #[command(flatten)]
    pub source: SourceArgs<ForPreparing>,
    /// Contact Apple for a ticket without asking, if the device needs one
    #[arg(long)]
    pub yes: bool,
}

#[derive(Args)]
pub struct QualifyArgs {
    #[command(flatten)]
    pub source: SourceArgs<ForQualifying>,
    #[command(flatten)]
    pub sampling: SamplingArgs,
    /// How long to test
    #[arg(long, value_name = "TIME", default_value = "20s", value_parser = parse_time)]
    pub duration: Duration,
    /// Keep the device's answers for a bug report, without serials, names, other apps and paths
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct SummaryArgs {
    /// A recording, or any log that `import` reads
    pub file: PathBuf,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Print every table
    #[arg(long)]
    pub all: bool,
    /// Start at this marker or time, such as 30s
    #[arg(long, value_name = "MARKER|TIME")]
    pub from: Option<String>,
    /// End at this marker or time
    #[arg(long, value_name = "MARKER|TIME")]
    pub to: Option<String>,
    #[command(flatten)]
    pub program: ProgramArg,
}

#[derive(Args)]
pub struct ReportArgs {
    /// Recordings, or any logs that `import` reads
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Compare these with the files before, and draw that at the top
    #[arg(long, value_name = "NEW", num_args = 1..)]
    pub with: Vec<PathBuf>,
    /// What to call a run; give it once for each file, in their order [default: its game, a tag, or its file's name]
    #[arg(long, value_name = "NAME", value_parser = label)]
    pub label: Vec<String>,
    /// The page to write
    #[arg(short, long, value_name = "PAGE.html")]
    pub output: PathBuf,
    #[command(flatten)]
    pub program: ProgramArg,
    #[command(flatten)]
    pub scope: ScopeArgs,
}

#[derive(Args)]
pub struct ExportArgs {
    /// A recording, or any log that `import` reads. Parquet takes several
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// What to write
    #[arg(long)]
    pub format: Format,
    /// In a Perfetto trace, name the counters of GPU memory as Android does: hwui_Texture, hwui_Texture_count
    #[arg(long)]
    pub hwui_names: bool,
    /// The file to write, or for Parquet a new folder [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub program: ProgramArg,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Csv,
    Jsonl,
    Perfetto,
    Parquet,
}

#[derive(Args)]
pub struct ImportArgs {
    /// The log; its kind is told from its content
    pub log: PathBuf,
    /// The new recording
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// Keep only the programs of this name
    #[arg(long, value_name = "NAME")]
    pub process: Option<String>,
    /// Store a fact of your own, such as commit=1a2b3c
    #[arg(long, value_name = "NAME=VALUE", value_parser = tag)]
    pub tag: Vec<(String, String)>,
}
