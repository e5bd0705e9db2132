//! The names of the GPU memory ledgers, and of their metrics.

use crate::named::named_enum;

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
    /// Its heading in tables and plots.
    pub title: &'static str,
    /// What to say of a recording that lacks it.
    pub absent_hint: &'static str,
    /// The kinds of object that a rule can name even if the recording has none of them.
    pub usual_kinds: &'static [&'static str],
}

/// An app's own ledgers.
pub const APP_LEDGER: LedgerNames = LedgerNames {
    prefix: "gpu.memory",
    bytes: "gpu.memory.bytes",
    count: "gpu.memory.count",
    key: "gpu_memory",
    title: "GPU memory",
    absent_hint: "the recording has no GPU memory ledger",
    usual_kinds: &["texture", "offscreen_buffer", "layer", "buffer"],
};
/// Vulkan's images and buffers.
pub const VULKAN_OBJECTS: LedgerNames = LedgerNames {
    prefix: "vulkan.memory",
    bytes: "vulkan.memory.bound",
    count: "vulkan.memory.objects",
    key: "vulkan_memory",
    title: "Vulkan images and buffers",
    absent_hint: "the recording has nothing from the Vulkan layer",
    usual_kinds: &["texture", "offscreen_buffer", "layer", "buffer"],
};
/// The device memory that Vulkan's images and buffers are bound to. Its kinds are heaps.
pub const VULKAN_ALLOCATIONS: LedgerNames = LedgerNames {
    prefix: "vulkan.memory.device",
    bytes: "vulkan.memory.allocated",
    count: "vulkan.memory.allocations",
    key: "vulkan_allocations",
    title: "Vulkan device memory",
    absent_hint: "the recording has nothing from the Vulkan layer",
    usual_kinds: &["heap0"],
};
/// OpenGL's textures, renderbuffers and buffers.
pub const OPENGL_OBJECTS: LedgerNames = LedgerNames {
    prefix: "opengl.memory",
    bytes: "opengl.memory.bytes",
    count: "opengl.memory.count",
    key: "opengl_memory",
    title: "OpenGL memory",
    absent_hint: "the recording has no OpenGL memory; record it with --opengl",
    usual_kinds: &["texture", "renderbuffer", "buffer", "unsized"],
};
/// The kind of those OpenGL objects whose size is not known. Their bytes are in no total.
pub const UNSIZED_KIND: &str = "Unsized";
/// The ledgers that a summary has.
pub const ALL_LEDGERS: &[&LedgerNames] =
    &[&APP_LEDGER, &VULKAN_OBJECTS, &VULKAN_ALLOCATIONS, &OPENGL_OBJECTS];
/// Swapchain images, from their number, format and extent. The app does not allocate them.
pub const VULKAN_SWAPCHAIN_ESTIMATE: &str = "vulkan.memory.swapchain_estimate";

named_enum! {
    /// What one of a ledger's metrics counts.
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
pub struct LedgerPart {
    /// The ledger.
    pub ledger: &'static LedgerNames,
    /// The kind of object, such as `offscreen_buffer`. `None` for all kinds together.
    pub kind: Option<String>,
    /// What the metric counts.
    pub measure: Measure,
}

impl LedgerPart {
    /// A ledger sends its totals over the link as gauges, whose names say what they count.
    pub fn from_gauge_name(name: &str) -> Option<Self> {
        if name == VULKAN_SWAPCHAIN_ESTIMATE {
            return Some(Self { ledger: &VULKAN_OBJECTS, kind: None, measure: Measure::Estimate });
        }
        if let Some(KindMetric { ledger, kind, is_count, .. }) = KindMetric::parse(name) {
            let measure = if is_count { Measure::Count } else { Measure::Bytes };
            return Some(Self { ledger, kind: Some(kind.into()), measure });
        }
        ALL_LEDGERS.iter().find_map(|&ledger| {
            let totals = [(ledger.bytes, Measure::Bytes), (ledger.count, Measure::Count)];
            let (_, measure) = totals.into_iter().find(|(total, _)| *total == name)?;
            Some(Self { ledger, kind: None, measure })
        })
    }
}

/// The parts of a name such as `gpu.memory.offscreen_buffer.bytes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KindMetric<'a> {
    /// The ledger that the metric belongs to.
    pub ledger: &'static LedgerNames,
    /// The kind of object, such as `offscreen_buffer`.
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
        ALL_LEDGERS.iter().find_map(|&ledger| {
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
