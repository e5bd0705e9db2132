//! Running totals. Only the holder of a ledger's lock writes them, and anyone reads them without it.

use std::{
    fmt,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use frametare_core::catalogue::KindMetric;

/// The category under which an object is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// An image that is sampled.
    Texture,
    /// A target that is drawn into.
    OffscreenBuffer,
    /// A part of the scene that is kept and composited.
    Layer,
    /// Vertices, indices, uniforms or storage.
    Buffer,
    /// A kind that the app defines. Names that give the same metric name, as `GlyphAtlas` and
    /// `glyph atlas` do, are one kind.
    Named(&'static str),
}

impl Kind {
    pub(crate) const BUILT_IN: [Self; 4] =
        [Self::Texture, Self::OffscreenBuffer, Self::Layer, Self::Buffer];

    /// The kind's name in dumps and reports.
    #[inline]
    pub fn name(self) -> &'static str {
        match self {
            Self::Texture => "Texture",
            Self::OffscreenBuffer => "OffscreenBuffer",
            Self::Layer => "Layer",
            Self::Buffer => "Buffer",
            Self::Named(name) => name,
        }
    }
}

/// A number of live objects, and their total size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// The number of objects.
    pub count: u64,
    /// The objects' total size.
    pub bytes: u64,
}

impl std::ops::Add for Totals {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let count = self.count.saturating_add(other.count);
        Self { count, bytes: self.bytes.saturating_add(other.bytes) }
    }
}

impl std::iter::Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| sum + part)
    }
}

/// The current and peak totals of one kind. `Display` gives its line of the dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KindTotals {
    /// The kind that these totals are for.
    pub kind: Kind,
    /// The number of live objects.
    pub count: u64,
    /// The live objects' total size.
    pub bytes: u64,
    /// The highest `count` so far.
    pub peak_count: u64,
    /// The highest `bytes` so far.
    pub peak_bytes: u64,
}

impl KindTotals {
    pub(crate) fn unused(kind: Kind) -> Self {
        Self { kind, count: 0, bytes: 0, peak_count: 0, peak_bytes: 0 }
    }
}

impl fmt::Display for KindTotals {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} is using {}, count = {}", self.kind.name(), Size(self.bytes), self.count)
    }
}

/// A kind has gone from within its budget to over it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OverBudget {
    /// The kind that went over its budget.
    pub kind: Kind,
    /// The kind's budget.
    pub budget_bytes: u64,
    /// The kind's total size, which is over the budget.
    pub bytes: u64,
}

/// Formats bytes as Android's hwui does. It has no unit above MiB, nor do the scripts that parse
/// it.
pub(crate) struct Size(pub u64);

impl fmt::Display for Size {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (unit_bytes, unit) = [(1 << 20, "MiB"), (1 << 10, "KiB")]
            .into_iter()
            .find(|(unit_bytes, _)| self.0 > *unit_bytes)
            .unwrap_or((1, "B"));
        write!(out, "{:.2}{unit}", self.0 as f64 / unit_bytes as f64)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Tally {
    count: AtomicU64,
    bytes: AtomicU64,
}

impl Tally {
    #[inline]
    pub fn get(&self) -> Totals {
        Totals { count: self.count.load(Relaxed), bytes: self.bytes.load(Relaxed) }
    }

    /// Subtracts `old` and adds `new`. With one writer, a load and a store suffice, and cost far
    /// less than an atomic addition. Overflow wraps, so that the total is right again once the
    /// oversized objects are released.
    #[inline]
    pub fn replace(&self, old: Totals, new: Totals) -> Totals {
        let now = self.get();
        let count = now.count.wrapping_sub(old.count).wrapping_add(new.count);
        let bytes = now.bytes.wrapping_sub(old.bytes).wrapping_add(new.bytes);
        self.count.store(count, Relaxed);
        self.bytes.store(bytes, Relaxed);
        Totals { count, bytes }
    }
}

#[derive(Debug)]
pub(crate) struct KindTally {
    pub kind: Kind,
    /// The kind's index in its ledger.
    pub number: usize,
    /// The kind's name as it appears in metric names. Kinds with equal keys are one kind.
    pub key: String,
    pub live: Tally,
    pub budget_bytes: AtomicU64,
    peak: Tally,
    #[cfg(target_os = "android")]
    pub atrace: crate::atrace::Counters,
}

impl KindTally {
    pub fn new(kind: Kind, number: usize) -> Self {
        let key = KindMetric::kind_of(kind.name());
        Self {
            kind,
            number,
            #[cfg(target_os = "android")]
            atrace: crate::atrace::Counters::new(&key),
            key,
            live: Tally::default(),
            budget_bytes: u64::MAX.into(),
            peak: Tally::default(),
        }
    }

    pub fn totals(&self) -> KindTotals {
        let Totals { count, bytes } = self.live.get();
        let peak = self.peak.get();
        let peak_count = peak.count.max(count);
        let peak_bytes = peak.bytes.max(bytes);
        KindTotals { kind: self.kind, count, bytes, peak_count, peak_bytes }
    }

    /// As [`Tally::replace`], and updates the peak. Returns the new size if it crossed the budget.
    #[inline]
    pub fn replace(&self, old: Totals, new: Totals) -> Option<u64> {
        let before = self.live.get();
        let peak = self.peak.get();
        let now = self.live.replace(old, new);
        self.peak.count.store(peak.count.max(now.count), Relaxed);
        self.peak.bytes.store(peak.bytes.max(now.bytes), Relaxed);
        let budget = self.budget_bytes.load(Relaxed);
        (now.bytes > budget && before.bytes <= budget).then_some(now.bytes)
    }
}
