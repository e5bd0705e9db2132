//! `frametare record`: starts the sources, runs the session and ends it.

mod details;
mod events;
mod launch;
mod live;
mod progress;
mod sampler;
mod session;
mod signals;
mod terminal;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, atomic::AtomicU64},
    thread,
    time::{Duration, SystemTime},
};

use anyhow::{Context, anyhow};
use frametare_core::{Info, Origin, SourceInterval};
use frametare_link::{Hub, clock::Clock};
use frametare_probe::{MIN_INTERVAL, Probe};
use frametare_report::{Span, Summary};
use frametare_store::Writer;

pub use self::{details::tool_version, sampler::METRICS};
use self::{
    events::Event,
    launch::Launched,
    progress::Progress,
    sampler::{Sampler, Subject},
    session::{End, Limits, Session},
    signals::Signals,
};
use crate::{
    args::RecordArgs,
    failure::{Failure, Outcome},
    input, output,
};

/// For an app that is still running, a little longer than it may hold on to its records.
const DRAIN_RUNNING: Duration = Duration::from_millis(400);
/// For one that has exited, whose last records are in the socket.
const DRAIN_EXITED: Duration = Duration::from_secs(2);

pub fn run(args: RecordArgs) -> Outcome {
    let source_interval = source_interval(&args);
    let probe = args.pid.map(Probe::new).transpose().map_err(source_failure)?;
    let signals = Signals::catch().context("cannot catch signals")?;
    let path = args.output.clone().unwrap_or_else(default_path);
    let info = Info {
        origin: Origin::Desktop,
        interval: args.interval,
        details: details::of(&args, source_interval),
    };
    let writer =
        Writer::create(&path, &info).with_context(|| format!("cannot write {}", path.display()))?;

    let clock = Clock::start();
    let (events, inbox) = events::channel();
    let from_apps = events.clone();
    let hub = Hub::new(clock, move |records| from_apps.send(Event::Records(records)));
    let started = match args.pid.zip(probe) {
        Some((pid, probe)) => hub
            .attach(pid)
            .map(|()| (Subject::Process(pid, probe.into()), None))
            .context("cannot start the link"),
        None => (hub.listen().context("cannot open the link's socket"))
            .and_then(|address| Launched::start(&args.command, address, events.clone()))
            .map(|(launched, family)| {
                (Subject::Family(launched.pid, family.into()), Some(launched))
            }),
    };
    let (subject, launched) = match started {
        Ok(started) => started,
        Err(error) => {
            drop(writer);
            _ = fs::remove_file(&path);
            return Err(Failure::Source(error));
        }
    };
    let file_bytes = Arc::new(AtomicU64::new(writer.size_bytes()));
    Sampler::new(subject, &args.metrics, file_bytes.clone(), clock)
        .spawn(source_interval, events.clone());

    let progress = Progress::new(&args, &path, clock, &events);
    let limits = Limits { duration: args.duration, size_bytes: args.max_size, signals };
    let session = Session::new(writer, args.interval, limits, clock, inbox, progress, file_bytes);
    let recorded = session.run(|end| {
        let patience = if end.is_exit() { DRAIN_EXITED } else { DRAIN_RUNNING };
        thread::spawn(move || {
            hub.drain(patience);
            events.send(Event::Drained);
        });
    });

    if let Some(launched) = launched {
        match &recorded {
            Ok(End::CommandExited(_) | End::ProcessExited) => {}
            Ok(End::Duration) => launched.stop(false),
            Ok(End::Interrupted { by_ctrl_c }) => launched.stop(*by_ctrl_c),
            // Nobody asked for the app to stop, and it may hold someone's unsaved work.
            Ok(End::SizeBudget(_)) | Err(_) => {
                output::say(&format!("the command (pid {}) is left as it is", launched.pid))
            }
        }
    }
    let end = recorded.map_err(|(error, safe)| {
        source_failure(anyhow!(
            "cannot write {}: {error}. It holds the first {:.1} s, unsealed",
            path.display(),
            safe.as_secs_f64()
        ))
    })?;
    conclude(&path, &end, args.quiet)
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
        End::CommandExited(status) if !status.success() => Err(source_failure(anyhow!(
            "{end}; the recording up to then is sealed in {}",
            path.display()
        ))),
        _ => Ok(()),
    }
}

fn source_failure(error: impl Into<anyhow::Error>) -> Failure {
    Failure::Source(error.into())
}

fn source_interval(args: &RecordArgs) -> SourceInterval {
    let SourceInterval(asked) = args
        .source_interval
        .unwrap_or(SourceInterval(args.interval.get().min(Duration::from_millis(500))));
    let used = asked.max(MIN_INTERVAL);
    if used > asked && args.source_interval.is_some() {
        output::say(&format!(
            "warning: sampling every {used:?}, which is as fast as the counters resolve"
        ));
    }
    if used > args.interval.get() {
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
