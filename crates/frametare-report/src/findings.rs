//! Is it smooth, and what should be fixed? The answers, in plain sentences and worst first.

pub(crate) mod advice;
mod frames;
mod gaps;
mod limit;
mod memory;
mod pace;

use std::{ops::RangeInclusive, time::Duration};

use frametare_core::{
    Cause, EndCause, NoteKind, Outline, short_name,
    stats::{millis, seconds},
};
use itertools::Itertools;
use serde::Serialize;

use crate::{Analysis, Summary, stalls};

/// Of one kind of finding, only the worst few are given.
const MAX_PER_KIND: usize = 3;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Severity {
    /// Something to fix.
    Problem,
    /// Something to know.
    Note,
}

/// One thing that a recording shows.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub(crate) severity: Severity,
    /// What was seen, and what to do next.
    pub text: String,
    /// When the worst of it was, from the start of the recording. `None` if it is of the whole span.
    pub at_s: Option<f64>,
    /// How long before `at_s` it began.
    #[serde(skip)]
    pub(crate) length_s: f64,
    /// The time that a user lost to it, by which problems are ranked.
    #[serde(skip)]
    lost_s: f64,
    /// The length of the first sentence of `text`, in bytes.
    #[serde(skip)]
    evidence_bytes: usize,
    /// Whether it says that the run was smooth.
    #[serde(skip)]
    pub(crate) is_smooth: bool,
}

impl Finding {
    fn new(severity: Severity, evidence: &str, next_step: &str) -> Self {
        Self {
            severity,
            text: format!("{evidence}. {next_step}").trim_end().into(),
            at_s: None,
            length_s: 0.0,
            lost_s: 0.0,
            evidence_bytes: evidence.len() + 1,
            is_smooth: false,
        }
    }

    fn problem(evidence: &str, next_step: &str) -> Self {
        Self::new(Severity::Problem, evidence, next_step)
    }

    fn note(evidence: &str, next_step: &str) -> Self {
        Self::new(Severity::Note, evidence, next_step)
    }

    fn at(self, at_s: f64, length_s: f64) -> Self {
        Self { at_s: Some(at_s), length_s, ..self }
    }

    fn losing(self, lost: Duration) -> Self {
        Self { lost_s: seconds(lost), ..self }
    }

    /// What was seen, and the rest of the text.
    pub(crate) fn sentences(&self) -> (&str, &str) {
        self.text.split_at_checked(self.evidence_bytes).unwrap_or((&self.text, ""))
    }
}

/// Crashes come first, then leaks, then what the user waited for by the time lost, and then the notes.
pub(crate) fn find_all(analysis: &Analysis, outline: &Outline) -> Vec<Finding> {
    let (summary, span) = (&analysis.summary, analysis.span.range());
    let failures = failures(analysis, outline);
    let mut waits = [stall_findings(outline, span), frames::problems(summary, span)].concat();
    waits.sort_by(|one, other| other.lost_s.total_cmp(&one.lost_s));
    let has_problems = !(failures.is_empty() && waits.is_empty());

    let mut findings =
        [failures, memory::leaks(summary), waits, memory::growth(analysis, outline)].concat();
    match summary.stream(None) {
        Some(main) => {
            findings.extend(pace::notes(
                summary,
                main,
                &analysis.frame_times[main.number],
                has_problems,
            ));
            findings.extend(gaps::start_up(summary, main));
            findings.extend(gaps::shutdown(summary, span));
            findings.extend(frames::notes(main));
        }
        None => findings.push(pace::without_frames(summary)),
    }
    findings.extend(early_end(outline, span));
    findings.extend(throttling(summary));
    findings
}

fn early_end(outline: &Outline, span: &RangeInclusive<Duration>) -> Option<Finding> {
    let asked_s = seconds(outline.missed_duration().filter(|_| *span.end() >= outline.duration)?);
    let at_s = seconds(outline.duration);
    let evidence = format!("The recording ended early, at {at_s:.1} s of {asked_s} s");
    Some(
        Finding::note(&evidence, "A gate fails on it, unless its span ends before that.")
            .at(at_s, 0.0),
    )
}

fn failures(analysis: &Analysis, outline: &Outline) -> Vec<Finding> {
    let span = analysis.span.range();
    let problem = |what: &str, at: Duration, next_step| {
        Finding::problem(&format!("{what} at {:.1} s", seconds(at)), next_step).at(seconds(at), 0.0)
    };
    let see_output = "The figures end there. See its own output for the cause.";
    let ending = outline.ending.filter(|_| *span.end() >= outline.duration);
    let command = if outline.info.details.contains_key("script") { "script" } else { "command" };
    let ending = ending.and_then(|ending| match (ending.cause, ending.exit_code, ending.signal) {
        (EndCause::CommandFailed, _, Some(signal)) => {
            Some((format!("The {command} died of signal {signal}"), see_output))
        }
        (EndCause::CommandFailed, Some(code), _) => {
            Some((format!("The {command} failed with status {code}"), see_output))
        }
        (EndCause::SourceFailed, ..) => {
            Some(("The source failed".into(), "Run `frametare doctor`, and record again."))
        }
        _ => None,
    });
    let ending = ending.map(|(what, next_step)| problem(&what, outline.duration, next_step));
    let crash = outline.crashes().find(|end| span.contains(&end.at));
    let crash = crash.map(|end| problem(&format!("In the app, {end}"), end.at, see_output));
    let mut notes = outline.notes.iter().filter(|note| span.contains(&note.at));
    let gone = notes.find(|note| note.kind == NoteKind::AppGone).map(|note| {
        problem("The app crashed or exited", note.at, "See the device's log for the cause.")
    });
    let until_end = outline.notes.iter().filter(|note| note.at <= *span.end());
    let since_return = until_end.rev().take_while(|note| note.kind != NoteKind::Back);
    let away = since_return.filter(|note| note.kind == NoteKind::DeviceAway).last().map(|note| {
        problem(
            "The device went away",
            note.at,
            "It never came back, so the figures end there. Check the cable, and record again.",
        )
    });
    let hang = || {
        let next_step = "It hung, or the app had gone. Attach a debugger when it happens.";
        Some(problem(
            "The main thread stopped answering",
            stalls::silent_since(outline, *span.end())?,
            next_step,
        ))
    };
    // A command that fails and a process that crashes are usually one event.
    ending.or(crash).or(gone).or_else(hang).into_iter().chain(away).collect()
}

fn stall_findings(outline: &Outline, span: &RangeInclusive<Duration>) -> Vec<Finding> {
    let stalls = outline.stalls.iter().filter(|stall| span.contains(&stall.at));
    let stalls = stalls.sorted_by_cached_key(|stall| (stall.cause.to_string(), &stall.cause));
    let by_cause = stalls.as_slice().chunk_by(|one, next| one.cause == next.cause);
    let findings = by_cause.filter_map(|stalls| {
        let longest = stalls.iter().max_by_key(|stall| stall.length)?;
        let place = match &longest.cause {
            Cause::Task(file, line) => format!("in the task at {file}:{line}"),
            Cause::Action(name) => format!("in the action {}", short_name(name)),
            Cause::Cpu => "with the CPU busy".into(),
            Cause::Blocked => "with the thread off the CPU".into(),
            cause => format!("in {cause}"),
        };
        let evidence = match (stalls.len(), millis(longest.length)) {
            (1, length_ms) => format!("1 stall of {length_ms:.0} ms {place}"),
            (count, length_ms) => format!("{count} stalls of up to {length_ms:.0} ms {place}"),
        };
        let next_step =
            "The window cannot draw or take input meanwhile. Move that work off the main thread.";
        let lost =
            stalls.iter().map(|stall| stall.length).fold(Duration::ZERO, Duration::saturating_add);
        let finding = Finding::problem(&evidence, next_step).losing(lost);
        Some(finding.at(seconds(longest.at), seconds(longest.length)))
    });
    let worst_first = findings.sorted_by(|one, other| other.lost_s.total_cmp(&one.lost_s));
    worst_first.take(MAX_PER_KIND).collect()
}

fn throttling(summary: &Summary) -> Option<Finding> {
    let from_s = summary.thermal.as_ref()?.throttled_from_s?;
    let evidence = format!("The phone throttled from {from_s:.0} s");
    let next_step = "Later figures are of a slower phone. Let it cool down, and record again.";
    Some(Finding::note(&evidence, next_step).at(from_s, 0.0))
}
