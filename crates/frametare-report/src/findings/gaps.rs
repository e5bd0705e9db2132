//! The findings about times with no frames.

use std::{ops::RangeInclusive, time::Duration};

use frametare_core::{
    stats::{millis, seconds},
    timeline::{Activity, FREEZE, Stretch, UnknownCause},
};

use super::{Finding, advice::advice};
use crate::{StreamSummary, Summary};

/// One for its freezes, one for its gaps of unknown kind, and one for a gap that lasts to the end.
pub(super) fn problems(
    summary: &Summary,
    stream: &StreamSummary,
    place: &str,
    span: &RangeInclusive<Duration>,
) -> Vec<Finding> {
    let hang = stream.timeline.hang(span);
    let passed = stream.timeline.freezes(span).filter(|gap| Some(**gap) != hang);
    let (freezes, unknown): (Vec<&Stretch>, _) =
        passed.partition(|gap| gap.activity == Activity::Frozen);
    let of_group = |gaps: &[&Stretch], [one, several]: [&str; 2]| {
        let longest = gaps.iter().max_by_key(|gap| gap.length())?;
        let (length_s, from_s) = (seconds(longest.length()), seconds(longest.from));
        let evidence = match gaps.len() {
            1 => format!("{one}{place}, of {length_s:.1} s from {from_s:.1} s on"),
            count => format!(
                "{count} {several}{place}, the longest {length_s:.1} s from {from_s:.1} s on"
            ),
        };
        let key = (stream.number, longest.to);
        let frame = summary.worst_frames.iter().find(|frame| frame.key == key);
        let next_step = unknown_cause(longest).unwrap_or_else(|| advice(summary, frame));
        let lost = gaps.iter().map(|gap| gap.length_in(span)).sum();
        Some(Finding::problem(&evidence, &next_step).at(seconds(longest.to), length_s).losing(lost))
    };
    let findings = [
        of_group(&freezes, ["A freeze", "freezes"]),
        of_group(&unknown, ["A gap of unknown kind", "gaps of unknown kind"]),
        hang.map(|hang| to_the_end(&hang, place, span)),
    ];
    findings.into_iter().flatten().collect()
}

fn unknown_cause(gap: &Stretch) -> Option<String> {
    let Activity::Unknown(cause) = gap.activity else { return None };
    let next_step = match cause {
        UnknownCause::RecordsLost => "Record again, without what the warnings name",
        _ => "Look at what the app did at that time",
    };
    Some(format!("It may or may not be a freeze, since {cause}. {next_step}."))
}

fn to_the_end(hang: &Stretch, place: &str, span: &RangeInclusive<Duration>) -> Finding {
    let (length_s, from_s) = (seconds(hang.length()), seconds(hang.from));
    let evidence = format!("No frames{place} in the last {length_s:.1} s, from {from_s:.1} s on");
    let next_step = match unknown_cause(hang) {
        Some(cause) => format!("That is a gap of unknown kind. {cause}"),
        None => "The app hung. Attach a debugger when it happens.".into(),
    };
    Finding::problem(&evidence, &next_step)
        .at(seconds(hang.to), length_s)
        .losing(hang.length_in(span))
}

/// Only a start-up with a hitch in it is worth a word, since the summary's figures count that.
pub(super) fn start_up(summary: &Summary, stream: &StreamSummary) -> Option<Finding> {
    let longest = stream.hitch_details.in_start_up.longest.as_ref()?;
    let (at_s, ms) = (seconds(longest.at), millis(longest.time));
    let started_s = seconds(stream.timeline.started_at());
    let began = longest.at.saturating_sub(longest.time);
    if summary
        .streams_of_app()
        .any(|other| other.timeline.started_at().saturating_add(FREEZE) < began)
    {
        let evidence =
            format!("{} opened at {started_s:.1} s, with a frame of {ms:.0} ms", stream.name);
        return Some(
            Finding::note(&evidence, "The figures below count that frame.").at(at_s, ms / 1e3),
        );
    }
    let evidence = format!("The start-up took {started_s:.1} s, with a frame of {ms:.0} ms");
    let next_step = "The figures below count that frame, and `compare` judges the start-up apart.";
    Some(Finding::note(&evidence, next_step).at(at_s, ms / 1e3))
}

/// It fails no gate, but a hang that ends with a clean exit looks the same.
pub(super) fn shutdown(summary: &Summary, span: &RangeInclusive<Duration>) -> Option<Finding> {
    let shutdowns = summary.streams_of_app().filter_map(|stream| stream.timeline.shutdown());
    let last = shutdowns.max_by_key(|shutdown| shutdown.from)?;
    let (length_s, from_s) = (seconds(last.length()), seconds(last.from));
    let evidence =
        format!("The app took {length_s:.1} s to exit, with no frames from {from_s:.1} s on");
    let next_step = "It exited with success, so gates take that for its shutdown.";
    (last.length_in(span) > FREEZE)
        .then(|| Finding::note(&evidence, next_step).at(seconds(last.to), length_s))
}
