//! The arguments. Their names are a contract.

mod gates;
mod sources;

use std::{ffi::OsString, path::PathBuf, time::Duration};

use clap::{Args, Parser, Subcommand, ValueEnum};
use frametare_core::{PublishInterval, SourceInterval};
use frametare_source::{Options, Request, parse_time};

pub use self::gates::{AcceptArgs, CheckArgs, CompareArgs, ScopeArgs, VerifyArgs};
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
    /// Print the figures of a recording or a log
    Summary(SummaryArgs),
    /// Write one HTML page with the figures and plots; several files overlay
    Report(ReportArgs),
    /// Write a recording as CSV, JSON Lines or a Perfetto trace
    Export(ExportArgs),
    /// Turn a log of PresentMon, CapFrameX, MangoHud, FRAPS, Unreal or Android into a recording
    Import(ImportArgs),
    /// Check a recording's seal and derive its values again, or an attempt's verdict
    Verify(VerifyArgs),
    /// Hold a recording to rules, and exit 1 if one fails
    Check(CheckArgs),
    /// Say whether one side's recordings are better or worse than the other's
    Compare(CompareArgs),
    /// Record several rounds by a plan, with no second chances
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
    /// End the recording cleanly when the file reaches this size
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = size)]
    pub max_size: u64,
    /// Store a fact of your own, such as commit=1a2b3c
    #[arg(long, value_name = "NAME=VALUE", value_parser = tag)]
    pub tag: Vec<(String, String)>,
    /// Show no progress, and leave the keyboard to the command
    #[arg(short, long)]
    pub quiet: bool,
    /// Print no summary at the end
    #[arg(long)]
    pub no_summary: bool,
    #[command(flatten)]
    pub source: SourceArgs<ForRecording>,
    /// Launch this, and record it with its children
    #[arg(last = true, group = sources::MAIN_SOURCE)]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct SamplingArgs {
    /// How often a value is published
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = publish_interval)]
    pub interval: PublishInterval,
    /// How often the process is sampled; 200ms at least [default: 500ms, or a shorter --interval]
    #[arg(long, value_name = "TIME", value_parser = source_interval)]
    pub source_interval: Option<SourceInterval>,
    /// Sample only these. It leaves out no frames, gauges or cost of the recorder's own
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = sources::metric_names())]
    pub metrics: Vec<String>,
}

impl SamplingArgs {
    pub fn request(&self, options: &Options, duration: Option<Duration>) -> Request {
        let mut request = Request::default();
        request.options = options.clone();
        request.duration = duration;
        request.interval = self.interval;
        request.source_interval = self.source_interval;
        request.metrics.clone_from(&self.metrics);
        request
    }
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
pub struct ProgramArg {
    /// In a log of several programs, read only this one [default: the one with most frames]
    #[arg(long, value_name = "NAME")]
    process: Option<String>,
}

impl ProgramArg {
    pub fn name(&self) -> Option<&str> {
        self.process.as_deref()
    }
}

#[derive(Args)]
pub struct SummaryArgs {
    /// A recording, or any log that `import` reads
    pub file: PathBuf,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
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
    /// The page to write
    #[arg(short, long, value_name = "PAGE.html")]
    pub output: PathBuf,
    #[command(flatten)]
    pub program: ProgramArg,
    #[command(flatten, next_help_heading = "For the comparison")]
    pub scope: ScopeArgs,
}

#[derive(Args)]
pub struct ExportArgs {
    /// A recording, or any log that `import` reads
    pub file: PathBuf,
    /// What to write
    #[arg(long)]
    pub format: Format,
    /// In a Perfetto trace, name a ledger's counters as Android does: hwui_Texture, hwui_Texture_count
    #[arg(long)]
    pub hwui_names: bool,
    /// The file to write [default: standard output]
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
}

fn publish_interval(text: &str) -> Result<PublishInterval, String> {
    PublishInterval::new(parse_time(text)?).ok_or_else(|| "give a time from 1ms to 24h".into())
}

fn source_interval(text: &str) -> Result<SourceInterval, String> {
    parse_time(text).map(SourceInterval)
}

fn tag(text: &str) -> Result<(String, String), String> {
    let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
    parts
        .map(|(name, value)| (name.into(), value.into()))
        .ok_or_else(|| "write it as NAME=VALUE".into())
}

fn size(text: &str) -> Result<u64, String> {
    match parse_size::parse_size(text) {
        Ok(bytes @ 98_304..) => Ok(bytes),
        Ok(_) => Err("give 96KiB or more; that is a recording with next to nothing in it".into()),
        Err(error) => Err(format!("{error}; write it as 500KiB or 256MiB")),
    }
}
