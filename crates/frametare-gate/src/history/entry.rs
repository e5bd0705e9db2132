//! What a history keeps of one recording.

use std::time::{Duration, SystemTime};

use frametare_core::{RowReader, log_details};
use frametare_report::AnalysisError;
use itertools::Itertools;

use crate::{Run, Scope, figure::Part, suggestion};

const MAX_STREAM_NAMES: usize = 10;

/// One run's figures, with when and where it ran.
#[derive(Clone, Debug)]
pub struct HistoryEntry {
    pub(super) name: String,
    /// `None` if it lacks the tag.
    pub(super) build: Option<String>,
    pub(super) started: SystemTime,
    pub(super) length: Duration,
    pub(super) is_dated_by_file: bool,
    hardware: String,
    /// The host's name, the device's serial number, or for a log its program.
    pub(super) machine_name: Option<String>,
    /// With only the figures that a comparison judges. `None` if the file cannot be read.
    pub(super) run: Option<Run>,
    harm: Option<String>,
    /// What went wrong in it that is not the app's doing, and why its figures cannot be trusted.
    pub(super) fault: Option<String>,
    /// Why it does not have the span that was asked for.
    span_error: Option<String>,
    /// The names of its streams, if it lacks the one that was asked for.
    other_streams: Option<Vec<String>>,
}

/// What the app did to this run. Such a run counts against its build, and in no figure.
fn harm_of(run: &Run) -> Option<String> {
    match &run.early_end {
        Some(end) => end.is_crash.then(|| end.to_string()),
        // A freeze that it came out of is in its figures, as the longest gap.
        None => run.freezes.iter().find(|freeze| freeze.is_hang).map(ToString::to_string).or_else(
            || {
                // Frames that were neither lost nor cut off, and cover too little of the span, were never drawn.
                let of_frames =
                    run.judged().filter(|measured| measured.figure.part == Part::Frames);
                let whole = of_frames.filter(|measured| measured.loss.is_none());
                whole.filter_map(|measured| measured.shortfall.clone()).next()
            },
        ),
    }
}

impl HistoryEntry {
    /// Reads the figures of `scope`. The run's build is its value of `tag`, or without one its name.
    ///
    /// `modified` stands for its time if the recording has none, as a log does not.
    pub fn read(
        name: &str,
        recording: &mut dyn RowReader,
        scope: &Scope,
        tag: Option<&str>,
        modified: SystemTime,
    ) -> Result<Self, AnalysisError> {
        // A crash or a hang may be why it never reached a marker.
        let (run, span_error) = match Run::read(name, recording, scope) {
            Err(AnalysisError::Span(error)) => {
                let whole = Scope { from: None, to: None, ..scope.clone() };
                (Run::read(name, recording, &whole)?, Some(error.to_string()))
            }
            read => (read?, None),
        };
        let run = run.into_judged();
        let outline = recording.outline();
        let detail = |key: &str| outline.info.details.get(key).cloned();
        let started_ns = detail("started_unix_ns")
            .or_else(|| detail(log_details::MODIFIED_UNIX_NS))
            .and_then(|ns| ns.parse().ok());
        // With a phone, it does not matter which computer it was plugged into.
        let (hardware, machine_name) = match detail("device") {
            Some(device) => (device, detail("device_udid")),
            None => (
                ["cpu", "gpu"].into_iter().filter_map(detail).join(", "),
                detail("host").or_else(|| detail(log_details::PROGRAM)),
            ),
        };

        let of_frames = run.judged().filter(|measured| measured.figure.part == Part::Frames);
        let fault = (run.fault.clone())
            .or_else(|| Some(run.early_end.as_ref()?.to_string()))
            .or_else(|| of_frames.filter_map(|measured| measured.loss.clone()).next());
        let is_crash = run.early_end.as_ref().is_some_and(|end| end.is_crash);
        let streams = outline.streams.iter().map(|stream| stream.name.clone());
        Ok(Self {
            name: name.into(),
            build: tag.map_or(Some(name.into()), |tag| {
                detail(&format!("tag.{tag}")).or_else(|| detail(tag))
            }),
            started: started_ns
                .map_or(modified, |ns| SystemTime::UNIX_EPOCH + Duration::from_nanos(ns)),
            length: outline.duration,
            is_dated_by_file: detail("started_unix_ns").is_none(),
            hardware,
            machine_name,
            // A file that is unsealed or cut off may only seem to hang.
            harm: harm_of(&run).filter(|_| is_crash || fault.is_none()),
            fault: fault.or(span_error.clone()),
            span_error,
            other_streams: (!run.has_frames()).then(|| streams.take(MAX_STREAM_NAMES).collect()),
            run: Some(run),
        })
    }

    /// A file that could not be read, which a history lists and leaves out. Without a `tag` it is still a build.
    pub fn unreadable(name: &str, reason: &str, tag: Option<&str>, modified: SystemTime) -> Self {
        Self {
            name: name.into(),
            build: tag.is_none().then(|| name.into()),
            started: modified,
            length: Duration::ZERO,
            is_dated_by_file: true,
            hardware: String::new(),
            machine_name: None,
            run: None,
            harm: None,
            fault: Some(reason.into()),
            span_error: None,
            other_streams: None,
        }
    }

    /// The name of its build, if it has the tag.
    pub fn build(&self) -> Option<&str> {
        self.build.as_deref()
    }

    /// What the app did to it. If earlier builds drew, a run in which the hooks saw no frame hung as it started.
    pub(super) fn harm(&self, have_others_drawn: bool) -> Option<&str> {
        let had_hooks = self.run.as_ref().is_some_and(|run| run.had_hooks);
        // A marker that it never reached is no fault of the file.
        let is_trusted = self.fault == self.span_error;
        let never_drew = have_others_drawn && had_hooks && !self.has_frames() && is_trusted;
        self.harm.as_deref().or(never_drew.then_some("it drew no frame"))
    }

    pub(super) fn has_frames(&self) -> bool {
        self.run.as_ref().is_some_and(Run::has_frames)
    }

    /// Runs that crash before any frame or sample all have one identity, and are no copies.
    pub(super) fn has_data(&self) -> bool {
        self.identity() != 0
    }

    pub(super) fn identity(&self) -> u64 {
        self.run.as_ref().map_or(0, |run| run.identity)
    }

    pub(super) fn machine(&self, with_name: bool) -> String {
        match self.machine_name.as_ref().filter(|_| with_name) {
            Some(name) if self.hardware.is_empty() => name.clone(),
            Some(name) => format!("{name} ({})", self.hardware),
            None if self.hardware.is_empty() => "an unknown machine".into(),
            None => self.hardware.clone(),
        }
    }
}

/// Fails if no run has the span or the stream that `scope` names, since that is a misspelling.
pub fn check_scope(entries: &[HistoryEntry], scope: &Scope) -> Result<(), String> {
    let read = entries.iter().filter(|entry| entry.run.is_some()).collect_vec();
    let span_errors = read.iter().map(|entry| Some((&entry.name, entry.span_error.as_ref()?)));
    if let Some([(name, error), ..]) = span_errors.collect::<Option<Vec<_>>>().as_deref() {
        return Err(format!("no run has the span of --from and --to. In {name}: {error}"));
    }
    let others = read.iter().map(|entry| entry.other_streams.as_ref()).collect::<Option<Vec<_>>>();
    let (Some(wanted), Some(others)) = (&scope.stream, others.filter(|all| !all.is_empty())) else {
        return Ok(());
    };
    let names = others.into_iter().flatten().filter(|name| *name != wanted).unique();
    let names = names.take(MAX_STREAM_NAMES).collect_vec();
    let advice = match names.is_empty() {
        true => "leave out --stream".into(),
        false => {
            let list = names.iter().map(|name| format!("{name:?}")).join(", ");
            format!("--stream can be {list}{}", suggestion(wanted, &names))
        }
    };
    Err(format!("no run has frames of a stream {wanted:?}; {advice}"))
}
