//! The script that drives a phone while it is recorded. It is not measured, and the recording ends with it.

use frametare_source::{End, Notice, Request, Sink, SourceError, Start, StopKind};

use crate::sources::{Launched, Lifetime};

pub(crate) struct Script(Launched);

impl Script {
    pub fn start(request: &Request, start: &Start, sink: Sink) -> Result<Self, SourceError> {
        // A server that the script leaves behind, such as adb's, is no reason to go on recording.
        Launched::start(&request.command, Lifetime::Own, start, sink).map(Self)
    }

    /// A script must not go on tapping on a phone that nobody records.
    pub fn close(self, end: Option<&End>, notify: &mut dyn FnMut(Notice)) {
        if !matches!(end, Some(End::CommandExited(_))) {
            self.0.terminate(end == Some(&End::Interrupted(StopKind::CtrlC)), notify);
        }
        self.0.stop_watching();
    }
}
