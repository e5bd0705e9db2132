//! A window's latest breakdowns and stalls, and the HUD's figures about them.

use std::{cmp::Reverse, collections::VecDeque, time::Duration};

use crate::{Cause, LiveBreakdown, Stall};

/// How long a late frame or a stall is named for.
const NAMED_FOR: Duration = Duration::from_secs(2);
const MOST_STALLS: usize = 8;

/// The figures of a [`SlownessHistory`] at one moment. `None` stands for "no frames to tell from".
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SlownessFigures {
    /// What has cost most in the last two seconds, if anything was late or stalled.
    pub cause: Option<Cause>,
    /// The share of the kept frames that were late.
    pub late_percent: Option<f64>,
    /// Their mean layout, prepaint, paint and present.
    pub mean_phases: Option<[Duration; 4]>,
    /// The mean of those that answered an input.
    pub input_to_present: Option<Duration>,
    /// The types of view that took longest in any of them, each with that time.
    pub slowest_views: [Option<(&'static str, Duration)>; 3],
    /// The latest first.
    pub stalls: [Option<Stall<Cause>>; MOST_STALLS],
}

/// The breakdowns of as many frames as the chart keeps, and the last few stalls.
#[derive(Clone, Debug, Default)]
pub struct SlownessHistory {
    frames: VecDeque<LiveBreakdown>,
    stalls: VecDeque<Stall<Cause>>,
    /// What lost how much time, and when that last was. Frames may leave the chart sooner.
    recent: Vec<(Cause, Duration, Duration)>,
}

impl SlownessHistory {
    /// Keeps a frame, and `capacity` at most.
    pub fn push_frame(&mut self, frame: LiveBreakdown, capacity: usize) {
        self.frames.drain(..(self.frames.len() + 1).saturating_sub(capacity.max(1)));
        self.frames.push_back(frame);
        frame.late.into_iter().for_each(|(lost, cause)| self.blame(cause, lost, frame.at));
    }

    /// Keeps a stall.
    pub fn push_stall(&mut self, stall: Stall<Cause>) {
        self.stalls.truncate(MOST_STALLS - 1);
        self.stalls.push_front(stall);
        self.blame(stall.source, stall.length, stall.at);
    }

    fn blame(&mut self, cause: Cause, lost: Duration, at: Duration) {
        self.recent.retain(|(.., then)| at.saturating_sub(*then) < NAMED_FOR);
        self.recent.push((cause, lost, at));
    }

    /// The frame that a draw which ended at `draw_end` went into.
    pub fn frame_of_draw(&self, draw_end: Duration) -> Option<&LiveBreakdown> {
        let frame = self.frames.get(self.frames.partition_point(|frame| frame.at < draw_end));
        frame.filter(|frame| frame.at.saturating_sub(frame.total().max(frame.drawn)) <= draw_end)
    }

    /// The figures at `now`.
    pub fn figures(&self, now: Duration) -> SlownessFigures {
        let recent = || self.recent.iter().filter(|(.., at)| now.saturating_sub(*at) < NAMED_FOR);
        let lost_to =
            |cause: &Cause| recent().filter(|it| it.0 == *cause).map(|it| it.1).sum::<Duration>();
        let (count, late) =
            (self.frames.len(), self.frames.iter().filter(|frame| frame.late.is_some()).count());
        let mean = |time: &dyn Fn(&LiveBreakdown) -> Option<Duration>| {
            let times = self.frames.iter().filter_map(time);
            times.clone().sum::<Duration>().checked_div(times.count() as u32)
        };
        let phase =
            |phase: usize| mean(&|frame| Some(*frame.phases.get(phase).unwrap_or(&frame.present)));

        let mut slowest_views = [None::<(&str, Duration)>; 3];
        for view in self.frames.iter().flat_map(|frame| frame.views.iter().flatten()) {
            let same =
                slowest_views.iter().position(|it| it.is_some_and(|(name, _)| name == view.name));
            let place = &mut slowest_views[same.unwrap_or(2)];
            if place.is_none_or(|(_, own)| own < view.own) {
                *place = Some((view.name, view.own));
                slowest_views.sort_by_key(|it| Reverse(it.map(|(_, own)| own)));
            }
        }
        SlownessFigures {
            cause: recent().map(|it| it.0).max_by_key(lost_to),
            late_percent: (count > 0).then(|| (100 * late) as f64 / count as f64),
            mean_phases: (count > 0).then(|| [0, 1, 2, 3].map(|it| phase(it).unwrap_or_default())),
            input_to_present: mean(&|frame| frame.input_to_present),
            slowest_views,
            stalls: std::array::from_fn(|place| self.stalls.get(place).copied()),
        }
    }
}
