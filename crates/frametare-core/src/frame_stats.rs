//! The figures of a run of frames.

use std::time::Duration;

use serde::Serialize;

use crate::{
    Distribution, Frame, FrameParts, Hitch, HitchCause, HitchFinder, Hitches, SortedTimes, Timing,
    hitches::HitchTotals, stats::millis,
};

/// Two and three film frames.
const JANK_MS: f64 = 83.3;
const BIG_JANK_MS: f64 = 125.0;

/// A window that goes this long with no frame under way is idle.
const IDLE_AFTER: Duration = Duration::from_millis(200);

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
    /// The 99th percentile.
    pub p99_ms: Option<f64>,
    /// The longest frame time.
    pub max_ms: Option<f64>,
    /// 1000 / the mean of the slowest 1% of frame times, their number rounded up.
    pub low1_fps: Option<f64>,
    /// Frames longer than both 83.3 ms and twice the mean of the three before.
    pub jank: Option<u64>,
    /// The janks that are longer than 125 ms.
    pub big_jank: Option<u64>,
    /// The time in janks, as a share of the time in which the stream was drawing.
    pub stutter_pct: Option<f64>,
    /// The mean CPU time in the app's draw.
    pub draw_mean_ms: Option<f64>,
    /// The 95th percentile of the CPU time in the app's draw.
    pub draw_p95_ms: Option<f64>,
    /// The warm-up frames, which are in no other figure.
    pub warm_up: u64,
    /// The frames that were presented and never shown. They are in the other figures.
    pub not_displayed: Option<u64>,
}

impl FrameStats {
    /// The figures of `frames`, which are in the order of presenting.
    ///
    /// Where frame time is a latency, the rates come from the frames' starts, without idle time.
    pub fn of_stream<'a>(timing: Timing, frames: impl Iterator<Item = &'a Frame> + Clone) -> Self {
        let mut accumulator = FrameAccumulator::new(timing);
        frames.for_each(|frame| accumulator.push(frame));
        accumulator.finish().stats
    }

    /// The figures of `frames`, which are in the order of presenting and are timed from one to the next.
    pub fn of<'a>(frames: impl IntoIterator<Item = &'a Frame>) -> Self {
        let mut accumulator = FrameAccumulator::new(Timing::BetweenPresents);
        frames.into_iter().for_each(|frame| accumulator.push(frame));
        accumulator.finish().stats
    }
}

/// All figures of a stream's frames.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StreamFigures {
    /// Those that [`FrameStats`] has.
    pub stats: FrameStats,
    /// 1000 / the mean of the slowest 0.1% of frame times, their number rounded up.
    pub low01_fps: Option<f64>,
    /// The hitches. `None` if no frame has a time.
    pub hitches: Option<Hitches>,
    /// Those that have a cause, by their cause.
    pub hitches_by_cause: Vec<(HitchCause, Hitches)>,
    /// The 20 longest hitches, the longest first.
    pub longest_hitches: Vec<Hitch>,
    /// The time in janks, as a share of the sum of all frame times. That is `stutter_pct`, unless frame time is a latency.
    pub jank_share_pct: Option<f64>,
    /// The frame times.
    pub times: SortedTimes,
}

/// Computes [`StreamFigures`] from one frame at a time, without keeping the frames.
#[derive(Debug, Default)]
pub struct FrameAccumulator {
    is_latency: bool,
    count: u64,
    warm_up: u64,
    not_displayed: Option<u64>,
    times: Distribution,
    draws: Distribution,
    /// The times between frames' starts, where frame time is a latency.
    intervals: Distribution,
    previous: Option<Frame>,
    /// The latest last.
    last_three_times: [Option<Duration>; 3],
    total_time: Duration,
    /// Where frame time is a latency, frames overlap or leave room between them. This is the time that they span, without idle time.
    drawing_time: Duration,
    hitch_finder: HitchFinder,
    hitches: HitchTotals,
    jank: u64,
    big_jank: u64,
    jank_ms: f64,
}

impl FrameAccumulator {
    /// An accumulator for a stream with this kind of frame time.
    pub fn new(timing: Timing) -> Self {
        Self { is_latency: timing == Timing::FromIntendedVsync, ..Self::default() }
    }

    /// Adds the stream's next frame.
    pub fn push(&mut self, frame: &Frame) {
        self.push_with_parts(frame, FrameParts::UNKNOWN);
    }

    /// Adds the stream's next frame, with what can explain a hitch.
    pub fn push_with_parts(&mut self, frame: &Frame, parts: FrameParts) {
        if self.is_latency {
            self.push_interval(frame);
        }
        if frame.warm_up {
            self.warm_up += 1;
            return;
        }
        self.count += 1;
        if let Some(time) = frame.time {
            self.push_time(time);
            self.hitch_finder.push(frame.at, time, parts, |hitch| self.hitches.add(hitch));
        }
        if let Some(draw) = frame.draw {
            self.draws.push(draw);
        }
        if let Some(displayed) = frame.displayed {
            *self.not_displayed.get_or_insert(0) += u64::from(!displayed);
        }
    }

    fn push_interval(&mut self, frame: &Frame) {
        let previous = self.previous.replace(*frame);
        let interval = previous.and_then(|previous| interval_between_starts(&previous, frame));
        interval.into_iter().for_each(|interval| self.intervals.push(interval));
        let added = match previous.filter(|_| interval.is_some()) {
            Some(previous) => frame.at.saturating_sub(previous.at),
            None => frame.time.unwrap_or_default(),
        };
        self.drawing_time = self.drawing_time.saturating_add(added);
    }

    fn push_time(&mut self, time: Duration) {
        let [first, second, third] = self.last_three_times;
        if millis(time) > JANK_MS
            && let [Some(first), Some(second), Some(third)] = [first, second, third]
            && time.as_nanos() * 3 > (first.as_nanos() + second.as_nanos() + third.as_nanos()) * 2
        {
            self.jank += 1;
            self.big_jank += u64::from(millis(time) > BIG_JANK_MS);
            self.jank_ms += millis(time);
        }
        self.last_three_times = [second, third, Some(time)];
        self.total_time = self.total_time.saturating_add(time);
        self.times.push(time);
    }

    /// The figures of all frames that were added.
    pub fn finish(mut self) -> StreamFigures {
        let times = self.times.into_sorted();
        let draws = self.draws.into_sorted();
        let intervals = self.intervals.into_sorted();
        let rate_times = if self.is_latency { &intervals } else { &times };
        let fps = |mean_ms: Option<f64>| mean_ms.filter(|ms| *ms > 0.0).map(|ms| 1000.0 / ms);
        let percentile_ms = |percent| times.percentile(percent).map(millis);
        let has_times = times.count() > 0;
        let low_fps =
            |one_in| fps(rate_times.mean_of_longest_ms(rate_times.count().div_ceil(one_in)));
        let jank_pct =
            |of: Duration| (!of.is_zero()).then(|| (100.0 * self.jank_ms / millis(of)).min(100.0));
        let stats = FrameStats {
            count: self.count,
            fps: fps(rate_times.mean_ms()),
            mean_ms: times.mean_ms(),
            p50_ms: percentile_ms(50),
            p95_ms: percentile_ms(95),
            p99_ms: percentile_ms(99),
            max_ms: percentile_ms(100),
            low1_fps: low_fps(100),
            jank: has_times.then_some(self.jank),
            big_jank: has_times.then_some(self.big_jank),
            stutter_pct: jank_pct(if self.is_latency {
                self.drawing_time
            } else {
                self.total_time
            }),
            draw_mean_ms: draws.mean_ms(),
            draw_p95_ms: draws.percentile(95).map(millis),
            warm_up: self.warm_up,
            not_displayed: self.not_displayed,
        };
        self.hitch_finder.finish(|hitch| self.hitches.add(hitch));
        StreamFigures {
            stats,
            low01_fps: low_fps(1000),
            hitches: has_times.then_some(self.hitches.all),
            hitches_by_cause: self.hitches.by_cause,
            longest_hitches: self.hitches.longest,
            jank_share_pct: jank_pct(self.total_time),
            times,
        }
    }
}

/// `None` if the window was idle between the two frames.
fn interval_between_starts(previous: &Frame, frame: &Frame) -> Option<Duration> {
    let start = |frame: &Frame| frame.at.checked_sub(frame.time?);
    start(frame)
        .filter(|start| start.saturating_sub(previous.at) < IDLE_AFTER)?
        .checked_sub(start(previous)?)
}
