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

const fn of_ios(name: &'static str, unit: Unit) -> Metric {
    Metric::known(
        name,
        unit,
        Scope::Device,
        if matches!(unit, Unit::Percent) { 100.0 } else { f64::MAX },
    )
}

/// The load of an iPhone's fragment stage, for whatever is on its screen.
pub const IOS_RENDERER: Metric = of_ios("ios.foreground.gpu.renderer_utilization", Unit::Percent);
/// The load of its vertex and tiling stage.
pub const IOS_TILER: Metric = of_ios("ios.foreground.gpu.tiler_utilization", Unit::Percent);
/// The load of its whole GPU.
pub const IOS_DEVICE: Metric = of_ios("ios.foreground.gpu.device_utilization", Unit::Percent);
/// The frame rate of its whole screen.
pub const IOS_FPS: Metric = of_ios("ios.foreground.fps", Unit::Fps);
/// The system memory that its GPU has in use.
pub const IOS_GPU_MEMORY: Metric = of_ios("ios.foreground.gpu.memory", Unit::Bytes);
/// By default an iPhone sends at 0.988 Hz, so a 1 s slot now and then gets no sample. This policy
/// asks it for about twice that.
pub const IOS_POLICY: &str = "renderer-headroom2x.v1";
/// What the policy passes to `setSamplingRate:`. Its unit is not known.
pub const IOS_POLICY_RATE: f64 = 5.0;
/// A measured rate under this shows that the policy has not taken.
pub const IOS_POLICY_MIN_HZ: f64 = 1.8;
/// The channel of the raw events behind an iPhone's five metrics.
pub const IOS_GRAPHICS: &str = "ios.graphics";
/// The channel of the raw events behind an iOS app's CPU and memory.
pub const IOS_APP: &str = "ios.app";

/// The load of an Adreno GPU, whoever gives it work.
pub const ANDROID_DEVICE_GPU: Metric =
    Metric::known("android.device.gpu", Unit::Percent, Scope::Device, 100.0);
/// All that an Android GPU's driver holds for the app, hwui's caches among it.
pub const ANDROID_DRIVER_MEMORY: Metric = of_process("gpu.memory.driver_total", Unit::Bytes);
/// An Android app's proportional set size.
pub const ANDROID_PSS: Metric = of_process("android.meminfo.pss", Unit::Bytes);
/// The part of it that is graphics memory.
pub const ANDROID_GRAPHICS: Metric = of_process("android.meminfo.graphics", Unit::Bytes);
/// The channel of the raw events behind an Android app's CPU and memory.
pub const ANDROID_APP: &str = "android.app";

/// What a GPU memory ledger's figures are called. No two ledgers' figures are ever added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LedgerNames {
    /// The name of its censuses, and what those of its kinds' metrics start with.
    pub prefix: &'static str,
    /// The metric of all its bytes.
    pub bytes: &'static str,
    /// The metric of the number of its objects.
    pub count: &'static str,
    /// Its key in a summary.
    pub key: &'static str,
    /// For people.
    pub title: &'static str,
}

/// An app's own ledgers.
pub const APP_LEDGER: LedgerNames = LedgerNames {
    prefix: "gpu.memory",
    bytes: "gpu.memory.bytes",
    count: "gpu.memory.count",
    key: "gpu_memory",
    title: "GPU memory",
};
/// Vulkan's images and buffers.
pub const VULKAN_OBJECTS: LedgerNames = LedgerNames {
    prefix: "vulkan.memory",
    bytes: "vulkan.memory.bound",
    count: "vulkan.memory.objects",
    key: "vulkan_memory",
    title: "Vulkan bound",
};
/// The device memory that those are bound to. Its kinds are heaps.
pub const VULKAN_ALLOCATIONS: LedgerNames = LedgerNames {
    prefix: "vulkan.memory.device",
    bytes: "vulkan.memory.allocated",
    count: "vulkan.memory.allocations",
    key: "vulkan_allocations",
    title: "Vulkan allocated",
};
/// All three.
pub const LEDGERS: [&LedgerNames; 3] = [&APP_LEDGER, &VULKAN_OBJECTS, &VULKAN_ALLOCATIONS];
/// Swapchain images, from their number, format and extent. The app does not allocate them.
pub const VULKAN_SWAPCHAIN_ESTIMATE: &str = "vulkan.memory.swapchain_estimate";

/// Every metric that frametare itself names.
pub fn catalogue() -> impl Iterator<Item = Metric> {
    let kinds = ["texture", "offscreen_buffer", "layer", "buffer"].into_iter();
    let kinds = kinds.flat_map(|kind| [(&APP_LEDGER, kind), (&VULKAN_OBJECTS, kind)]);
    let names = (kinds.chain([(&VULKAN_ALLOCATIONS, "heap0")]))
        .map(|(ledger, kind)| KindMetric::names(ledger, kind))
        .chain(LEDGERS.map(|ledger| [ledger.bytes.into(), ledger.count.into()]));
    let of_ledger = names
        .flat_map(|[bytes, count]| {
            [Metric::of_app(&bytes, Unit::Bytes), Metric::of_app(&count, Unit::Count)]
        })
        .chain([Metric::of_app(VULKAN_SWAPCHAIN_ESTIMATE, Unit::Bytes)]);
    [
        PROCESS_CPU,
        PROCESS_MEMORY,
        PROCESS_GPU,
        RECORDER_CPU,
        RECORDER_MEMORY,
        RECORDER_BYTES_WRITTEN,
    ]
    .into_iter()
    .chain([IOS_RENDERER, IOS_TILER, IOS_DEVICE, IOS_FPS, IOS_GPU_MEMORY])
    .chain([ANDROID_DEVICE_GPU, ANDROID_DRIVER_MEMORY, ANDROID_PSS, ANDROID_GRAPHICS])
    .chain(of_ledger)
}

/// The parts of a name such as `gpu.memory.offscreen_buffer.bytes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KindMetric<'a> {
    /// Whose it is.
    pub ledger: &'static LedgerNames,
    /// `offscreen_buffer`.
    pub kind: &'a str,
    /// Whether it is the count and not the bytes.
    pub is_count: bool,
    /// ` (pid 7)` for a second process, and otherwise empty.
    pub suffix: &'a str,
}

impl<'a> KindMetric<'a> {
    /// `None` unless this names the bytes or the count of one kind of a ledger.
    pub fn parse(name: &'a str) -> Option<Self> {
        let (name, suffix) = name.split_at(name.find(" (pid ").unwrap_or(name.len()));
        LEDGERS.into_iter().find_map(|ledger| {
            let (kind, measure) =
                name.strip_prefix(ledger.prefix)?.strip_prefix('.')?.split_once('.')?;
            let is_count = measure == "count";
            (is_count || measure == "bytes").then_some(Self { ledger, kind, is_count, suffix })
        })
    }

    /// The metrics of a kind's bytes and of its count.
    pub fn names(ledger: &'static LedgerNames, kind: &'a str) -> [String; 2] {
        [false, true].map(|is_count| Self { ledger, kind, is_count, suffix: "" }.to_string())
    }

    /// A kind's name as it stands in a metric's: `OffscreenBuffer` is `offscreen_buffer`.
    pub fn kind_of(title: &str) -> String {
        let (mut kind, mut after_lower) = (String::new(), false);
        for character in title.chars().take(48) {
            let starts_word = character.is_uppercase() && after_lower;
            if (starts_word || !character.is_alphanumeric()) && !kind.ends_with('_') {
                kind.push('_');
            }
            kind.extend(character.to_lowercase().filter(|lower| lower.is_alphanumeric()));
            after_lower = character.is_lowercase();
        }
        Some(kind.trim_matches('_')).filter(|kind| !kind.is_empty()).unwrap_or("unnamed").into()
    }

    /// The kind as hwui writes it: `OffscreenBuffer`.
    pub fn title(&self) -> String {
        let capitalised = self.kind.split('_').flat_map(|word| {
            let mut characters = word.chars();
            characters.next().into_iter().flat_map(char::to_uppercase).chain(characters)
        });
        capitalised.collect()
    }

    /// The name of hwui's trace counter: `hwui_OffscreenBuffer`, or that with `_count`.
    pub fn hwui_name(&self) -> String {
        format!("hwui_{}{}{}", self.title(), if self.is_count { "_count" } else { "" }, self.suffix)
    }
}

impl std::fmt::Display for KindMetric<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let measure = if self.is_count { "count" } else { "bytes" };
        write!(out, "{}.{}.{measure}{}", self.ledger.prefix, self.kind, self.suffix)
    }
}
