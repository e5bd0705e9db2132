//! A window's latest breakdowns and stalls, and the HUD's figures about them.

use std::{cmp::Reverse, collections::VecDeque, time::Duration};

use crate::activity::{LiveBreakdown, LiveCause, LiveStall};

/// How long the cause of a late frame or a stall stays on display.
const CAUSE_DISPLAY_TIME: Duration = Duration::from_secs(2);
const MAX_STALLS: usize = 8;

/// The figures of a [`SlownessHistory`] at one moment. A figure is `None` if there are no frames to
/// compute it from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SlownessFigures {
    /// The cause that cost the most time in the last 2 s. `None` if no frame was late and nothing
    /// stalled in that time.
    pub cause: Option<LiveCause>,
    /// The percentage of the kept frames that were late.
    pub late_percent: Option<f64>,
    /// The kept frames' mean times in layout, prepaint, paint and present.
    pub mean_phases: Option<[Duration; 4]>,
    /// The mean time from input to present. `None` if no kept frame responded to an input.
    pub input_to_present: Option<Duration>,
    /// The view types with the most self time in any kept frame, each with that time, slowest
    /// first. Unused entries are `None`.
    pub slowest_views: [Option<(&'static str, Duration)>; 3],
    /// The latest stalls, newest first. Unused entries are `None`.
    pub stalls: [Option<LiveStall>; MAX_STALLS],
}

/// The breakdowns of as many frames as the chart keeps, and the last few stalls.
#[derive(Clone, Debug, Default)]
pub struct SlownessHistory {
    frames: VecDeque<LiveBreakdown>,
    stalls: VecDeque<LiveStall>,
    /// The delays of the last [`CAUSE_DISPLAY_TIME`]. They are kept apart from `frames`, which may drop a
    /// frame sooner.
    recent_delays: Vec<Delay>,
}

/// The time lost to one late frame or stall.
#[derive(Clone, Debug)]
struct Delay {
    cause: LiveCause,
    lost: Duration,
    at: Duration,
}

impl SlownessHistory {
    /// Adds a frame, and drops the oldest frames beyond `capacity`.
    pub fn push_frame(&mut self, frame: LiveBreakdown, capacity: usize) {
        self.frames.drain(..(self.frames.len() + 1).saturating_sub(capacity.max(1)));
        self.frames.push_back(frame);
        if let Some((lost, cause)) = frame.late {
            self.record_delay(cause, lost, frame.at);
        }
    }

    /// Adds a stall. Only the latest eight are kept.
    pub fn push_stall(&mut self, stall: LiveStall) {
        self.stalls.truncate(MAX_STALLS - 1);
        self.stalls.push_front(stall);
        self.record_delay(stall.cause, stall.length, stall.at);
    }

    fn record_delay(&mut self, cause: LiveCause, lost: Duration, at: Duration) {
        self.recent_delays.retain(|delay| at.saturating_sub(delay.at) < CAUSE_DISPLAY_TIME);
        self.recent_delays.push(Delay { cause, lost, at });
    }

    /// The frame that includes the draw which ended at `draw_end`. `None` if no kept frame does.
    pub fn frame_of_draw(&self, draw_end: Duration) -> Option<&LiveBreakdown> {
        let frame = self.frames.get(self.frames.partition_point(|frame| frame.at < draw_end));
        frame.filter(|frame| frame.at.saturating_sub(frame.total().max(frame.drawn)) <= draw_end)
    }

    /// The figures at `now`.
    pub fn figures(&self, now: Duration) -> SlownessFigures {
        let recent_delays = || {
            self.recent_delays
                .iter()
                .filter(|delay| now.saturating_sub(delay.at) < CAUSE_DISPLAY_TIME)
        };
        let lost_to = |cause: &LiveCause| {
            recent_delays()
                .filter(|delay| delay.cause == *cause)
                .map(|delay| delay.lost)
                .sum::<Duration>()
        };
        let count = self.frames.len();
        let late = self.frames.iter().filter(|frame| frame.late.is_some()).count();
        let mean = |time: &dyn Fn(&LiveBreakdown) -> Option<Duration>| {
            let times = self.frames.iter().filter_map(time);
            times.clone().sum::<Duration>().checked_div(times.count() as u32)
        };
        let mean_phase =
            |index: usize| mean(&|frame| Some(*frame.phases.get(index).unwrap_or(&frame.present)));

        let mut slowest_views = [None::<(&str, Duration)>; 3];
        for view in self.frames.iter().flat_map(|frame| frame.views.iter().flatten()) {
            let same = slowest_views
                .iter()
                .position(|entry| entry.is_some_and(|(name, _)| name == view.name));
            let entry = &mut slowest_views[same.unwrap_or(2)];
            if entry.is_none_or(|(_, own)| own < view.own) {
                *entry = Some((view.name, view.own));
                slowest_views.sort_by_key(|entry| Reverse(entry.map(|(_, own)| own)));
            }
        }
        SlownessFigures {
            cause: recent_delays().map(|delay| delay.cause).max_by_key(lost_to),
            late_percent: (count > 0).then(|| (100 * late) as f64 / count as f64),
            mean_phases: (count > 0)
                .then(|| [0, 1, 2, 3].map(|index| mean_phase(index).unwrap_or_default())),
            input_to_present: mean(&|frame| frame.input_to_present),
            slowest_views,
            stalls: std::array::from_fn(|index| self.stalls.get(index).copied()),
        }
    }
}
