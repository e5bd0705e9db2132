//! The longest time in which someone waited for a frame.

use std::{ops::RangeInclusive, time::Duration};

use frametare_core::{
    Frame, Timing,
    timeline::{Timeline, rest_before},
};

pub(super) struct LongestGap {
    timing: Timing,
    /// The first and the last frame in the span.
    pub presents: Option<RangeInclusive<Duration>>,
    between_them: Duration,
}

impl Default for LongestGap {
    fn default() -> Self {
        Self::new(Timing::BetweenPresents)
    }
}

impl LongestGap {
    pub fn new(timing: Timing) -> Self {
        Self { timing, presents: None, between_them: Duration::ZERO }
    }

    #[inline]
    pub fn push(&mut self, frame: &Frame) {
        let Some(presents) = &mut self.presents else {
            self.presents = Some(frame.at..=frame.at);
            return;
        };
        let from = rest_before(*presents.end(), frame, self.timing).unwrap_or(*presents.end());
        self.between_them = self.between_them.max(frame.at.saturating_sub(from));
        *presents = *presents.start()..=frame.at;
    }

    /// `first_ever` is when the stream's first frame came, in the span or not.
    pub fn finish(
        &self,
        first_ever: Duration,
        span: &RangeInclusive<Duration>,
        timeline: &Timeline,
    ) -> Duration {
        let (start, end) = (first_ever.max(*span.start()), *span.end());
        let edges = match &self.presents {
            Some(presents) => [start..=*presents.start(), *presents.end()..=end],
            None => [start..=end, end..=end],
        };
        let at_edges = edges.iter().map(|gap| timeline.longest_wait_in(gap));
        let freezes = timeline.freezes(span).map(|freeze| freeze.length_in(span));
        at_edges
            .chain(freezes)
            .chain([timeline.longest_stall_in(span)])
            .fold(self.between_them, Duration::max)
    }
}
