//! Whether a crash, an interruption or a device that went away, cut a span short.

use std::{fmt, time::Duration};

use frametare_core::{EndCause, Note, NoteKind, stats::seconds};
use itertools::chain;

use super::SpanContext;

/// An app holds its records this long, so a crash loses that much from before it.
const HELD_BY_APP: Duration = Duration::from_millis(250);

/// What cut a span short.
#[derive(Clone, Debug)]
pub(crate) struct EarlyEnd {
    /// Whether the app failed. Otherwise the device, the source or the recording did.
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
    /// The first thing that cut the span short.
    pub fn early_end(&self) -> Option<EarlyEnd> {
        let span = self.analysis.span.range();
        let notes = self.outline.notes.iter().enumerate();
        let of_notes = notes.filter_map(|(index, note)| self.early_end_by_note(index, note));
        // An app that crashed before the span, and draws in it, has been restarted.
        let has_frames = self.analysis.summary.stream(None).is_some();
        let crashes = self.outline.crashes().filter(|end| end.at >= *span.start() || !has_frames);
        let crashes =
            crashes.map(|end| EarlyEnd { is_crash: true, at: end.at, what: end.to_string() });
        // The ending goes first, since it has the command's exit status.
        chain!(self.bad_ending(), crashes, of_notes)
            .find(|early_end| early_end.at <= *span.end() + HELD_BY_APP)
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
            (cause, ..) => {
                let asked_s = seconds(self.outline.missed_duration()?);
                let how = if cause == EndCause::SizeLimit {
                    "reached its size limit"
                } else {
                    "was interrupted"
                };
                format!("the recording, which was to last {asked_s} s, {how}")
            }
        };
        let is_crash = ending.cause == EndCause::CommandFailed;
        Some(EarlyEnd { is_crash, at: self.outline.duration, what })
    }

    fn early_end_by_note(&self, index: usize, note: &Note) -> Option<EarlyEnd> {
        let span = self.analysis.span.range();
        let later = self.outline.notes[index + 1..].iter();
        let mut returns = later.filter(|note| note.kind == NoteKind::Back);
        let (is_crash, what) = match note.kind {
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
}
