//! Formats 1 and 2 have no tables of facts, and format 3 has none of how processes ended. This
//! recovers the facts from their names and wording.
//!
//! The texts here are those that such files contain. They do not follow later changes of wording.

use frametare_core::{
    EndCause, Ending, Exit, IdleEvidence, Info, LedgerPart, Loss, Metric, Note, NoteKind, Origin,
    Outline, ProcessEnd, RecordKinds, Sampling, Stall, StallWatch, Stream, WatchTracker,
    WatchedSpan, catalogue::catalogue,
};

/// Sets the owner, sampling, process and ledger. In these formats every slot got its newest sample.
pub(crate) fn complete_metric(metric: &mut Metric) {
    // Only an app's gauge has this range.
    if metric.min != f64::MIN {
        let is_measured = |known: &Metric| known.sampling != Sampling::Gauge;
        if let Some(known) = catalogue().filter(is_measured).find(|known| known.name == metric.name)
        {
            (metric.owner, metric.sampling) = (known.owner, known.sampling);
        }
        return;
    }
    let renamed = metric.name.strip_suffix(')').and_then(|name| name.rsplit_once(" (pid "));
    if let Some((name, Ok(pid))) = renamed.map(|(name, pid)| (name, pid.parse())) {
        (metric.base_name, metric.pid) = (name.to_owned().into(), Some(pid));
    }
    metric.sampling = Sampling::Gauge;
    metric.ledger = LedgerPart::from_gauge_name(&metric.base_name);
}

/// Narrows what a loss concerned, where its reason is a known one.
pub(crate) fn complete_loss(loss: &mut Loss) {
    let of_ring = loss.reason.strip_prefix("frames of ");
    if let Some((stream, _)) = of_ring.and_then(|rest| rest.rsplit_once(" left the device's ring"))
    {
        (loss.kinds, loss.stream) = (RecordKinds::FRAMES, Some(stream.into()));
        return;
    }
    let known = [
        ("the device did not give its last frames", RecordKinds::FRAMES),
        ("the app has over ", RecordKinds::FRAMES),
        ("the device sent ", RecordKinds::DEVICE_SAMPLES),
    ];
    if let Some((_, kinds)) = known.into_iter().find(|(start, _)| loss.reason.starts_with(start)) {
        loss.kinds = kinds;
    }
}

/// Sets what a warning is about.
pub(crate) fn complete_note(note: &mut Note) {
    if note.text.contains("ended abruptly") {
        let rest = note.text.strip_prefix("process ");
        note.pid = rest.and_then(|rest| rest.split(' ').next()?.parse().ok());
        note.kind = NoteKind::AbruptExit;
    } else {
        note.kind = kind_of_device_note(&note.text);
    }
}

/// Format 3 has two more kinds, for what is now a [`ProcessEnd`].
pub(crate) fn note_kind(name: &str) -> Option<NoteKind> {
    let is_of_exit = matches!(name, "failed_exit" | "hooked_exit");
    NoteKind::from_name(name).or(is_of_exit.then_some(NoteKind::Other))
}

/// The processes that ended badly. These formats say nothing of the others.
pub(crate) fn process_ends(outline: &Outline, command_pid: Option<u32>) -> Vec<ProcessEnd> {
    let has_succeeded =
        outline.ending.is_some_and(|ending| ending.cause == EndCause::CommandExited);
    let end_of = |note: &Note| {
        let status = note
            .text
            .split_once(" exited with status ")
            .and_then(|(_, status)| status.parse().ok());
        let is_abrupt = note.kind == NoteKind::AbruptExit || note.text.contains("ended abruptly");
        let exit = match status.filter(|_| note.pid.is_some()) {
            Some(status) => Exit::Status(status),
            // The command itself called `_exit(0)`.
            None if is_abrupt && has_succeeded && note.pid.is_some() && note.pid == command_pid => {
                Exit::Status(0)
            }
            None if is_abrupt => Exit::Unknown,
            None => return None,
        };
        Some(ProcessEnd { at: note.at, pid: note.pid.unwrap_or(0), exit })
    };
    outline.notes.iter().filter_map(end_of).collect()
}

/// An app that sends its own frames can say when they were asked for. The hooks saw no waits before format 5.
pub(crate) fn complete_stream(stream: &mut Stream, origin: Origin) {
    if origin == Origin::Desktop && !stream.is_fallback {
        stream.idle_evidence = IdleEvidence::Declared;
    }
}

/// The process in a warning that the app is back. Files of format 3 may lack it too.
pub(crate) fn returned_pid(text: &str) -> Option<u32> {
    let (start, pid) = text.rsplit_once(" process ")?;
    let is_of_app = start == "the app is back, as" || start.ends_with(" restarted, and is now");
    pid.parse().ok().filter(|_| is_of_app)
}

fn kind_of_device_note(text: &str) -> NoteKind {
    // An iPhone's errors are "at 2.5 s, …", and an Android device's "at 2.5 s …".
    let after_time = text.strip_prefix("at ").and_then(|rest| rest.split_once(" s"));
    let after_time =
        after_time.filter(|(time, _)| time.parse::<f64>().is_ok()).map(|(_, rest)| rest);
    match after_time {
        Some(rest) if rest.starts_with(" the app is not running") => NoteKind::AppGone,
        Some(rest) if rest.starts_with(", ") || rest.starts_with(" the device stopped") => {
            NoteKind::DeviceAway
        }
        _ if text.starts_with("the app left the device's list") => NoteKind::AppGone,
        _ if text.starts_with("the device was back at ") || returned_pid(text).is_some() => {
            NoteKind::Back
        }
        _ => NoteKind::Other,
    }
}

/// How a recording ended, from the words of its detail `end`. `None` if it has no such detail.
pub(crate) fn ending(info: &Info) -> Option<Ending> {
    let words = info.details.get("end")?;
    let known = [
        ("its time was up", EndCause::Duration),
        ("it was interrupted", EndCause::Interrupted),
        ("the file reached its size budget", EndCause::SizeLimit),
        ("the command exited", EndCause::CommandExited),
        ("the command failed", EndCause::CommandFailed),
        ("the process exited", EndCause::ProcessExited),
    ];
    let cause = known.into_iter().find(|(start, _)| words.starts_with(start));
    let number_after = |label| words.split_once(label)?.1.split([' ', ')']).next()?.parse().ok();
    Some(Ending {
        cause: cause.map_or(EndCause::SourceFailed, |(_, cause)| cause),
        exit_code: number_after("(exit status: ").or(number_after("(exit code: ")),
        signal: number_after("(signal: "),
    })
}

/// When stalls were watched for, from the main threads' reports and the stalls between them.
pub(crate) fn watched_spans(reports: &[StallWatch], stalls: &[Stall]) -> Vec<WatchedSpan> {
    let mut stalls = stalls.iter().peekable();
    let mut tracker = WatchTracker::default();
    let mut spans = Vec::new();
    for report in reports {
        while let Some(stall) = stalls.next_if(|stall| stall.at <= report.at) {
            tracker.push_stall(stall);
        }
        let (number, span) = tracker.push_report(*report, None);
        spans.truncate(number);
        spans.push(span);
    }
    spans
}
