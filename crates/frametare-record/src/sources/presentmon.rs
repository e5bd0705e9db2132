//! Runs the user's PresentMon beside the app, and records the frames that it sees.

mod frames;
mod process;

use std::{path::PathBuf, time::Duration};

use frametare_core::{Event, Loss};

use self::{
    frames::{OutputSummary, Reader},
    process::Process,
};
use crate::source::{
    Capture, Context, Description, Diagnosis, End, Notice, Opened, OptionKind, OptionSpec, Request,
    Role, Sink, Source, SourceError, Start, Timeline,
};

const NAME: &str = "presentmon";
const PROGRAM: &str = "PresentMon";
const NOT_FOUND: &str = "PresentMon is not on the PATH; name its console program, as in --presentmon=PresentMon-2.3.1-x64.exe";
const NEEDS_RIGHTS: &str = "It needs an administrator, or the Performance Log Users group";

/// How long PresentMon has to write its last frames and exit.
const EXIT_TIMEOUT: Duration = Duration::from_secs(4);
/// Ctrl-C reaches PresentMon too, and the recorder may notice it this much later.
const INTERRUPT_LAG: Duration = Duration::from_secs(2);

/// Records the frames of a Windows app through PresentMon: `--presentmon`.
#[derive(Clone, Debug)]
pub struct PresentMon {
    /// The program to try when the option is not given.
    default_program: Option<PathBuf>,
}

impl Default for PresentMon {
    /// On Windows it tries the PresentMon on the PATH for every recording.
    fn default() -> Self {
        Self::trying(cfg!(windows).then(|| which::which(PROGRAM).ok()).flatten())
    }
}

impl PresentMon {
    /// A source that tries this program even without the option. If such a try fails, the recording does not.
    pub fn trying(default_program: Option<PathBuf>) -> Self {
        Self { default_program }
    }

    fn program(&self, request: &Request) -> Result<PathBuf, SourceError> {
        match request.options.text(NAME) {
            Some(path) => which::which(&path).map_err(|_| {
                SourceError::Failed(format!("cannot find {path}; give --presentmon=PATH the path of PresentMon's console program"))
            }),
            None => (self.default_program.clone().or_else(|| which::which(PROGRAM).ok()))
                .ok_or_else(|| SourceError::Failed(NOT_FOUND.into())),
        }
    }
}

impl Source for PresentMon {
    fn description(&self) -> Description {
        let help = "Run PresentMon beside the app, for its frames on Windows [default: tried if it is on the PATH]";
        let options = [OptionSpec::with_value(NAME, OptionKind::OptionalPath, "PATH", help)];
        Description::new(NAME, PROGRAM, Role::Companion, &options)
    }

    fn is_wanted(&self, request: &Request) -> bool {
        request.options.has(NAME) || self.default_program.is_some()
    }

    fn open(&self, request: &Request, context: &mut Context) -> Result<Opened, SourceError> {
        let capture = PresentMonCapture {
            program: self.program(request)?,
            only_pid: request.options.text("pid").and_then(|pid| pid.parse().ok()),
            is_required: request.options.has(NAME),
            sink: context.sink.clone(),
            started: None,
            failed_try: None,
        };
        Ok(Opened { is_flushed_first: true, ..Opened::new(capture) })
    }

    fn diagnose(&self) -> Vec<Diagnosis> {
        let found = self.default_program.as_ref().ok_or_else(|| NOT_FOUND.to_owned());
        let outcome = found.map(|path| format!("found {}. {NEEDS_RIGHTS}", path.display()));
        let applies = cfg!(windows) || outcome.is_ok();
        applies.then(|| Diagnosis::new(NAME, outcome)).into_iter().collect()
    }
}

struct PresentMonCapture {
    program: PathBuf,
    only_pid: Option<u32>,
    /// Whether the user asked for it, so that its failure is the recording's.
    is_required: bool,
    sink: Sink,
    started: Option<Started>,
    /// Why a try that nobody asked for gave nothing.
    failed_try: Option<String>,
}

struct Started {
    process: Process,
    reader: Reader,
    timeline: Timeline,
}

impl PresentMonCapture {
    /// Stores what went wrong, and returns it in a few words.
    fn judge(
        &mut self,
        summary: OutputSummary,
        left_early: bool,
        last_words: &str,
    ) -> Result<(), String> {
        let cause = summary.error.as_deref().unwrap_or(last_words);
        let cause = if cause.is_empty() { String::new() } else { format!(" ({cause})") };
        // Each version says so of an option that it lacks, and then prints its usage.
        let is_too_old = last_words.contains("error: unrecognized");
        let (failure, advice) = match (summary.streams.is_empty(), left_early) {
            (false, false) => return Ok(()),
            (false, true) => ("PresentMon stopped early", "Its later frames are missing"),
            _ if is_too_old => ("PresentMon is too old", "Get version 2.0 or later"),
            (true, true) => ("PresentMon gave no frames", NEEDS_RIGHTS),
            (true, false) => ("PresentMon gave no frames", "The app may not have drawn any"),
        };
        let text = format!("{failure}{cause}. {advice}");
        if summary.streams.is_empty() && !self.is_required {
            self.failed_try = Some(text);
            return Ok(());
        }
        let now = self.started.as_ref().map(|started| started.timeline.now()).unwrap_or_default();
        let losses = summary.streams.iter().map(|(name, last_frame)| {
            let reason = "PresentMon stopped early, and missed an unknown number";
            Event::Loss(Loss { since: Some(*last_frame), ..Loss::in_stream(now, 1, reason, name) })
        });
        self.sink.events(losses.chain([Event::warning(summary.ended_at, text)]).collect());
        if self.is_required { Err(failure.into()) } else { Ok(()) }
    }
}

impl Capture for PresentMonCapture {
    fn start(&mut self, start: &mut Start) -> Result<(), SourceError> {
        let (process, output) = match Process::spawn(&self.program, self.only_pid) {
            Ok(spawned) => spawned,
            Err(error) => {
                let path = self.program.display();
                let text = format!(
                    "cannot run {path}: {error}; check that it is PresentMon's console program"
                );
                self.failed_try = (!self.is_required).then(|| text.clone());
                return if self.is_required { Err(SourceError::Failed(text)) } else { Ok(()) };
            }
        };
        let (app, only_pid) = (start.app.clone(), self.only_pid);
        let expectation = app.frame_sources.expect_late_frames();
        let is_wanted = move |pid| {
            // The hooks wait for PresentMon's word for as long as its output is read.
            let _ = &expectation;
            let is_wanted = only_pid.map_or_else(|| app.contains(pid), |only| only == pid);
            if is_wanted {
                app.frame_sources.add(pid);
            }
            is_wanted
        };
        let timeline = start.timeline.clone();
        let reader = Reader::spawn(output, is_wanted, timeline.clone(), self.sink.clone());
        self.started = Some(Started { process, reader, timeline });
        Ok(())
    }

    fn flush(&mut self, end: &End) -> Result<(), String> {
        let Some(Started { process, reader, timeline }) = &mut self.started else { return Ok(()) };
        let lag = if matches!(end, End::Interrupted(_)) { INTERRUPT_LAG } else { Duration::ZERO };
        let stopped_at = timeline.now();
        process.stop(EXIT_TIMEOUT);
        let summary = reader.finish(EXIT_TIMEOUT).ok_or("PresentMon's output did not end");
        let last_words = process.last_words();
        match summary {
            Ok(summary) => {
                let left_early = summary.ended_at + lag < stopped_at;
                self.judge(summary, left_early, &last_words)
            }
            Err(failure) if self.is_required => Err(failure.into()),
            Err(_) => Ok(()),
        }
    }

    fn close(&mut self, _: Option<&End>, notify: &mut dyn FnMut(Notice)) {
        if let Some(mut started) = self.started.take() {
            started.process.stop(EXIT_TIMEOUT);
            started.reader.finish(EXIT_TIMEOUT);
        }
        self.failed_try.take().map(Notice::Info).into_iter().for_each(notify);
    }
}
