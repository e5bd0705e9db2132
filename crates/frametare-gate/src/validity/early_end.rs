//! Whether a crash, or a device that went away, cut a span short.

use std::{fmt, time::Duration};

use frametare_core::{EndCause, Note, NoteKind, stats::seconds};
use itertools::chain;

use super::SpanContext;
use crate::figure::Part;

/// An app holds its records this long, so a crash loses that much from before it.
const HELD_BY_APP: Duration = Duration::from_millis(250);
/// Ctrl-C reaches the app too, and the recorder may notice it this much later.
const INTERRUPT_LAG: Duration = Duration::from_millis(1500);

/// What cut a span short.
#[derive(Clone, Debug)]
pub(crate) struct EarlyEnd {
    /// Whether the app failed. Otherwise the device or the source did.
    pub is_crash: bool,
    at: Duration,
    what: String,
}

impl fmt::Display for EarlyEnd {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} at {:.1} s", self.what, seconds(self.at))
    }
}

impl SpanContext<'_> {
    /// The first thing that cut the span short for the figures of `part`.
    pub fn early_end(&self, part: &Part) -> Option<EarlyEnd> {
        let end = *self.analysis.span.range().end();
        let of_notes = self.outline.notes.iter().enumerate().filter(|(_, note)| {
            note.kind != NoteKind::HookedExit
                || (*part == Part::Frames
                    && note.pid.is_some_and(|pid| self.is_of_fallback_stream(pid)))
        });
        let of_notes = of_notes.filter_map(|(index, note)| self.early_end_by_note(index, note));
        // The ending goes first, since it has the exit status.
        chain(self.bad_ending(), of_notes).find(|early_end| early_end.at <= end + HELD_BY_APP)
    }

    fn bad_ending(&self) -> Option<EarlyEnd> {
        let ending = self.outline.ending?;
        let what = match (ending.cause, ending.exit_code, ending.signal) {
            (EndCause::CommandFailed, _, Some(signal)) => {
                format!("the command died of signal {signal}")
            }
            (EndCause::CommandFailed, Some(code), _) => {
                format!("the command exited with status {code}")
            }
            (EndCause::CommandFailed, ..) => "the command failed".into(),
            (EndCause::SourceFailed, ..) => "the source failed".into(),
            _ => return None,
        };
        let is_crash = ending.cause == EndCause::CommandFailed;
        Some(EarlyEnd { is_crash, at: self.outline.duration, what })
    }

    fn early_end_by_note(&self, index: usize, note: &Note) -> Option<EarlyEnd> {
        let span = self.analysis.span.range();
        let later = self.outline.notes[index + 1..].iter();
        let mut returns = later.filter(|note| note.kind == NoteKind::Back);
        let (is_crash, what) = match note.kind {
            NoteKind::AbruptExit | NoteKind::FailedExit | NoteKind::HookedExit
                if !self.is_harmless_exit(note.at, note.pid) =>
            {
                let process = note.pid.map_or("the app".into(), |pid| format!("process {pid}"));
                let how = match note.kind {
                    NoteKind::AbruptExit => "crashed or was killed",
                    NoteKind::FailedExit => "panicked or failed",
                    _ => "crashed, failed or was killed",
                };
                (true, format!("{process} {how}"))
            }
            NoteKind::AppGone
                if returns
                    .find(|back| back.pid.is_some())
                    .is_none_or(|back| back.at > *span.start()) =>
            {
                (true, "the app crashed or exited".into())
            }
            // A device that is back within the span only lowers its coverage.
            NoteKind::DeviceAway if returns.next().is_none_or(|back| back.at > *span.end()) => {
                (false, "the device went away".into())
            }
            _ => return None,
        };
        Some(EarlyEnd { is_crash, at: note.at, what })
    }

    /// Whether a process that ended badly is known not to have spoilt the span.
    fn is_harmless_exit(&self, at: Duration, pid: Option<u32>) -> bool {
        let duration = self.outline.duration;
        let was_expected = match self.outline.ending.map(|ending| ending.cause) {
            Some(EndCause::Interrupted) => at + INTERRUPT_LAG >= duration,
            // The command itself called `_exit(0)`.
            Some(EndCause::CommandExited) => {
                pid.is_some_and(|pid| self.scan_facts.app_pids.contains(&pid))
            }
            Some(EndCause::Duration | EndCause::SizeLimit) => at > duration,
            _ => false,
        };
        let has_restarted = at < *self.analysis.span.range().start()
            && self.analysis.summary.stream(None).is_some();
        was_expected || has_restarted
    }
}
