//! The one table of figures, from which the summary's tables, the report, `check` and `compare` work.
//!
//! A figure that is added here can be gated and compared. A test holds the table to the summary's JSON.

use frametare_core::RawStats;
use serde_json::Value;

use self::{Better::*, Shape::*};
use crate::{
    Dimension::{self, *},
    MemorySummary, MetricSummary, StallSummary, StreamSummary, Summary, ZoneSummary,
};

/// Which way a figure is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    figure("duration_s", "duration", Seconds, Neither, Coverage, |summary| summary.duration_s.into()),
    figure("interval_s", "interval", Seconds, Neither, Coverage, |summary| summary.interval_s.into()),
    figure("dropped",    "dropped",  Number,  Neither, Coverage, |summary| summary.dropped.into()),
    figure("origin",     "origin",   Text,    Neither, Coverage, |summary| summary.origin.name().into()),
];

/// The figures of a stream.
#[rustfmt::skip]
pub const OF_STREAM: &[Figure<StreamSummary>] = &[
    figure("fps",            "fps",        Fps,          Higher,  Typical,  |stream| stream.fps.into()),
    figure("low1_fps",       "1% low",     Fps,          Higher,  Typical,  |stream| stream.low1_fps.into()),
    figure("low01_fps",      "0.1% low",   Fps,          Higher,  Extreme,  |stream| stream.low01_fps.into()),
    figure("mean_ms",        "mean",       Milliseconds, Lower,   Typical,  |stream| stream.mean_ms.into()),
    figure("p50_ms",         "p50",        Milliseconds, Lower,   Typical,  |stream| stream.p50_ms.into()),
    figure("p95_ms",         "p95",        Milliseconds, Lower,   Typical,  |stream| stream.p95_ms.into()),
    figure("p99_ms",         "p99",        Milliseconds, Lower,   Typical,  |stream| stream.p99_ms.into()),
    figure("p999_ms",        "p99.9",      Milliseconds, Lower,   Extreme,  |stream| stream.p999_ms.into()),
    figure("max_ms",         "max",        Milliseconds, Lower,   Extreme,  |stream| stream.max_ms.into()),
    figure("hitches",        "hitches",    Number,       Lower,   Total,    |stream| stream.hitches.into()),
    figure("hitch_ms_per_s", "hitch ms/s", Milliseconds, Lower,   Typical,  |stream| stream.hitch_ms_per_s.into()),
    figure("jank",           "jank",       Number,       Lower,   Total,    |stream| stream.jank.into()),
    figure("big_jank",       "big jank",   Number,       Lower,   Total,    |stream| stream.big_jank.into()),
    figure("stutter_pct",    "stutter",    Percent,      Lower,   Typical,  |stream| stream.stutter_pct.into()),
    figure("late_pct",       "late",       Percent,      Lower,   Typical,  |stream| stream.late_pct.into()),
    figure("max_gap_s",      "max gap",    Seconds,      Lower,   Extreme,  |stream| stream.max_gap_s.into()),
    figure("first_s",        "first frame", Seconds,      Lower,   Coverage, |stream| stream.first_s.into()),
    figure("startup_s",      "start-up",   Seconds,      Lower,   Coverage, |stream| stream.startup_s.into()),
    figure("idle_s",         "idle",       Seconds,      Neither, Total,    |stream| stream.idle_s.into()),
    // A comparison has a rule of its own for freezes, which are too few for statistics.
    figure("frozen_s",       "frozen",     Seconds,      Neither, Total,    |stream| stream.frozen_s.into()),
    figure("unknown_s",      "unknown",    Seconds,      Neither, Total,    |stream| stream.unknown_s.into()),
    figure("draw_mean_ms",   "draw mean",  Milliseconds, Lower,   Typical,  |stream| stream.draw_mean_ms.into()),
    figure("draw_p95_ms",    "draw p95",   Milliseconds, Lower,   Typical,  |stream| stream.draw_p95_ms.into()),
    figure("cpu_mean_ms",    "running",    Milliseconds, Lower,   Typical,  |stream| stream.cpu_mean_ms.into()),
    // With vsync, a faster frame waits or sleeps for longer. So neither of these two has a better way.
    figure("gpu_wait_mean_ms", "GPU wait", Milliseconds, Neither, Typical,  |stream| stream.gpu_wait_mean_ms.into()),
    figure("blocked_mean_ms", "blocked",   Milliseconds, Neither, Typical,  |stream| stream.blocked_mean_ms.into()),
    figure("core_wait_mean_ms", "core wait", Milliseconds, Neither, Typical, |stream| stream.core_wait_mean_ms.into()),
    figure("gpu_mean_ms",    "GPU",        Milliseconds, Lower,   Typical,  |stream| stream.gpu_mean_ms.into()),
    figure("gpu_bound_pct",  "GPU-bound",  Percent,      Neither, Typical,  |stream| stream.gpu_bound_pct.into()),
    figure("gpu_after_present_mean_ms", "GPU after present", Milliseconds, Lower, Typical, |stream| stream.gpu_after_present_mean_ms.into()),
    figure("until_displayed_p50_ms", "to display p50", Milliseconds, Lower, Typical, |stream| stream.latency.until_displayed_p50_ms.into()),
    figure("until_displayed_p95_ms", "to display p95", Milliseconds, Lower, Typical, |stream| stream.latency.until_displayed_p95_ms.into()),
    figure("input_to_frame_p50_ms", "input to frame p50", Milliseconds, Lower, Typical, |stream| stream.latency.input_to_frame_p50_ms.into()),
    figure("input_to_frame_p95_ms", "input to frame p95", Milliseconds, Lower, Typical, |stream| stream.latency.input_to_frame_p95_ms.into()),
    figure("input_to_frame_max_ms", "input to frame max", Milliseconds, Lower, Extreme, |stream| stream.latency.input_to_frame_max_ms.into()),
    figure("input_to_display_p50_ms", "input to display p50", Milliseconds, Lower, Typical, |stream| stream.latency.input_to_display_p50_ms.into()),
    figure("input_to_display_p95_ms", "input to display p95", Milliseconds, Lower, Typical, |stream| stream.latency.input_to_display_p95_ms.into()),
    figure("input_to_display_max_ms", "input to display max", Milliseconds, Lower, Extreme, |stream| stream.latency.input_to_display_max_ms.into()),
    figure("inputs",         "inputs",     Number,       Neither, Coverage, |stream| stream.latency.inputs.into()),
    figure("displayed_p50_ms", "on screen p50", Milliseconds, Neither, Typical, |stream| stream.displayed_p50_ms.into()),
    figure("displayed_p95_ms", "on screen p95", Milliseconds, Neither, Typical, |stream| stream.displayed_p95_ms.into()),
    figure("generated",      "generated",  Number,       Neither, Total,    |stream| stream.generated.into()),
    figure("in_bursts",      "in bursts",  Number,       Neither, Total,    |stream| stream.in_bursts.into()),
    figure("dropped_frames", "dropped",    Number,       Lower,   Total,    |stream| stream.dropped_frames.into()),
    figure("polled",         "polled",     Number,       Neither, Coverage, |stream| stream.polled.into()),
    figure("not_displayed",  "not shown",  Number,       Neither, Total,    |stream| stream.not_displayed.into()),
    figure("count",          "count",      Number,       Neither, Coverage, |stream| stream.count.into()),
    figure("warm_up",        "warm-up",    Number,       Neither, Coverage, |stream| stream.warm_up.into()),
    figure("budget_ms",      "budget",     Milliseconds, Neither, Coverage, |stream| stream.budget_ms.into()),
];

/// The figures of the main thread's stalls.
#[rustfmt::skip]
pub const OF_STALLS: &[Figure<StallSummary>] = &[
    figure("count",        "stalls",    Number,       Lower,   Total,    |stalls| stalls.count.into()),
    figure("max_ms",       "longest",   Milliseconds, Lower,   Extreme,  |stalls| stalls.max_ms.into()),
    figure("total_ms",     "total",     Milliseconds, Lower,   Total,    |stalls| stalls.total_ms.into()),
    figure("threshold_ms", "threshold", Milliseconds, Neither, Coverage, |stalls| stalls.threshold_ms.into()),
];

/// The figures of a zone.
#[rustfmt::skip]
pub const OF_ZONE: &[Figure<ZoneSummary>] = &[
    figure("ms_per_frame", "per frame", Milliseconds, Lower,   Typical, |zone| zone.ms_per_frame.into()),
    figure("count",        "count",     Number,       Neither, Total,   |zone| zone.count.into()),
    figure("mean_ms",      "mean",      Milliseconds, Lower,   Typical, |zone| zone.mean_ms.into()),
    figure("p95_ms",       "p95",       Milliseconds, Lower,   Typical, |zone| zone.p95_ms.into()),
    figure("max_ms",       "max",       Milliseconds, Lower,   Extreme, |zone| zone.max_ms.into()),
];

/// The figures of a GPU memory ledger.
#[rustfmt::skip]
pub const OF_LEDGER: &[Figure<MemorySummary>] = &[
    figure("peak_bytes",   "peak",   Bytes,  Lower, Extreme, |ledger| ledger.peak_bytes.into()),
    figure("leaked_bytes", "leaked", Bytes,  Lower, Extreme, |ledger| ledger.leaked_bytes.into()),
    figure("leaked_count", "leaks",  Number, Lower, Extreme, |ledger| ledger.leaked_count.into()),
    figure("unsized_count", "unsized", Number, Neither, Extreme, |ledger| ledger.unsized_count.into()),
];

/// The figures of a metric.
#[rustfmt::skip]
pub const OF_METRIC: &[Figure<MetricSummary>] = &[
    figure("mean",              "mean",        OfMetric, AsMetric, Typical,  |metric| metric.stats.mean.into()),
    figure("median",            "median",      OfMetric, AsMetric, Typical,  |metric| metric.stats.median.into()),
    figure("min",               "min",         OfMetric, AsMetric, Extreme,  |metric| metric.stats.min.into()),
    figure("max",               "max",         OfMetric, AsMetric, Extreme,  |metric| metric.stats.max.into()),
    figure("last",              "last",        OfMetric, AsMetric, Extreme,  |metric| metric.stats.last.into()),
    figure("growth_per_min",    "per minute",  OfMetric, AsMetric, Typical,  |metric| metric.stats.growth_per_min.into()),
    figure("slots",             "slots",       Number,   Neither,  Coverage, |metric| metric.stats.slots.into()),
    figure("valid",             "valid",       Number,   Neither,  Coverage, |metric| metric.stats.valid.into()),
    figure("max_gap_s",         "max gap",     Seconds,  Neither,  Coverage, |metric| metric.stats.max_gap_s.into()),
    figure("source_hz",         "rate",        Hertz,    Neither,  Coverage, |metric| metric.stats.source_hz.into()),
    figure("max_arrival_gap_s", "arrival gap", Seconds,  Neither,  Coverage, |metric| metric.stats.max_arrival_gap_s.into()),
];

/// The figures of a device's channel.
#[rustfmt::skip]
pub const OF_CHANNEL: &[Figure<RawStats>] = &[
    figure("events",            "events",    Number,  Neither, Coverage, |channel| channel.events.into()),
    figure("epochs",            "connections", Number,  Neither, Coverage, |channel| channel.epochs.into()),
    figure("span_s",            "span",      Seconds, Neither, Coverage, |channel| channel.span_s.into()),
    figure("source_hz",         "rate",      Hertz,   Neither, Coverage, |channel| channel.source_hz.into()),
    figure("min_arrival_gap_s", "least gap", Seconds, Neither, Coverage, |channel| channel.min_arrival_gap_s.into()),
    figure("max_arrival_gap_s", "most gap",  Seconds, Neither, Coverage, |channel| channel.max_arrival_gap_s.into()),
    figure("keys_not_rising",   "out of order", Number,  Neither, Coverage, |channel| channel.keys_not_rising.into()),
    figure("policy",            "policy",    Text,    Neither, Coverage, |channel| channel.policy.clone().into()),
    figure("requested",         "requested", Number,  Neither, Coverage, |channel| channel.requested.into()),
];
