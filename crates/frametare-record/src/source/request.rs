//! What to record.

use std::{ffi::OsString, time::Duration};

use frametare_core::{Metric, PublishInterval, SourceInterval, catalogue::RECORDER_METRICS};
use frametare_probe::MIN_INTERVAL;

use super::{answers::AnswerLog, error::SourceError, options::Options};
use crate::link::Overlay;

/// What to record, and for how long. Each field is a flag of `frametare record`.
#[derive(Clone, Debug)]
pub struct Request {
    /// The sources' options, such as `ios` or `pid`.
    pub options: Options,
    /// The program to launch, with its arguments. With a phone, it is a script that is run and not measured.
    pub command: Vec<OsString>,
    /// When to stop. `None` records until the app ends.
    pub duration: Option<Duration>,
    /// The length of a slot.
    pub interval: PublishInterval,
    /// How often to sample. `None` is the longest time of at most 500 ms that divides a slot.
    pub source_interval: Option<SourceInterval>,
    /// The names of the metrics to sample. Empty for all.
    pub metrics: Vec<String>,
    /// The file's size at which to stop.
    pub max_size_bytes: u64,
    /// The user's own details, each a name and a value.
    pub tags: Vec<(String, String)>,
    /// Whether to store the command's arguments whole. Otherwise values that may be secrets are left out.
    pub keeps_arguments: bool,
    /// Whether to record and reap every child that this process gets, and on Linux their orphans too.
    ///
    /// That keeps an app in view whose launcher exits. It is for a program that starts nothing else.
    pub adopts_orphans: bool,
    /// Whether other processes of this user may set markers, as `frametare mark` does.
    pub accepts_marks: bool,
    /// Where a device's answers go, for `qualify --save`.
    pub answers: AnswerLog,
    /// What shows pictures in the command's window. It needs the hooks.
    pub overlay: Option<Overlay>,
}

impl Default for Request {
    fn default() -> Self {
        Self {
            options: Options::default(),
            command: Vec::new(),
            duration: None,
            interval: PublishInterval::default(),
            source_interval: None,
            metrics: Vec::new(),
            max_size_bytes: 256 << 20,
            tags: Vec::new(),
            keeps_arguments: false,
            adopts_orphans: false,
            accepts_marks: false,
            answers: AnswerLog::default(),
            overlay: None,
        }
    }
}

impl Request {
    /// A request to launch a program and record it.
    pub fn of_command(command: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { command: command.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// How often sources are really sampled.
    pub fn sampling_interval(&self) -> SourceInterval {
        // A whole number of samples in each slot, so that all slots cover the same time.
        let slot_ns = self.interval.get().as_nanos();
        let default = Duration::from_nanos_u128(slot_ns / slot_ns.div_ceil(500_000_000));
        SourceInterval(self.source_interval.map_or(default, |asked| asked.0).max(MIN_INTERVAL))
    }

    /// A warning if sampling is slower than was asked for.
    pub(crate) fn raised_interval_warning(&self) -> Option<String> {
        let used = self.sampling_interval().0;
        (used > self.source_interval?.0)
            .then(|| format!("sampling every {used:?}, which is as fast as the counters resolve"))
    }

    /// A warning if there are fewer samples than slots.
    pub fn empty_slots_warning(&self) -> Option<String> {
        let used = self.sampling_interval().0;
        let slot = self.interval.get();
        (used > slot).then(|| {
            format!(
                "with a sample every {used:?} and a slot every {slot:?}, some slots will be missing"
            )
        })
    }

    /// The chosen metrics, without the recorder's own.
    /// Fails if one is not `available`. The message names `source`, and ends with `hint`.
    pub fn chosen_metrics(
        &self,
        source: &str,
        available: &[Metric],
        hint: &str,
    ) -> Result<Vec<String>, SourceError> {
        let is_among =
            |metrics: &[Metric], name: &str| metrics.iter().any(|metric| metric.name == name);
        let chosen = self.metrics.iter().filter(|name| !is_among(&RECORDER_METRICS, name));
        if let Some(name) = chosen.clone().find(|name| !is_among(available, name)) {
            let names = Vec::from_iter(available.iter().map(|metric| &*metric.name)).join(", ");
            return Err(SourceError::Usage(format!(
                "{source} does not give {name}; --metrics can have {names}{hint}"
            )));
        }
        Ok(chosen.cloned().collect())
    }
}
