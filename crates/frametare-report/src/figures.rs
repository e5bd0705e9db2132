//! The one table of figures, from which the summary's tables, the report, `check` and `compare` work.
//!
//! A figure that is added here can be gated and compared. A test holds the table to the summary's JSON.

use frametare_core::RawStats;
use serde_json::Value;

use self::{Better::*, Shape::*};
use crate::{
    Dimension::{self, *},
    MemorySummary, MetricSummary, StallSummary, StreamSummary, Summary,
};

/// Which way a figure is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Better {
    /// Less is better.
    Lower,
    /// More is better.
    Higher,
    /// Neither is.
    Neither,
    /// Whichever way its metric's values are.
    AsMetric,
}

/// How a figure relates to its span.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// A mean, a rate or a percentile, which does not depend on the span's length.
    Typical,
    /// The least or the most that was seen.
    Extreme,
    /// A count or a sum, which grows with the span.
    Total,
    /// It describes the data: how much there is, when it came, or how it was asked for.
    Coverage,
}

/// What a figure is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Definition {
    /// Its key in JSON, and the last part of its name in a rule.
    pub key: &'static str,
    /// Its column's heading in a table.
    pub heading: &'static str,
    /// What it is measured in.
    pub dimension: Dimension,
    /// Which way it is better.
    pub better: Better,
    /// How it relates to its span.
    pub shape: Shape,
}

/// A figure of one part of a summary.
#[non_exhaustive]
pub struct Figure<Part> {
    /// What it is.
    pub definition: Definition,
    /// Gives its value, or null if that cannot be known.
    pub read: fn(&Part) -> Value,
}

/// The figure with this key.
pub fn find<'a, Part>(table: &'a [Figure<Part>], key: &str) -> Option<&'a Figure<Part>> {
    table.iter().find(|figure| figure.definition.key == key)
}

const fn figure<Part>(
    key: &'static str,
    heading: &'static str,
    dimension: Dimension,
    better: Better,
    shape: Shape,
    read: fn(&Part) -> Value,
) -> Figure<Part> {
    Figure { definition: Definition { key, heading, dimension, better, shape }, read }
}

/// The figures of the recording as a whole.
#[rustfmt::skip]
pub const OF_RECORDING: &[Figure<Summary>] = &[
    figure("duration_s", "duration", Seconds, Neither, Coverage, |it| it.duration_s.into()),
    figure("interval_s", "interval", Seconds, Neither, Coverage, |it| it.interval_s.into()),
    figure("dropped",    "dropped",  Number,  Neither, Coverage, |it| it.dropped.into()),
    figure("origin",     "origin",   Text,    Neither, Coverage, |it| it.origin.name().into()),
];

/// The figures of a stream.
#[rustfmt::skip]
pub const OF_STREAM: &[Figure<StreamSummary>] = &[
    figure("fps",            "fps",        Fps,          Higher,  Typical,  |it| it.stats.fps.into()),
    figure("low1_fps",       "1% low",     Fps,          Higher,  Typical,  |it| it.stats.low1_fps.into()),
    figure("low01_fps",      "0.1% low",   Fps,          Higher,  Extreme,  |it| it.low01_fps.into()),
    figure("mean_ms",        "mean",       Milliseconds, Lower,   Typical,  |it| it.stats.mean_ms.into()),
    figure("p50_ms",         "p50",        Milliseconds, Lower,   Typical,  |it| it.stats.p50_ms.into()),
    figure("p95_ms",         "p95",        Milliseconds, Lower,   Typical,  |it| it.stats.p95_ms.into()),
    figure("p99_ms",         "p99",        Milliseconds, Lower,   Typical,  |it| it.stats.p99_ms.into()),
    figure("p999_ms",        "p99.9",      Milliseconds, Lower,   Extreme,  |it| it.p999_ms.into()),
    figure("max_ms",         "max",        Milliseconds, Lower,   Extreme,  |it| it.stats.max_ms.into()),
    figure("hitches",        "hitches",    Number,       Lower,   Total,    |it| it.hitches.into()),
    figure("hitch_ms_per_s", "hitch ms/s", Milliseconds, Lower,   Typical,  |it| it.hitch_ms_per_s.into()),
    figure("jank",           "jank",       Number,       Lower,   Total,    |it| it.stats.jank.into()),
    figure("big_jank",       "big jank",   Number,       Lower,   Total,    |it| it.stats.big_jank.into()),
    figure("stutter_pct",    "stutter",    Percent,      Lower,   Typical,  |it| it.stats.stutter_pct.into()),
    figure("late_pct",       "late",       Percent,      Lower,   Typical,  |it| it.late_pct.into()),
    figure("max_gap_s",      "max gap",    Seconds,      Lower,   Extreme,  |it| it.max_gap_s.into()),
    figure("first_s",        "first frame", Seconds,      Lower,   Coverage, |it| it.first_s.into()),
    figure("draw_mean_ms",   "draw mean",  Milliseconds, Lower,   Typical,  |it| it.stats.draw_mean_ms.into()),
    figure("draw_p95_ms",    "draw p95",   Milliseconds, Lower,   Typical,  |it| it.stats.draw_p95_ms.into()),
    figure("cpu_mean_ms",    "running",    Milliseconds, Lower,   Typical,  |it| it.cpu_mean_ms.into()),
    // With vsync, a faster frame waits or sleeps for longer. So neither of these two has a better way.
    figure("gpu_wait_mean_ms", "GPU wait", Milliseconds, Neither, Typical,  |it| it.gpu_wait_mean_ms.into()),
    figure("blocked_mean_ms", "blocked",   Milliseconds, Neither, Typical,  |it| it.blocked_mean_ms.into()),
    figure("gpu_mean_ms",    "GPU",        Milliseconds, Lower,   Typical,  |it| it.gpu_mean_ms.into()),
    figure("gpu_bound_pct",  "GPU-bound",  Percent,      Neither, Typical,  |it| it.gpu_bound_pct.into()),
    figure("displayed_p50_ms", "on screen p50", Milliseconds, Neither, Typical, |it| it.displayed_p50_ms.into()),
    figure("displayed_p95_ms", "on screen p95", Milliseconds, Neither, Typical, |it| it.displayed_p95_ms.into()),
    figure("generated",      "generated",  Number,       Neither, Total,    |it| it.generated.into()),
    figure("not_displayed",  "not shown",  Number,       Neither, Total,    |it| it.stats.not_displayed.into()),
    figure("count",          "count",      Number,       Neither, Coverage, |it| it.stats.count.into()),
    figure("warm_up",        "warm-up",    Number,       Neither, Coverage, |it| it.stats.warm_up.into()),
    figure("budget_ms",      "budget",     Milliseconds, Neither, Coverage, |it| it.budget_ms.into()),
];

/// The figures of the main thread's stalls.
#[rustfmt::skip]
pub const OF_STALLS: &[Figure<StallSummary>] = &[
    figure("count",        "stalls",    Number,       Lower,   Total,    |it| it.count.into()),
    figure("max_ms",       "longest",   Milliseconds, Lower,   Extreme,  |it| it.max_ms.into()),
    figure("total_ms",     "total",     Milliseconds, Lower,   Total,    |it| it.total_ms.into()),
    figure("threshold_ms", "threshold", Milliseconds, Neither, Coverage, |it| it.threshold_ms.into()),
];

/// The figures of a GPU memory ledger.
#[rustfmt::skip]
pub const OF_LEDGER: &[Figure<MemorySummary>] = &[
    figure("peak_bytes",   "peak",   Bytes,  Lower, Extreme, |it| it.peak_bytes.into()),
    figure("leaked_bytes", "leaked", Bytes,  Lower, Extreme, |it| it.leaked_bytes.into()),
    figure("leaked_count", "leaks",  Number, Lower, Extreme, |it| it.leaked_count.into()),
    figure("unsized_count", "unsized", Number, Neither, Extreme, |it| it.unsized_count.into()),
];

/// The figures of a metric.
#[rustfmt::skip]
pub const OF_METRIC: &[Figure<MetricSummary>] = &[
    figure("mean",              "mean",        OfMetric, AsMetric, Typical,  |it| it.stats.mean.into()),
    figure("median",            "median",      OfMetric, AsMetric, Typical,  |it| it.stats.median.into()),
    figure("min",               "min",         OfMetric, AsMetric, Extreme,  |it| it.stats.min.into()),
    figure("max",               "max",         OfMetric, AsMetric, Extreme,  |it| it.stats.max.into()),
    figure("last",              "last",        OfMetric, AsMetric, Extreme,  |it| it.stats.last.into()),
    figure("growth_per_min",    "per minute",  OfMetric, AsMetric, Typical,  |it| it.stats.growth_per_min.into()),
    figure("slots",             "slots",       Number,   Neither,  Coverage, |it| it.stats.slots.into()),
    figure("valid",             "valid",       Number,   Neither,  Coverage, |it| it.stats.valid.into()),
    figure("max_gap_s",         "max gap",     Seconds,  Neither,  Coverage, |it| it.stats.max_gap_s.into()),
    figure("source_hz",         "rate",        Hertz,    Neither,  Coverage, |it| it.stats.source_hz.into()),
    figure("max_arrival_gap_s", "arrival gap", Seconds,  Neither,  Coverage, |it| it.stats.max_arrival_gap_s.into()),
];

/// The figures of a device's channel.
#[rustfmt::skip]
pub const OF_CHANNEL: &[Figure<RawStats>] = &[
    figure("events",            "events",    Number,  Neither, Coverage, |it| it.events.into()),
    figure("epochs",            "connections", Number,  Neither, Coverage, |it| it.epochs.into()),
    figure("span_s",            "span",      Seconds, Neither, Coverage, |it| it.span_s.into()),
    figure("source_hz",         "rate",      Hertz,   Neither, Coverage, |it| it.source_hz.into()),
    figure("min_arrival_gap_s", "least gap", Seconds, Neither, Coverage, |it| it.min_arrival_gap_s.into()),
    figure("max_arrival_gap_s", "most gap",  Seconds, Neither, Coverage, |it| it.max_arrival_gap_s.into()),
    figure("keys_not_rising",   "out of order", Number,  Neither, Coverage, |it| it.keys_not_rising.into()),
    figure("policy",            "policy",    Text,    Neither, Coverage, |it| it.policy.clone().into()),
    figure("requested",         "requested", Number,  Neither, Coverage, |it| it.requested.into()),
];
