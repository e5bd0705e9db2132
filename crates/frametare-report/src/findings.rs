//! Is it smooth, and what should be fixed? The answers, in plain sentences and worst first.

mod frames;
mod memory;

use std::{collections::BTreeMap, ops::RangeInclusive, time::Duration};

use frametare_core::{
    EndCause, NoteKind, Outline, Stall,
    stats::{millis, seconds},
};
use serde::Serialize;

use crate::{Analysis, slowness};

/// Of one kind of finding, only the worst few are given.
const MAX_OF_A_KIND: usize = 3;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Severity {
    /// Something to fix.
    Problem,
    /// Something to know.
    Note,
}

/// One thing that a recording shows.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Whether it is a problem.
    pub severity: Severity,
    /// What was seen, and what to do next.
    pub text: String,
    /// When the worst of it was, from the start of the recording. `None` if it is of the whole span.
    pub at_s: Option<f64>,
    /// How long before `at_s` it began.
    #[serde(skip)]
    pub(crate) length_s: f64,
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

    /// What was seen, and the rest of the text.
    pub(crate) fn sentences(&self) -> (&str, &str) {
        self.text.split_at_checked(self.evidence_bytes).unwrap_or((&self.text, ""))
    }
}

/// Crashes come first, then leaks, then what the user waited for by its length, and then the notes.
pub(crate) fn of(analysis: &Analysis, outline: &Outline) -> Vec<Finding> {
    let (summary, span) = (&analysis.summary, analysis.span.range());
    let failures = failures(analysis, outline);
    let mut waits = [stalls(outline, span), frames::problems(summary)].concat();
    waits.sort_by(|one, other| other.length_s.total_cmp(&one.length_s));
    let is_even = failures.is_empty() && waits.is_empty();
    let throttling = summary.thermal.as_ref().and_then(|it| it.throttled_from_s).map(|from_s| {
        let next_step = "Later figures are of a slower phone. Let it cool down, and record again.";
        Finding::note(&format!("The phone throttled from {from_s:.0} s"), next_step).at(from_s, 0.0)
    });
    let mut findings =
        [failures, memory::leaks(summary), waits, memory::growth(analysis, outline)].concat();
    findings.extend(frames::notes(summary, is_even).into_iter().chain(throttling));
    findings.sort_by_key(|finding| finding.severity);
    findings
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
    // The command itself may have called `_exit(0)`, and Ctrl-C reaches the app too.
    let was_expected = |pid| match outline.ending.map(|ending| ending.cause) {
        Some(EndCause::CommandExited) => analysis.app_pid.is_none_or(|own| pid == Some(own)),
        cause => cause == Some(EndCause::Interrupted),
    };
    let hooked_pid = analysis.summary.stream(None).and_then(|main| main.facts.fallback_pid());
    let crash = outline.notes.iter().filter(|(note, _)| span.contains(&note.at)).find_map(
        |(note, facts)| {
            let is_exit = matches!(facts.kind, NoteKind::AbruptExit | NoteKind::FailedExit)
                || (facts.kind == NoteKind::HookedExit && facts.pid == hooked_pid);
            match facts.kind {
                NoteKind::AppGone => Some(problem(
                    "The app crashed or exited",
                    note.at,
                    "See the device's log for the cause.",
                )),
                _ => (is_exit && !was_expected(facts.pid)).then(|| {
                    problem(
                        "A process of the app crashed, failed or was killed",
                        note.at,
                        see_output,
                    )
                }),
            }
        },
    );
    let hang = || {
        let next_step = "It hung, or the app had gone. Attach a debugger when it happens.";
        Some(problem(
            "The main thread stopped answering",
            slowness::silent_since(outline, *span.end())?,
            next_step,
        ))
    };
    Vec::from_iter(ending.or(crash).or_else(hang))
}

fn stalls(outline: &Outline, span: &RangeInclusive<Duration>) -> Vec<Finding> {
    let mut by_source = BTreeMap::<&str, Vec<&Stall>>::new();
    for stall in outline.stalls.iter().filter(|stall| span.contains(&stall.at)) {
        by_source.entry(&stall.source).or_default().push(stall);
    }
    let findings = by_source.into_iter().filter_map(|(source, stalls)| {
        let longest = stalls.iter().max_by_key(|stall| stall.length)?;
        let place = match source.split_once(": ") {
            Some(("task", site)) => format!("in the task at {site}"),
            Some(("action", name)) => format!("in the action {name}"),
            _ => format!("in {source}"),
        };
        let evidence = match (stalls.len(), millis(longest.length)) {
            (1, length_ms) => format!("1 stall of {length_ms:.0} ms {place}"),
            (count, length_ms) => format!("{count} stalls of up to {length_ms:.0} ms {place}"),
        };
        let next_step =
            "The window cannot draw or take input meanwhile. Move that work off the main thread.";
        Some(
            Finding::problem(&evidence, next_step).at(seconds(longest.at), seconds(longest.length)),
        )
    });
    let mut findings = Vec::from_iter(findings);
    findings.sort_by(|one, other| other.length_s.total_cmp(&one.length_s));
    findings.truncate(MAX_OF_A_KIND);
    findings
}
