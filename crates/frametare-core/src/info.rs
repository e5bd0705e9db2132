//! What a recording is of, and whether it is whole.

use std::{collections::BTreeMap, time::Duration};

use crate::{PublishInterval, named::named_enum};

/// The detail of a recording that has only the end of a run.
const SKIPPED_KEY: &str = "skipped_ns";

named_enum! {
    /// Whether a recording was finished and is unchanged.
    State {
        /// It ended cleanly, and has a hash of its content.
        Sealed = "sealed",
        /// It was cut short, or is still being written.
        Unsealed = "unsealed",
        /// It is another tool's file, read directly.
        Log = "log",
    }
}

named_enum! {
    /// What kind of evidence a recording is.
    Origin {
        /// A process on the recording machine.
        Desktop = "desktop",
        /// A phone or tablet.
        Device = "device",
        /// A simulated phone.
        Simulator = "simulator",
        /// Another tool's log.
        Import = "import",
    }
}

/// What is known about a recording before it starts.
#[derive(Clone, Debug, PartialEq)]
pub struct Info {
    /// What kind of evidence it is.
    pub origin: Origin,
    /// The length of its slots.
    pub interval: PublishInterval,
    /// What was run, where, and with which settings and tool.
    pub details: BTreeMap<String, String>,
}

impl Info {
    /// A recording of this origin with slots of a second, and no details.
    pub fn new(origin: Origin) -> Self {
        Self { origin, interval: PublishInterval::default(), details: BTreeMap::new() }
    }

    /// Whether the recorder started the app, so that the recording has its start-up.
    pub fn was_launched(&self) -> bool {
        ["command", "launched"].iter().any(|key| self.details.contains_key(*key))
            && !self.details.contains_key(SKIPPED_KEY)
    }

    /// Notes that the recording lacks this much of its start.
    pub fn start_later(&mut self, skipped: Duration) {
        self.details.insert(SKIPPED_KEY.into(), skipped.as_nanos().to_string());
    }
}

impl Origin {
    /// Whether it is a phone, real or simulated.
    pub fn is_phone(self) -> bool {
        matches!(self, Self::Device | Self::Simulator)
    }
}
