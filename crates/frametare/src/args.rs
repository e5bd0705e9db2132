//! The arguments. Their names are a contract.

mod gates;

use std::{ffi::OsString, path::PathBuf, time::Duration};

use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum};
use frametare_core::{PublishInterval, SourceInterval};

pub use self::gates::{AcceptArgs, CheckArgs, CompareArgs, ScopeArgs, VerifyArgs};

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
    /// Turn a PresentMon, OCAT, CapFrameX or MangoHud log, or an Android dump, into a recording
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
    /// Listen to a device for 20 s, and say how its samples come
    Qualify(QualifyArgs),
    /// Say what this machine can record, and what to do about the rest
    Doctor {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Write the man pages into a folder
    Man {
        /// One that exists
        folder: PathBuf,
    },
    /// Print the completion script for a shell
    Completions {
        /// Which shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
#[command(group(ArgGroup::new("source").required(true).args(["pid", "command", "ios", "android"])))]
pub struct RecordArgs {
    /// The new file [default: frametare-DATE-TIME.tare]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Stop, and stop a launched command, after this long, such as 140s or 2m [default: when the process ends, or at Ctrl-C]
    #[arg(long, value_name = "TIME", value_parser = time)]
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
    /// Record this running process
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(i32::MAX)))]
    pub pid: Option<u32>,
    /// Load a layer into the command, for its Vulkan frames and GPU memory
    #[arg(long, conflicts_with_all = ["pid", "ios", "android"])]
    pub vulkan: bool,
    #[command(flatten)]
    pub device: DeviceArgs,
    /// Launch this, and record it with its children
    #[arg(last = true)]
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
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = crate::record::metric_names())]
    pub metrics: Vec<String>,
}

impl SamplingArgs {
    /// The metrics that are asked of a source, which must be among its own.
    pub fn metrics_of(
        &self,
        source: &str,
        available: &[&str],
        for_others: &str,
    ) -> anyhow::Result<Vec<String>> {
        let asked = self.metrics.iter().filter(|name| !name.starts_with("recorder."));
        match asked.clone().find(|name| !available.contains(&name.as_str())) {
            Some(name) => anyhow::bail!(
                "{source} does not give {name}; --metrics can have {}{for_others}",
                available.join(", ")
            ),
            None => Ok(asked.cloned().collect()),
        }
    }
}

#[derive(Args)]
pub struct DeviceArgs {
    /// An iPhone or iPad
    #[arg(long)]
    pub ios: bool,
    /// Which device, if there are several
    #[arg(long, value_name = "U", requires = "ios", conflicts_with = "rsd")]
    pub udid: Option<String>,
    /// Go through another tool's tunnel, as iOS 17.0 to 17.3 need
    #[arg(long, value_name = "HOST:PORT", requires = "ios", value_parser = host_and_port)]
    pub rsd: Option<(String, u16)>,
    /// An app on an Android device, through adb
    #[arg(long, requires = "app", conflicts_with_all = ["udid", "rsd"])]
    pub android: bool,
    /// Which Android device, if there are several [default: ANDROID_SERIAL]
    #[arg(long, value_name = "S")]
    pub serial: Option<String>,
    /// Where an Android app's frames are read [default: wherever it makes any]
    #[arg(long, value_name = "SOURCE", conflicts_with = "layer")]
    pub frames: Option<FrameSource>,
    /// Read frames only from the Android layers with this in their name
    #[arg(long, value_name = "TEXT")]
    pub layer: Option<String>,
    /// Also read an Android app's PSS and graphics memory this often, which forces a garbage collection
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub meminfo: Option<Duration>,
    /// The Android package to record, or an iOS bundle whose CPU and memory to add
    #[arg(long, value_name = "APP")]
    pub app: Option<String>,
    /// Start that app afresh first, ending it if it is running
    #[arg(long, requires = "app")]
    pub launch: bool,
}

impl DeviceArgs {
    /// Refuses a flag of another source, which would be ignored.
    pub fn check(&self) -> anyhow::Result<()> {
        let of_android = self.serial.is_some()
            || self.frames.is_some()
            || self.layer.is_some()
            || self.meminfo.is_some();
        anyhow::ensure!(
            self.android || !of_android,
            "--serial, --frames, --layer and --meminfo are for --android; leave them out"
        );
        let of_device =
            self.udid.is_some() || self.rsd.is_some() || self.app.is_some() || self.launch;
        anyhow::ensure!(
            self.ios || self.android || !of_device,
            "--udid, --rsd, --app and --launch are for a device; leave them out, or record with --ios or --android"
        );
        Ok(())
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FrameSource {
    /// The windows that Android's own renderer draws
    Gfxinfo,
    /// The layers on the screen, as for a game
    Surfaceflinger,
}

#[derive(Args)]
pub struct DevicesArgs {
    /// Also see whether this app is running
    #[arg(long, value_name = "APP")]
    pub app: Option<String>,
    /// Try the device behind another tool's tunnel
    #[arg(long, value_name = "HOST:PORT", value_parser = host_and_port)]
    pub rsd: Option<(String, u16)>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
#[command(group(ArgGroup::new("source").required(true).args(["ios", "android"])))]
pub struct QualifyArgs {
    #[command(flatten)]
    pub device: DeviceArgs,
    #[command(flatten)]
    pub sampling: SamplingArgs,
    /// How long to listen
    #[arg(long, value_name = "TIME", default_value = "20s", value_parser = time)]
    pub duration: Duration,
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
    /// Start at this marker or time, such as 30s
    #[arg(long, value_name = "MARKER|TIME")]
    pub from: Option<String>,
    /// End at this marker or time
    #[arg(long, value_name = "MARKER|TIME")]
    pub to: Option<String>,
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

fn time(text: &str) -> Result<Duration, String> {
    let time = humantime::parse_duration(text)
        .map_err(|error| format!("{error}; write it as 500ms, 140s or 2m"))?;
    let in_range = !time.is_zero() && time <= Duration::from_secs(365 * 86_400);
    if in_range { Ok(time) } else { Err("give a time above zero, and of a year at most".into()) }
}

fn publish_interval(text: &str) -> Result<PublishInterval, String> {
    PublishInterval::new(time(text)?).ok_or_else(|| "give a time from 1ms to 24h".into())
}

fn source_interval(text: &str) -> Result<SourceInterval, String> {
    time(text).map(SourceInterval)
}

fn host_and_port(text: &str) -> Result<(String, u16), String> {
    let parts = text.rsplit_once(':').filter(|(host, _)| !host.is_empty());
    let parts = parts
        .and_then(|(host, port)| Some((host.trim_matches(['[', ']']).into(), port.parse().ok()?)));
    parts.ok_or_else(|| {
        "write it as [fd7b::1]:52345, from the address and port that the tunnel printed".into()
    })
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
