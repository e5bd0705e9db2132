//! Warnings that stay with a recording.

use std::time::Duration;

use crate::named::named_enum;

named_enum! {
    /// What a warning is about.
    NoteKind {
        /// Something that only people need to know.
        Other = "other",
        /// A process ended without sending all its records.
        AbruptExit = "abrupt_exit",
        /// The app on a device is no longer running.
        AppGone = "app_gone",
        /// The main thread of the app on a device did not answer.
        Unresponsive = "unresponsive",
        /// The device no longer answers.
        DeviceAway = "device_away",
        /// The device answers again. With a pid, its app is back too, as that process.
        Back = "back",
    }
}

/// A warning that stays with the recording.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    /// When it arose.
    pub at: Duration,
    /// What a person should know. No reader looks into it.
    pub text: String,
    /// What the warning is about. Verdicts go by this.
    pub kind: NoteKind,
    /// The process that it is about, if it is about one.
    pub pid: Option<u32>,
}
