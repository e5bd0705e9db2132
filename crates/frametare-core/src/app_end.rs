//! When the app behind a stream or a watch went away, and whether by its own choice.

use std::time::Duration;

use crate::{EndCause, Exit, NoteKind, Outline, process_end::INTERRUPT_LAG};

/// The end of one of an app's processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AppEnd {
    /// When it was gone.
    pub at: Duration,
    /// Whether it exited by itself, with success.
    pub is_clean: bool,
}

impl Outline {
    /// The first end from `since` on of this process, or of the app if its process is not known.
    pub fn end_of_app(&self, pid: Option<u32>, since: Duration) -> Option<AppEnd> {
        let cause = self.ending.map(|ending| ending.cause);
        let mut ends = self.process_ends.iter().filter(|end| pid.is_none_or(|pid| pid == end.pid));
        let own = ends.find(|end| end.at >= since).map(|end| {
            let was_interrupted = cause == Some(EndCause::Interrupted)
                && end.at.saturating_add(INTERRUPT_LAG) >= self.duration;
            let is_clean = matches!(end.exit, Exit::Status(0) | Exit::Exec) && !was_interrupted;
            AppEnd { at: end.at, is_clean }
        });
        let on_device = || {
            let mut notes = self.notes.iter();
            let gone = notes.find(|note| note.kind == NoteKind::AppGone && note.at >= since)?;
            Some(AppEnd { at: gone.at, is_clean: false })
        };
        // The end of a script says nothing of the app that it drove.
        let has_exited = matches!(cause, Some(EndCause::CommandExited | EndCause::ProcessExited))
            && !self.info.details.contains_key("script");
        let with_recording = has_exited.then_some(AppEnd { at: self.duration, is_clean: true });
        own.or_else(on_device).or(with_recording)
    }

    /// The length that `--duration` asked for, if the recording was cut short by an interruption or by its size.
    pub fn missed_duration(&self) -> Option<Duration> {
        let cause = self.ending?.cause;
        let asked = self.info.details.get("duration_limit_ns")?.parse().ok()?;
        matches!(cause, EndCause::Interrupted | EndCause::SizeLimit)
            .then(|| Duration::from_nanos(asked))
            .filter(|asked| *asked > self.duration)
    }
}
