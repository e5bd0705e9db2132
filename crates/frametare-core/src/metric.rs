//! What can be measured: the catalogue of frametare's own metrics.

use std::borrow::Cow;

use crate::named::named_enum;

named_enum! {
    /// What a metric's values are in.
    Unit {
        /// A plain number, or one whose unit is not known.
        Number = "number",
        /// A number of things.
        Count = "count",
        /// Bytes.
        Bytes = "bytes",
        /// Percent. For CPU, 100 is one core.
        Percent = "percent",
        /// Milliseconds.
        Milliseconds = "ms",
        /// Frames a second.
        Fps = "fps",
    }
}

named_enum! {
    /// What a metric describes.
    Scope {
        /// One process, with its children if it was launched.
        Process = "process",
        /// The whole machine or phone.
        Device = "device",
    }
}

/// A quantity that is sampled over time.
#[derive(Clone, Debug, PartialEq)]
pub struct Metric {
    /// Its name, such as `process.cpu`.
    pub name: Cow<'static, str>,
    /// What its values are in.
    pub unit: Unit,
    /// What it describes.
    pub scope: Scope,
    /// The least value that is possible.
    pub min: f64,
    /// The greatest.
    pub max: f64,
}

impl Metric {
    /// A metric that is never negative.
    pub const fn known(name: &'static str, unit: Unit, scope: Scope, max: f64) -> Self {
        Self { name: Cow::Borrowed(name), unit, scope, min: 0.0, max }
    }

    /// A gauge that an app has named. It cannot pass for one that the recorder measures: a name
    /// under `process.` or `recorder.` gets `app.` in front.
    pub fn of_app(name: &str, unit: Unit) -> Self {
        let reserved = ["process.", "recorder."].iter().any(|prefix| name.starts_with(prefix));
        let name = if reserved { format!("app.{name}") } else { name.to_owned() };
        Self { name: name.into(), unit, scope: Scope::Process, min: f64::MIN, max: f64::MAX }
    }
}

const fn of_process(name: &'static str, unit: Unit) -> Metric {
    Metric::known(name, unit, Scope::Process, f64::MAX)
}

/// CPU time over wall time.
pub const PROCESS_CPU: Metric = of_process("process.cpu", Unit::Percent);
/// The memory that the process answers for.
pub const PROCESS_MEMORY: Metric = of_process("process.memory", Unit::Bytes);
/// The load of its busiest GPU engine.
pub const PROCESS_GPU: Metric = Metric::known("process.gpu", Unit::Percent, Scope::Process, 100.0);
/// The recorder's own CPU.
pub const RECORDER_CPU: Metric = of_process("recorder.cpu", Unit::Percent);
/// The recorder's own memory.
pub const RECORDER_MEMORY: Metric = of_process("recorder.memory", Unit::Bytes);
/// The size of the recording so far.
pub const RECORDER_BYTES_WRITTEN: Metric = of_process("recorder.bytes_written", Unit::Bytes);
