//! Running totals. Only the holder of a ledger's lock writes them, and anyone reads them without it.

use std::{
    fmt,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use frametare_core::metric::KindMetric;

/// What sort of object something is.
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
    /// One of the app's own. Names that give the same metric, as `GlyphAtlas` and `glyph atlas` do,
    /// are one kind.
    Named(&'static str),
}

impl Kind {
    pub(crate) const BUILT_IN: [Self; 4] =
        [Self::Texture, Self::OffscreenBuffer, Self::Layer, Self::Buffer];

    /// Its name in dumps and reports.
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

/// A number of live objects, and their size together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// How many.
    pub count: u64,
    /// Their size.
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

/// The figures of one kind. `Display` gives its line of the dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KindTotals {
    /// Which.
    pub kind: Kind,
    /// How many objects are alive.
    pub count: u64,
    /// Their size.
    pub bytes: u64,
    /// The most that `count` has been.
    pub peak_count: u64,
    /// The most that `bytes` has been.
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
    /// Which.
    pub kind: Kind,
    /// What it may use.
    pub budget_bytes: u64,
    /// What it uses.
    pub bytes: u64,
}

/// Bytes as hwui writes them. It has no unit above MiB, and neither have the scripts that read it.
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

    /// Takes `old` off and adds `new`. With one writer, a load and a store do, which cost far less
    /// than an atomic addition. Absurd sizes wrap, so that the total is right again once they go.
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
    /// Its place among its ledger's kinds.
    pub number: usize,
    /// Its name within a metric's, which is what tells kinds apart.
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
        let (Totals { count, bytes }, peak) = (self.live.get(), self.peak.get());
        let (peak_count, peak_bytes) = (peak.count.max(count), peak.bytes.max(bytes));
        KindTotals { kind: self.kind, count, bytes, peak_count, peak_bytes }
    }

    /// As [`Tally::replace`]. If that crosses the budget, it gives the new size.
    #[inline]
    pub fn replace(&self, old: Totals, new: Totals) -> Option<u64> {
        let (before, peak) = (self.live.get(), self.peak.get());
        let now = self.live.replace(old, new);
        self.peak.count.store(peak.count.max(now.count), Relaxed);
        self.peak.bytes.store(peak.bytes.max(now.bytes), Relaxed);
        let budget = self.budget_bytes.load(Relaxed);
        (now.bytes > budget && before.bytes <= budget).then_some(now.bytes)
    }
}
