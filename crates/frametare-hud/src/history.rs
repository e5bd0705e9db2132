//! A window's latest frames, and the HUD's figures about them.

use std::{collections::VecDeque, time::Duration};

use frametare_core::stats;

use crate::tare::{AppDraw, WARM_UP_FRAMES};

/// The period that FPS covers, and how long a window must go without a draw to be idle.
const RATE_SPAN: Duration = Duration::from_secs(1);

/// The figures of a [`FrameHistory`] at one moment. A figure is `None` if there are no frames to
/// compute it from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FrameFigures {
    /// How many frames are kept.
    pub kept: usize,
    /// 1 / mean draw, capped by the refresh rate where that is known. 0 with no frames.
    pub max_fps: f64,
    /// Presents in the last second, as (n − 1) / span. 0 with fewer than two.
    pub fps: f64,
    /// The mean time between presents in the last second. `None` with fewer than two.
    pub interval: Option<Duration>,
    /// The mean draw time of the kept frames.
    pub mean_draw: Option<Duration>,
    /// The 95th percentile of the kept draw times, at rank ceil(0.95 n).
    pub p95_draw: Option<Duration>,
    /// The percentage of kept draws that were over budget.
    pub drop_percent: Option<f64>,
    /// The mean number of invalidations in a frame.
    pub mean_invalidations: Option<f64>,
    /// The HUD's own mean time in a frame, which has been subtracted from the draw times.
    pub mean_tare: Option<Duration>,
    /// Whether the app neither drew nor animated in the last second.
    pub idle: bool,
}

/// The last `capacity` draws of an app, and its presents of the last second.
#[derive(Clone, Debug)]
pub struct FrameHistory {
    capacity: usize,
    draws: VecDeque<AppDraw>,
    presents: VecDeque<Duration>,
    draws_seen: u64,
    last_draw: AppDraw,
    last_animation_frame: Option<Duration>,
    /// A buffer for computing the percentile, so that reading the figures allocates nothing.
    scratch: Vec<Duration>,
}

impl FrameHistory {
    /// The most frames that a history keeps: the chart walks them all in every frame.
    pub const MAX_CAPACITY: usize = 10_000;

    /// Creates an empty history. `capacity` is clamped to 1..=[`Self::MAX_CAPACITY`].
    pub fn new(capacity: usize) -> Self {
        let mut history = Self {
            capacity: 0,
            draws: VecDeque::new(),
            presents: VecDeque::new(),
            draws_seen: 0,
            last_draw: AppDraw::default(),
            last_animation_frame: None,
            scratch: Vec::new(),
        };
        history.set_capacity(capacity);
        history
    }

    /// Changes how many draws are kept, dropping the oldest if there are too many.
    pub fn set_capacity(&mut self, capacity: usize) {
        self.capacity = capacity.clamp(1, Self::MAX_CAPACITY);
        self.draws.drain(..self.draws.len().saturating_sub(self.capacity));
        self.draws.reserve(self.capacity - self.draws.len());
        self.scratch = Vec::with_capacity(self.capacity);
    }

    /// How many draws are kept at most.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Keeps a draw, unless it is one of the first [`WARM_UP_FRAMES`].
    pub fn push_draw(&mut self, draw: AppDraw) {
        self.draws_seen += 1;
        self.last_draw = draw;
        if self.frames_counted() == 0 {
            return;
        }
        if self.draws.len() == self.capacity {
            self.draws.pop_front();
        }
        self.draws.push_back(draw);
    }

    /// Notes that the last draw was presented at `at`.
    pub fn push_present(&mut self, at: Duration) {
        if self.frames_counted() > 0 || self.is_animating(at) {
            self.forget_presents_before(at.saturating_sub(RATE_SPAN));
            self.presents.push_back(at);
        }
    }

    /// Notes a present that moved an animation on with no draw. It counts towards FPS only.
    pub fn push_animation_frame(&mut self, at: Duration) {
        self.last_animation_frame = Some(at);
        self.forget_presents_before(at.saturating_sub(RATE_SPAN));
        self.presents.push_back(at);
    }

    /// Whether the app has drawn in the second before `now`. An app can animate without drawing.
    pub fn is_drawing(&self, now: Duration) -> bool {
        now.saturating_sub(self.last_draw.end) <= RATE_SPAN
    }

    /// Notes that presents may have been missed. No rate is computed across the gap.
    pub fn note_gap(&mut self) {
        self.presents.clear();
    }

    /// How many draws came after the warm-up, kept or not.
    pub fn frames_counted(&self) -> u64 {
        self.draws_seen.saturating_sub(WARM_UP_FRAMES.into())
    }

    /// Starts or resumes measuring at `now`. The app is not reported as idle until a second later.
    pub fn start_watching(&mut self, now: Duration) {
        self.note_gap();
        self.last_draw = AppDraw { end: now, ..AppDraw::default() };
    }

    /// Whether the HUD was painted in the app's last draw.
    pub fn last_draw_had_meter(&self) -> bool {
        !self.last_draw.tare.is_zero()
    }

    /// The app's time in each kept draw, oldest first.
    pub fn draw_times(&self) -> impl ExactSizeIterator<Item = Duration> + '_ {
        self.draws.iter().map(|draw| draw.net)
    }

    /// The kept draws, oldest first.
    pub fn draws(&self) -> impl ExactSizeIterator<Item = &AppDraw> {
        self.draws.iter()
    }

    /// The figures at `now`. `refresh` is the display's refresh interval, if the platform knows it.
    pub fn figures(
        &mut self,
        now: Duration,
        budget: Duration,
        refresh: Option<Duration>,
    ) -> FrameFigures {
        self.forget_presents_before(now.saturating_sub(RATE_SPAN));
        let span = self
            .presents
            .front()
            .zip(self.presents.back())
            .map(|(first, last)| last.saturating_sub(*first));
        let fps = span.and_then(|span| stats::rate_hz(self.presents.len(), span));

        self.scratch.clear();
        self.scratch.extend(self.draws.iter().map(|draw| draw.net));
        let kept = self.draws.len();
        let mean_of = |time: fn(&AppDraw) -> Duration| {
            self.draws.iter().map(time).sum::<Duration>().checked_div(kept as u32)
        };
        let mean_draw = mean_of(|draw| draw.net);
        let over_budget = self.draw_times().filter(|draw| *draw > budget).count();

        FrameFigures {
            kept,
            max_fps: mean_draw
                .map(|mean| mean.max(refresh.unwrap_or_default()))
                // A coarse clock can time every draw as zero, which says nothing about a rate.
                .filter(|period| !period.is_zero())
                .map_or(0.0, |period| 1.0 / period.as_secs_f64()),
            fps: fps.unwrap_or(0.0),
            interval: fps.map(|fps| Duration::from_secs_f64(1.0 / fps)),
            mean_draw,
            p95_draw: stats::percentile(&mut self.scratch, 95),
            drop_percent: (kept > 0).then(|| (100 * over_budget) as f64 / kept as f64),
            mean_invalidations: stats::mean(
                self.draws.iter().map(|draw| draw.invalidations as f64),
            ),
            mean_tare: mean_of(|draw| draw.tare),
            idle: !self.is_drawing(now) && !self.is_animating(now),
        }
    }

    fn is_animating(&self, now: Duration) -> bool {
        self.last_animation_frame.is_some_and(|at| now.saturating_sub(at) <= RATE_SPAN)
    }

    fn forget_presents_before(&mut self, oldest: Duration) {
        while self.presents.front().is_some_and(|at| *at < oldest) {
            self.presents.pop_front();
        }
    }
}
