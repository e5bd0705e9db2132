//! The figures of a run of frames.

use std::time::Duration;

use serde::Serialize;

use crate::{
    Frame, Timing,
    stats::{mean, millis, nearest_rank, rank},
};

/// Two and three film frames.
const JANK_MS: f64 = 83.3;
const BIG_JANK_MS: f64 = 125.0;

/// A window that goes this long with no frame under way is at rest.
const REST: Duration = Duration::from_millis(200);

/// The figures of a stream. One that cannot be known is `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FrameStats {
    /// The frames, less those of the warm-up.
    pub count: u64,
    /// Frames over time, never a mean of rates: 1000 / `mean_ms`, unless frame time is a latency.
    pub fps: Option<f64>,
    /// The mean frame time.
    pub mean_ms: Option<f64>,
    /// The median, by nearest rank like every percentile.
    pub p50_ms: Option<f64>,
    /// The 95th percentile.
    pub p95_ms: Option<f64>,
    /// The 99th.
    pub p99_ms: Option<f64>,
    /// The longest frame time.
    pub max_ms: Option<f64>,
    /// 1000 / the mean of the slowest 1% of frame times, their number rounded up.
    pub low1_fps: Option<f64>,
    /// Frames longer than both 83.3 ms and twice the mean of the three before.
    pub jank: Option<u64>,
    /// Those of them that are longer than 125 ms.
    pub big_jank: Option<u64>,
    /// The time in janks, as a share of all frame time.
    pub stutter_pct: Option<f64>,
    /// The mean CPU time in the app's draw.
    pub draw_mean_ms: Option<f64>,
    /// Its 95th percentile.
    pub draw_p95_ms: Option<f64>,
    /// The warm-up frames, which are in no other figure.
    pub warm_up: u64,
    /// The frames that were presented and never shown. They are in the other figures.
    pub not_displayed: Option<u64>,
}

impl FrameStats {
    /// As [`FrameStats::of`]. Where frame time is a latency, the rates come from the frames' starts, less rests.
    pub fn of_stream<'a>(timing: Timing, frames: impl Iterator<Item = &'a Frame> + Clone) -> Self {
        let stats = Self::of(frames.clone());
        if timing != Timing::FromIntendedVsync {
            return stats;
        }
        let start = |frame: &Frame| frame.at.checked_sub(frame.time?);
        let intervals = frames.clone().zip(frames.skip(1)).map(|(before, frame)| {
            let interval = start(frame)
                .filter(|start| start.saturating_sub(before.at) < REST)
                .and_then(|it| it.checked_sub(start(before)?));
            Frame { time: interval, ..Frame::default() }
        });
        let Self { fps, low1_fps, .. } = Self::of(&intervals.collect::<Vec<_>>());
        Self { fps, low1_fps, ..stats }
    }

    /// The figures of `frames`, which are in the order of presenting and are timed from one to the next.
    pub fn of<'a>(frames: impl IntoIterator<Item = &'a Frame>) -> Self {
        let (mut count, mut warm_up, mut not_displayed) = (0, 0, None);
        let (mut times, mut draws) = (Vec::new(), Vec::new());
        for frame in frames {
            if frame.warm_up {
                warm_up += 1;
                continue;
            }
            count += 1;
            times.extend(frame.time);
            draws.extend(frame.draw);
            if let Some(displayed) = frame.displayed {
                *not_displayed.get_or_insert(0) += u64::from(!displayed);
            }
        }

        let janks_ms: Vec<f64> = (times.array_windows())
            .filter(|[a, b, c, time]| millis(*time) > JANK_MS && *time * 3 > (*a + *b + *c) * 2)
            .map(|[.., time]| millis(*time))
            .collect();
        let total_ms = millis(times.iter().sum());
        let mean_ms = |times: &[Duration]| mean(times.iter().copied().map(millis));
        let fps = |mean_ms: Option<f64>| mean_ms.filter(|ms| *ms > 0.0).map(|ms| 1000.0 / ms);
        let if_timed = |count: usize| (!times.is_empty()).then_some(count as u64);
        let (jank, big_jank) = (
            if_timed(janks_ms.len()),
            if_timed(janks_ms.iter().filter(|ms| **ms > BIG_JANK_MS).count()),
        );
        let mean_time_ms = mean_ms(&times);

        // From here on the order is lost.
        times.sort_unstable();
        let low1_fps = fps(mean_ms(&times[times.len() - times.len().div_ceil(100)..]));
        let percentile = |percent| times.get(rank(times.len(), percent) - 1).copied().map(millis);
        Self {
            count,
            fps: fps(mean_time_ms),
            mean_ms: mean_time_ms,
            p50_ms: percentile(50),
            p95_ms: percentile(95),
            p99_ms: percentile(99),
            max_ms: percentile(100),
            low1_fps,
            jank,
            big_jank,
            stutter_pct: (total_ms > 0.0)
                .then(|| 100.0 * janks_ms.iter().fold(0.0, |sum, ms| sum + ms) / total_ms),
            draw_mean_ms: mean_ms(&draws),
            draw_p95_ms: nearest_rank(&mut draws, 95).map(millis),
            warm_up,
            not_displayed,
        }
    }
}
