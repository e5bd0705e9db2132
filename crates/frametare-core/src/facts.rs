//! What a reader needs to know about a recording, as values. No reader looks for it in a name or a warning.

use std::time::Duration;

use crate::{
    Metric, Scope,
    device::{android, conditions::CONDITION_METRICS, ios},
    metric::{LedgerNames, PROCESS_CPU, PROCESS_GPU, RECORDER_CPU, RECORDER_METRICS},
    named::named_enum,
};

named_enum! {
    /// Why a recording ended.
    #[non_exhaustive]
    EndCause {
        /// It reached the duration that was asked for.
        Duration = "duration",
        /// The user or the host program stopped it.
        Interrupted = "interrupted",
        /// The file reached its size limit.
        SizeLimit = "size_limit",
        /// The launched command exited with status 0.
        CommandExited = "command_exited",
        /// The launched command exited with another status, or a signal ended it.
        CommandFailed = "command_failed",
        /// The process of `--pid` ended. Its status is not known.
        ProcessExited = "process_exited",
        /// The source could deliver no more.
        SourceFailed = "source_failed",
    }
}

/// How a recording ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Ending {
    /// Why it ended.
    pub cause: EndCause,
    /// The launched command's exit status, if it exited by itself.
    pub exit_code: Option<i32>,
    /// The signal that ended the launched command, if one did.
    pub signal: Option<i32>,
}

impl Ending {
    /// An ending with no exit status or signal.
    pub const fn new(cause: EndCause) -> Self {
        Self { cause, exit_code: None, signal: None }
    }
}

named_enum! {
    /// What a metric measures.
    #[non_exhaustive]
    Owner {
        /// The recorded app.
        App = "app",
        /// The recorder. Its cost is no part of the app's.
        Recorder = "recorder",
        /// The whole machine or phone.
        Device = "device",
        /// Whatever is on a phone's screen, which need not be one app.
        Foreground = "foreground",
        /// The conditions that the app ran in, such as a phone's heat. No value is better than another.
        Conditions = "conditions",
    }
}

named_enum! {
    /// When a metric's samples come.
    #[non_exhaustive]
    Sampling {
        /// At a steady rate, so that every slot should have a value.
        Regular = "regular",
        /// Seldom, by design, because it changes slowly or reading it disturbs the app.
        Sparse = "sparse",
        /// Whenever the app sends one.
        Gauge = "gauge",
    }
}

named_enum! {
    /// How a slot gets its value from the samples that are new in it.
    #[non_exhaustive]
    PublishRule {
        /// The newest one. This is for a level, such as memory.
        Newest = "newest",
        /// Their mean, weighted by the time that each covers. This is for a value that describes the
        /// time since the sample before, such as CPU load. Its samples' keys must be a clock, in any unit.
        TimeWeightedMean = "time_weighted_mean",
    }
}

named_enum! {
    /// What one of a ledger's metrics counts.
    #[non_exhaustive]
    Measure {
        /// The size of its objects.
        Bytes = "bytes",
        /// The number of its objects.
        Count = "count",
        /// An estimate of memory that is in none of its totals.
        Estimate = "estimate",
    }
}

/// A metric's place in a GPU memory ledger.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LedgerPart {
    /// The ledger.
    pub ledger: &'static LedgerNames,
    /// The kind of object, such as `offscreen_buffer`. `None` for all kinds together.
    pub kind: Option<String>,
    /// What the metric counts.
    pub measure: Measure,
}

impl LedgerPart {
    /// The part with these three values.
    pub fn new(ledger: &'static LedgerNames, kind: Option<String>, measure: Measure) -> Self {
        Self { ledger, kind, measure }
    }
}

/// What a reader needs to know about a metric.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MetricFacts {
    /// Its name, without what was added to tell it from another process's metric.
    pub base_name: String,
    /// What it measures.
    pub owner: Owner,
    /// The process that first sent it, for a gauge. Each sample has its own process too.
    pub pid: Option<u32>,
    /// When its samples come.
    pub sampling: Sampling,
    /// Its place in a GPU memory ledger, if it has one.
    pub ledger: Option<LedgerPart>,
    /// How its slots get their values. `None` if it came through a type that cannot say.
    pub publish_rule: Option<PublishRule>,
}

impl MetricFacts {
    /// The facts of a metric of no particular process, and of no ledger.
    pub fn new(base_name: String, owner: Owner, sampling: Sampling) -> Self {
        Self {
            base_name,
            owner,
            pid: None,
            sampling,
            ledger: None,
            publish_rule: Some(PublishRule::Newest),
        }
    }

    /// The facts of a metric that a source reads itself.
    pub fn of_measured(metric: &Metric) -> Self {
        let owner = match metric.scope {
            _ if RECORDER_METRICS.contains(metric) => Owner::Recorder,
            _ if ios::FOREGROUND_METRICS.contains(metric) => Owner::Foreground,
            _ if CONDITION_METRICS.contains(metric) => Owner::Conditions,
            Scope::Device => Owner::Device,
            Scope::Process => Owner::App,
        };
        let is_sparse = owner == Owner::Conditions
            || [android::ANDROID_PSS, android::ANDROID_GRAPHICS].contains(metric);
        let sampling = if is_sparse { Sampling::Sparse } else { Sampling::Regular };
        let is_rate = [PROCESS_CPU, PROCESS_GPU, RECORDER_CPU, ios::IOS_FPS].contains(metric);
        let rule = if is_rate { PublishRule::TimeWeightedMean } else { PublishRule::Newest };
        Self { publish_rule: Some(rule), ..Self::new(metric.name.to_string(), owner, sampling) }
    }

    /// The process that `metric` belongs to, if another process of the app had its name first.
    pub fn further_pid(&self, metric: &Metric) -> Option<u32> {
        self.pid.filter(|_| self.base_name != metric.name)
    }

    /// Whether the metric is about one kind of a ledger's objects, and so is shown with the ledger.
    pub fn is_ledger_kind(&self) -> bool {
        self.ledger.as_ref().is_some_and(|part| part.kind.is_some())
    }
}

/// What a reader needs to know about a stream.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct StreamFacts {
    /// The process that presents it, where the source knows.
    pub pid: Option<u32>,
    /// Whether it was seen from outside the app. It is then the main stream only if the app sends none.
    pub is_fallback: bool,
    /// Whether it is known to be drawn by a software renderer, on the CPU.
    pub is_software: bool,
}

impl StreamFacts {
    /// The facts of a stream of this process.
    pub fn of_process(pid: u32) -> Self {
        Self { pid: Some(pid), ..Self::default() }
    }

    /// Its process, if it is a fallback stream.
    pub fn fallback_pid(&self) -> Option<u32> {
        self.pid.filter(|_| self.is_fallback)
    }
}

bitflags::bitflags! {
    /// Kinds of record, to say what a loss may have concerned.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct RecordKinds: u32 {
        /// Frames, with their breakdowns and values.
        const FRAMES = 1;
        /// Samples that an app sends, a ledger's included.
        const GAUGES = 1 << 1;
        /// A device's messages, and the samples in them.
        const DEVICE_SAMPLES = 1 << 2;
        /// Markers.
        const MARKERS = 1 << 3;
        /// Stalls.
        const STALLS = 1 << 4;
        /// Censuses of GPU memory.
        const CENSUSES = 1 << 5;
    }
}

/// What a loss concerned.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LossFacts {
    /// What may have been lost. It is empty if the records belonged to nothing that the recording has.
    pub kinds: RecordKinds,
    /// The only stream whose frames were lost, if that is known. A fallback stream stands for all
    /// those of its process.
    pub stream: Option<String>,
    /// A time before which nothing was lost, if one is known.
    pub since: Option<Duration>,
}

impl LossFacts {
    /// A loss of any records of these kinds.
    pub fn of(kinds: RecordKinds) -> Self {
        Self { kinds, stream: None, since: None }
    }

    /// A loss of frames of one stream.
    pub fn of_stream(name: &str) -> Self {
        Self { stream: Some(name.into()), ..Self::of(RecordKinds::FRAMES) }
    }
}

named_enum! {
    /// What a warning is about.
    #[non_exhaustive]
    NoteKind {
        /// Something that only people need to know.
        Other = "other",
        /// A process ended without sending all its records, as in a crash.
        AbruptExit = "abrupt_exit",
        /// A process exited with a status other than 0, as after a panic.
        FailedExit = "failed_exit",
        /// A process that only the default hooks saw ended in one of those two ways. That concerns only its own frames.
        HookedExit = "hooked_exit",
        /// The app on a device is no longer running.
        AppGone = "app_gone",
        /// The device no longer answers.
        DeviceAway = "device_away",
        /// The app or the device is back.
        Back = "back",
    }
}

/// What a reader needs to know about a warning.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct NoteFacts {
    /// What the warning is about.
    pub kind: NoteKind,
    /// The process that it is about, if it is about one.
    pub pid: Option<u32>,
}

impl NoteFacts {
    /// The facts of a warning that only people need.
    pub const NONE: Self = Self::new(NoteKind::Other, None);

    /// The facts with these two values.
    pub const fn new(kind: NoteKind, pid: Option<u32>) -> Self {
        Self { kind, pid }
    }
}
