//! What can be measured: the catalogue of frametare's own metrics.

use std::borrow::Cow;

use crate::{device::ios::FOREGROUND_METRICS, named::named_enum};
pub use crate::{
    device::{android::*, conditions::*, ios::*},
    ledger_names::*,
};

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
    /// Whether it describes a process or the whole device.
    pub scope: Scope,
    /// The least value that is possible.
    pub min: f64,
    /// The greatest value that is possible.
    pub max: f64,
}

impl Metric {
    /// A metric that is never negative.
    pub const fn known(name: &'static str, unit: Unit, scope: Scope, max: f64) -> Self {
        Self { name: Cow::Borrowed(name), unit, scope, min: 0.0, max }
    }

    /// Whether a value lies within the metric's range.
    pub fn admits(&self, value: f64) -> bool {
        (self.min..=self.max).contains(&value)
    }

    /// A gauge that an app has named. It cannot pass for one that the recorder measures: a name
    /// under `process.` or `recorder.` gets `app.` in front.
    pub fn of_app(name: &str, unit: Unit) -> Self {
        let reserved = ["process.", "recorder."].iter().any(|prefix| name.starts_with(prefix));
        let name = if reserved { format!("app.{name}") } else { name.to_owned() };
        Self { name: name.into(), unit, scope: Scope::Process, min: f64::MIN, max: f64::MAX }
    }
}

pub(crate) const fn of_process(name: &'static str, unit: Unit) -> Metric {
    Metric::known(name, unit, Scope::Process, f64::MAX)
}

/// The app's CPU time over wall time. 100 is one core.
pub const PROCESS_CPU: Metric = of_process("process.cpu", Unit::Percent);
/// The app's private resident memory.
pub const PROCESS_MEMORY: Metric = of_process("process.memory", Unit::Bytes);
/// The app's load on its busiest GPU engine.
pub const PROCESS_GPU: Metric = Metric::known("process.gpu", Unit::Percent, Scope::Process, 100.0);
/// The recorder's own CPU.
pub const RECORDER_CPU: Metric = of_process("recorder.cpu", Unit::Percent);
/// The recorder's own memory.
pub const RECORDER_MEMORY: Metric = of_process("recorder.memory", Unit::Bytes);
/// The size of the recording so far.
pub const RECORDER_BYTES_WRITTEN: Metric = of_process("recorder.bytes_written", Unit::Bytes);

/// The recorder's own cost, which every recording has.
pub const RECORDER_METRICS: [Metric; 3] = [RECORDER_CPU, RECORDER_MEMORY, RECORDER_BYTES_WRITTEN];

/// Whether a choice of metric names includes `metric`. An empty choice includes all.
pub fn is_chosen(choice: &[String], metric: &Metric) -> bool {
    choice.is_empty() || choice.iter().any(|name| *name == metric.name)
}

/// Every metric that frametare itself names.
pub fn catalogue() -> impl Iterator<Item = Metric> {
    let kinds = ["texture", "offscreen_buffer", "layer", "buffer"].into_iter();
    let kinds = kinds.flat_map(|kind| [(&APP_LEDGER, kind), (&VULKAN_OBJECTS, kind)]);
    let of_opengl =
        ["texture", "renderbuffer", "buffer", "unsized"].map(|it| (&OPENGL_OBJECTS, it));
    let names = (kinds.chain([(&VULKAN_ALLOCATIONS, "heap0")]).chain(of_opengl))
        .map(|(ledger, kind)| KindMetric::names(ledger, kind))
        .chain(ALL_LEDGERS.iter().map(|ledger| [ledger.bytes.into(), ledger.count.into()]));
    let of_ledger = names
        .flat_map(|[bytes, count]| {
            [Metric::of_app(&bytes, Unit::Bytes), Metric::of_app(&count, Unit::Count)]
        })
        .chain([Metric::of_app(VULKAN_SWAPCHAIN_ESTIMATE, Unit::Bytes)]);
    [PROCESS_CPU, PROCESS_MEMORY, PROCESS_GPU]
        .into_iter()
        .chain(RECORDER_METRICS)
        .chain(FOREGROUND_METRICS)
        .chain([ANDROID_DEVICE_GPU, ANDROID_DRIVER_MEMORY, ANDROID_PSS, ANDROID_GRAPHICS])
        .chain(CONDITION_METRICS.iter().cloned())
        .chain(of_ledger)
}
