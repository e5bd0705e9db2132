//! What holds a stream's usual frame back.

use std::time::Duration;

use frametare_core::{SortedTimes, TimeSplit, stats::millis};
use serde::Serialize;

/// The rates of videos, displays and limiters.
const ROUND_FPS: [f64; 18] =
    [15., 20., 24., 25., 30., 40., 45., 48., 50., 60., 72., 75., 90., 100., 120., 144., 165., 240.];
const RATE_TOLERANCE: f64 = 0.015;
/// An app keeps to a rate if most of its seconds are this near it, or a third of its frames.
const STEADY_TOLERANCE: f64 = 0.03;
/// A frame with less to spare may be at a round rate by chance.
const MIN_SPARE_SHARE: f64 = 0.08;
/// Few displays are slower. A busy GPU is more often at one of the lower rates by chance.
const MIN_DISPLAY_FPS: f64 = 60.0;
const HALF_RATE_FPS: f64 = MIN_DISPLAY_FPS / 2.0;

/// What holds the usual frame back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// The app's threads or the driver's.
    Cpu,
    /// The GPU or a software renderer. Without the GPU's timestamps, it may be a display that has no common rate.
    Gpu,
    /// Vsync.
    Display,
    /// A limiter, a timer or a lock.
    Waiting,
    /// Other threads have the cores.
    NoFreeCore,
}

/// The sums of the parts of frames' times.
#[derive(Default)]
pub(super) struct SplitTotals {
    count: u64,
    /// Running, waiting for the GPU, and blocked.
    sums_ms: [f64; 3],
    core_wait_ms: Option<f64>,
    /// Of each frame's shares, so that a few long frames do not decide: for the CPU, the GPU or display, a core, and other waits.
    shares: [f64; 4],
    /// How many frames have the GPU's timestamps, and the sum of the GPU's shares of their times.
    timed_count: u64,
    gpu_work_share: f64,
    /// The mean frame time of each second, without its long frames.
    seconds_ms: Vec<f32>,
    /// The count and the sum of the second that is under way.
    second: (f32, f32),
}

/// A stream's limit, with what a sentence on it needs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Holdback {
    pub limit: Limit,
    /// The limit's time in the usual frame.
    pub time_ms: f64,
    /// The round rate that it keeps to with time to spare.
    pub paced_fps: Option<f64>,
    /// Whether the GPU's timestamps have told the GPU from the display.
    pub is_gpu_timed: bool,
}

impl SplitTotals {
    #[inline]
    pub fn push(&mut self, split: &TimeSplit, gpu_work_ms: Option<f32>) {
        let core_wait_ms = split.core_wait_ms.unwrap_or(0.0);
        let parts_ms = [split.running_ms, split.gpu_wait_ms, split.blocked_ms];
        self.count += 1;
        self.sums_ms.iter_mut().zip(parts_ms).for_each(|(sum, ms)| *sum += f64::from(ms));
        if let Some(ms) = split.core_wait_ms {
            *self.core_wait_ms.get_or_insert(0.0) += f64::from(ms);
        }
        let total_ms = (parts_ms.iter().sum::<f32>() + core_wait_ms).max(f32::MIN_POSITIVE);
        self.add_to_second(total_ms);
        if let Some(ms) = gpu_work_ms {
            self.timed_count += 1;
            self.gpu_work_share += f64::from(ms / total_ms).min(1.0);
        }
        let by_limit_ms = [
            split.running_ms + split.thread_wait_ms + split.driver_wait_ms,
            split.gpu_wait_ms - split.driver_wait_ms,
            core_wait_ms,
            split.blocked_ms - split.thread_wait_ms,
        ];
        self.shares
            .iter_mut()
            .zip(by_limit_ms)
            .for_each(|(sum, ms)| *sum += f64::from(ms / total_ms));
    }

    fn add_to_second(&mut self, time_ms: f32) {
        let (count, sum_ms) = &mut self.second;
        if (time_ms - 8.0) * *count <= 2.0 * *sum_ms {
            (*count, *sum_ms) = (*count + 1.0, *sum_ms + time_ms);
        }
        if *sum_ms >= 1000.0 {
            self.seconds_ms.push(*sum_ms / *count);
            self.second = (0.0, 0.0);
        }
    }

    /// Whether frames keep to this time. A rate that swings passes through round ones, in its mean or its median.
    fn keeps_to(&self, time_ms: f64, times: &SortedTimes) -> bool {
        let [low_ms, high_ms] = [-1.0, 1.0].map(|sign| time_ms * (1.0 + sign * STEADY_TOLERANCE));
        let [below_low, below_high] =
            [low_ms, high_ms].map(|ms| times.count_below(Duration::from_secs_f64(ms / 1e3)));
        let is_near = |ms: &&f32| (low_ms..high_ms).contains(&f64::from(**ms));
        3 * (below_high - below_low) >= times.count()
            || self.seconds_ms.len() < 2
            || 2 * self.seconds_ms.iter().filter(is_near).count() > self.seconds_ms.len()
    }

    /// Running, waiting for the GPU, blocked, and waiting for a core.
    pub fn means_ms(&self) -> [Option<f64>; 4] {
        let [running, gpu_wait, blocked] = self.sums_ms.map(Some);
        let sums_ms = [running, gpu_wait, blocked, self.core_wait_ms];
        sums_ms.map(|sum| Some(sum.filter(|_| self.count > 0)? / self.count as f64))
    }

    /// `usual_ms` is the mean time of the frames that are no hitches.
    pub fn holdback(
        &self,
        usual_ms: f64,
        times: &SortedTimes,
        is_gpu_bound: bool,
        is_software: bool,
    ) -> Option<Holdback> {
        let count = Some(self.count as f64).filter(|count| *count > 0.0)?;
        let [cpu, gpu, core, waiting] = self.shares.map(|sum| sum / count);
        let gpu_work = (2 * self.timed_count > self.count)
            .then(|| self.gpu_work_share / self.timed_count as f64);
        let holdback = |limit, share: f64, paced_fps| Holdback {
            limit,
            time_ms: share * usual_ms,
            paced_fps,
            is_gpu_timed: gpu_work.is_some(),
        };
        if is_gpu_bound {
            return Some(holdback(Limit::Gpu, gpu, None));
        }
        let round_fps = [usual_ms, millis(times.percentile(50)?)]
            .into_iter()
            .find_map(|time_ms| round_fps(time_ms).filter(|_| self.keeps_to(time_ms, times)));
        if let Some(fps) = round_fps.filter(|_| gpu + waiting >= MIN_SPARE_SHARE) {
            let is_displays_rate = match gpu_work {
                // On a real GPU, OpenGL's timestamps can include a wait for the display's buffer.
                Some(share) if fps >= MIN_DISPLAY_FPS => {
                    !is_software || share <= 1.0 - MIN_SPARE_SHARE
                }
                Some(share) => fps >= HALF_RATE_FPS && cpu < 0.5 && share < 0.5,
                None => fps >= MIN_DISPLAY_FPS || (fps == HALF_RATE_FPS && cpu < 0.5),
            };
            if waiting >= MIN_SPARE_SHARE && (waiting >= gpu || fps < MIN_DISPLAY_FPS) {
                return Some(holdback(Limit::Waiting, waiting, Some(fps)));
            } else if is_displays_rate {
                return Some(holdback(Limit::Display, gpu, Some(fps)));
            }
        }
        let is_for_display = gpu_work.is_some_and(|share| share < gpu / 2.0);
        let all = [
            (Limit::Cpu, cpu),
            (if is_for_display { Limit::Display } else { Limit::Gpu }, gpu),
            (Limit::NoFreeCore, core),
            (Limit::Waiting, waiting),
        ];
        let (limit, share) = all.into_iter().max_by(|(_, one), (_, other)| one.total_cmp(other))?;
        Some(holdback(limit, share, None))
    }
}

/// A limiter that counts in whole milliseconds, as pygame's does, runs 60 fps at 16 ms and a little more.
fn round_fps(time_ms: f64) -> Option<f64> {
    let is_exact = |fps: &f64| (time_ms * fps / 1000.0 - 1.0).abs() <= RATE_TOLERANCE;
    let is_of_whole_ms = |fps: &f64| {
        [24.0, 30.0, 60.0].contains(fps)
            && ((1000.0 / fps).floor() - 0.1..1000.0 / fps).contains(&time_ms)
    };
    ROUND_FPS.into_iter().find(|fps| is_exact(fps) || is_of_whole_ms(fps))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The limit of frames that do nothing but wait for the GPU or the display.
    fn limit(fps: f64, gpu_share: Option<f32>, is_software: bool) -> Limit {
        holdback(&[1000.0 / fps], gpu_share, is_software).limit
    }

    fn holdback(times_ms: &[f64], gpu_share: Option<f32>, is_software: bool) -> Holdback {
        let (mut totals, mut times) =
            (SplitTotals::default(), frametare_core::Distribution::default());
        for time_ms in times_ms {
            let split = TimeSplit { gpu_wait_ms: *time_ms as f32, ..TimeSplit::default() };
            totals.push(&split, gpu_share.map(|share| share * split.gpu_wait_ms));
            times.push(Duration::from_secs_f64(time_ms / 1e3));
        }
        let times = times.into_sorted();
        totals.holdback(times.mean_ms().unwrap(), &times, false, is_software).unwrap()
    }

    #[test]
    fn a_rate_that_swings_through_a_round_one_is_not_paced_and_one_that_jitters_is() {
        let swinging = [[3.0; 400], [5.333; 400]].concat().repeat(2);
        let jittering = [14.0, 19.333].repeat(200);
        let paced_fps =
            [swinging, jittering].map(|times_ms| holdback(&times_ms, None, false).paced_fps);
        assert_eq!(paced_fps, [None, Some(60.0)]);
    }

    #[test]
    fn a_busy_gpu_at_a_round_rate_is_not_the_display() {
        for fps in ROUND_FPS {
            assert_eq!(limit(fps, Some(0.99), true), Limit::Gpu, "{fps}");
            assert_eq!(limit(fps, Some(0.2), true), Limit::Display, "{fps}");
        }
        for fps in [40.0, 45.0, 48.0, 50.0] {
            assert_eq!([Some(0.99), None].map(|share| limit(fps, share, false)), [Limit::Gpu; 2]);
        }
        for fps in [30.0, 60.0, 144.0] {
            assert_eq!(limit(fps, None, false), Limit::Display, "{fps}");
        }
    }
}
