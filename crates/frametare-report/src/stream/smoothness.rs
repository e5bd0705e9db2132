//! The figures that go by the times that a person saw. Those are the frame times, unless presents come in bursts.

use std::{ops::RangeInclusive, time::Duration};

use frametare_core::{Distribution, HitchFinder, JudgedFrame, stats::millis};

use super::{hitches::HitchTotals, jank::JankCounter, share::Share};

/// A frame is GPU-bound if the GPU was busy for this share of its time, or more.
const GPU_BOUND_SHARE: f32 = 0.9;
/// A poll that holds a frame up for less makes no hitch.
const MIN_NOTICED_DELAY: Duration = Duration::from_millis(8);

#[derive(Default)]
pub(super) struct Smoothness {
    pub frame_times: Distribution,
    /// `None` while they are the frame times.
    pub seen_times: Option<Distribution>,
    pub in_bursts: u64,
    /// The frames that the recorder's own poll made slow.
    pub held_up: u64,
    pub janks: JankCounter,
    pub hitch_finder: HitchFinder,
    pub hitches: HitchTotals,
    pub gpu_bound: Share,
}

impl Smoothness {
    pub fn within(span: &RangeInclusive<Duration>) -> Self {
        Self { hitch_finder: HitchFinder::within(span.clone()), ..Self::default() }
    }

    /// A frame outside the span is only a neighbour: whether a frame stands out must not depend on where a span is cut.
    #[inline]
    pub fn push(&mut self, judged: JudgedFrame) {
        let JudgedFrame { frame, seen_time, .. } = judged;
        if self.hitch_finder.judges(frame.at) {
            self.count(&judged);
        } else if let Some(time) = seen_time {
            self.janks.push_neighbour(time.saturating_sub(frame.parts.poll_delay()));
        }
        if let Some(time) = seen_time {
            self.hitch_finder.push(frame.at, time, &frame.parts, |hitch| self.hitches.add(hitch));
        }
    }

    #[inline]
    fn count(&mut self, &JudgedFrame { frame, seen_time, burst_time }: &JudgedFrame) {
        if burst_time.is_some() {
            self.in_bursts += 1;
            self.seen_times.get_or_insert_with(|| self.frame_times.clone());
        }
        self.frame_times.push(frame.time);
        if let Some(gpu_ms) = frame.parts.gpu_ms() {
            // At exactly 90%, rounding must not decide.
            let gpu_ms = gpu_ms * (1.0 + 4.0 * f32::EPSILON);
            self.gpu_bound
                .push(gpu_ms >= GPU_BOUND_SHARE * millis(burst_time.unwrap_or(frame.time)) as f32);
        }
        let Some(time) = seen_time else { return };
        if let Some(seen_times) = &mut self.seen_times {
            seen_times.push(time);
        }
        let poll_delay = frame.parts.poll_delay();
        self.held_up += u64::from(poll_delay >= MIN_NOTICED_DELAY);
        self.janks.push(time.saturating_sub(poll_delay));
    }
}
