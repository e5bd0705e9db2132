//! `frametare record`: starts the sources, runs the session and ends it.

mod desktop;
mod details;
mod device;
mod events;
mod launch;
mod live;
mod progress;
mod sampler;
mod session;
mod signals;
mod terminal;
mod vulkan;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, atomic::AtomicU64},
    time::{Duration, SystemTime},
};

use anyhow::{Context, anyhow};
use frametare_core::{Info, Origin, SourceInterval};
use frametare_link::clock::Clock;
use frametare_probe::MIN_INTERVAL;
use frametare_report::{Span, Summary};
use frametare_store::Writer;

pub use self::{details::tool_version, signals::Signals, vulkan::Layer};
use self::{
    events::{Events, Inbox},
    progress::Progress,
    sampler::{METRICS, Sampler, Subject},
    session::{End, Limits, Session},
};
use crate::{
    args::{DeviceArgs, RecordArgs, SamplingArgs},
    failure::{Failure, Outcome},
    input, output,
};

pub fn run(args: RecordArgs) -> Outcome {
    args.device.check()?;
    let (events, inbox) = events::channel();
    let recorder = Recorder {
        path: args.output.clone().unwrap_or_else(default_path),
        source_interval: source_interval(&args.sampling, &args.device),
        signals: Signals::catch().context("cannot catch signals")?,
        args: &args,
        events,
    };
    let end = if args.device.ios || args.device.android {
        device::record(&recorder, inbox)
    } else {
        desktop::record(&recorder, inbox)
    };
    conclude(&recorder.path, &end?, args.quiet)
}

/// What `--metrics` takes, of any source.
pub fn metric_names() -> Vec<&'static str> {
    let of_ios = frametare_ios::Settings::default().available().into_iter();
    let of_phones = of_ios
        .chain(frametare_android::Settings::METRICS)
        .filter(|metric| !METRICS.contains(&&*metric.name));
    METRICS.into_iter().chain(of_phones.map(|metric| &*metric.name.into_owned().leak())).collect()
}

/// What every source's recording has.
struct Recorder<'a> {
    args: &'a RecordArgs,
    path: PathBuf,
    source_interval: SourceInterval,
    signals: Signals,
    events: Events,
}

impl Recorder<'_> {
    fn create_file(
        &self,
        origin: Origin,
        more: impl IntoIterator<Item = (String, String)>,
    ) -> anyhow::Result<Writer> {
        let mut details = details::of(self.args, self.source_interval);
        details.extend(more);
        let info = Info { origin, interval: self.args.sampling.interval, details };
        Writer::create(&self.path, &info)
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// Records until the end, and seals. `drain` is as for [`Session::run`].
    fn record(
        &self,
        writer: Writer,
        subject: Subject,
        clock: Clock,
        inbox: Inbox,
        drain: impl FnOnce(&End),
    ) -> Result<End, Failure> {
        let (args, signals) = (self.args, self.signals.clone());
        let file_bytes = Arc::new(AtomicU64::new(writer.size_bytes()));
        let sampler = Sampler::new(subject, &args.sampling.metrics, file_bytes.clone(), clock);
        let expected = sampler.expected();
        sampler.spawn(self.source_interval, self.events.clone());
        let progress = Progress::new(args, &self.path, clock, &self.events);
        let limits = Limits { duration: args.duration, size_bytes: args.max_size, signals };
        let session = Session::new(
            writer,
            args.sampling.interval,
            limits,
            clock,
            inbox,
            progress,
            file_bytes,
        );
        session.run(expected, drain).map_err(|(error, safe)| {
            Failure::Source(anyhow!(
                "cannot write {}: {error}. It holds the first {:.1} s, unsealed",
                self.path.display(),
                safe.as_secs_f64()
            ))
        })
    }
}

fn conclude(path: &Path, end: &End, quiet: bool) -> Outcome {
    let recording = input::open(path)?;
    output::print(|out| write!(out, "{}", Summary::of(&recording, &Span::whole(&recording))))?;
    if let End::SizeBudget(_) = end {
        output::say(&format!("stopped because {end}; --max-size sets it"));
    }
    if !quiet {
        output::say(&format!("sealed {}", path.display()));
    }
    match end {
        End::CommandExited(status) if status.success() => Ok(()),
        End::CommandExited(_) | End::SourceFailed(_) => Err(Failure::Source(anyhow!(
            "{end}; the recording up to then is sealed in {}",
            path.display()
        ))),
        _ => Ok(()),
    }
}

pub fn source_interval(args: &SamplingArgs, device: &DeviceArgs) -> SourceInterval {
    let SourceInterval(asked) = args
        .source_interval
        .unwrap_or(SourceInterval(args.interval.get().min(Duration::from_millis(500))));
    let used = asked.max(MIN_INTERVAL);
    if used > asked && args.source_interval.is_some() {
        output::say(&format!(
            "warning: sampling every {used:?}, which is as fast as the counters resolve"
        ));
    }
    if used > args.interval.get() && (!device.ios || device.app.is_some()) {
        output::say(&format!(
            "warning: with a sample every {used:?} and a slot every {:?}, some slots will be missing",
            args.interval.get()
        ));
    }
    SourceInterval(used)
}

fn default_path() -> PathBuf {
    let now = humantime::format_rfc3339_seconds(SystemTime::now())
        .to_string()
        .replace(['-', ':', 'Z'], "")
        .replace('T', "-");
    let mut names = [format!("frametare-{now}.tare")]
        .into_iter()
        .chain((2..).map(|number| format!("frametare-{now}-{number}.tare")));
    names.find(|name| !Path::new(name).exists()).unwrap_or_default().into()
}
