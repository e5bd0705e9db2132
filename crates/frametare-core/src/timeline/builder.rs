//! Notes the gaps between the frames of each stream, one frame at a time.

use std::{collections::HashMap, time::Duration};

use super::{
    gaps::{Gap, GapKind, GapReader, LastFrame},
    start_up::StartUp,
    stretches::{Activity, FREEZE, Stretch, Timeline},
};
use crate::{Frame, Outline, Row, Timing};

/// An Android window that goes this long with no frame under way is idle.
const WINDOW_IDLE_AFTER: Duration = Duration::from_millis(200);
/// An app that waits this long for input before its first frame is up. A shorter wait may be for its window.
const MIN_EARLY_REST: Duration = Duration::from_secs(1);
/// Presents and frame times come from two clocks, which may differ by this much.
const CLOCK_JITTER: Duration = Duration::from_millis(2);

/// When the app woke for `frame`, if it had been idle since the present at `previous`.
#[inline]
pub fn rest_before(previous: Duration, frame: &Frame, timing: Timing) -> Option<Duration> {
    let least = match timing {
        Timing::FromIntendedVsync => WINDOW_IDLE_AFTER,
        Timing::BetweenPresentsLessRests => CLOCK_JITTER,
        Timing::BetweenPresents | Timing::BetweenFrameStarts => return None,
    };
    frame.began(timing).filter(|began| began.saturating_sub(previous) >= least)
}

/// Makes the timelines of a recording's streams. It keeps nothing of a frame that follows no gap.
#[derive(Clone, Debug, Default)]
pub struct TimelineBuilder(Vec<StreamGaps>);

#[derive(Clone, Debug)]
struct StreamGaps {
    timing: Timing,
    start_up: StartUp,
    gaps: Vec<Gap>,
    first_at: Duration,
    last_at: Option<Duration>,
    frame_count: u32,
}

impl TimelineBuilder {
    /// Takes the next row of a scan that has the frames.
    #[inline]
    pub fn push(&mut self, row: &Row) {
        match row {
            Row::Frame(stream, frame, _) => self.0[*stream].push(frame),
            Row::Stream(number, stream) if *number == self.0.len() => self.0.push(StreamGaps {
                timing: stream.timing,
                start_up: StartUp::default(),
                gaps: Vec::new(),
                first_at: Duration::ZERO,
                last_at: None,
                frame_count: 0,
            }),
            _ => {}
        }
    }

    /// The timelines, by their streams' numbers. The outline must be final.
    pub fn finish(self, outline: &Outline) -> Vec<Timeline> {
        let mut active_until = Vec::from_iter(self.0.iter().map(|stream| stream.last_at));
        let mut rests = vec![Vec::new(); self.0.len()];
        for rest in outline.rests.iter().filter(|rest| rest.stream < self.0.len()) {
            rests[rest.stream].push((rest.from, rest.to));
            active_until[rest.stream] = active_until[rest.stream].max(Some(rest.to));
        }
        let mut process_active_until = HashMap::new();
        for (stream, until) in outline.streams.iter().zip(&active_until) {
            let latest = process_active_until.entry(stream.pid).or_insert(None);
            *latest = Option::max(*latest, *until);
        }
        let streams = self.0.into_iter().zip(&outline.streams).zip(rests);
        let timelines = streams.map(|((gaps, stream), rests)| {
            let until = process_active_until[&stream.pid].unwrap_or_default();
            gaps.finish(GapReader::new(outline, stream, rests), outline, until)
        });
        timelines.collect()
    }
}

impl StreamGaps {
    #[inline]
    fn push(&mut self, frame: &Frame) {
        let began = frame
            .began(self.timing)
            .unwrap_or(frame.at.saturating_sub(frame.time.unwrap_or_default()));
        let previous = self.last_at.unwrap_or_else(|| {
            self.first_at = frame.at;
            began
        });
        self.last_at = Some(frame.at.max(previous));
        self.frame_count = self.frame_count.saturating_add(1);
        let rest = rest_before(previous, frame, self.timing);
        self.start_up.push(frame, rest.is_some());
        if rest.is_some() || frame.at.saturating_sub(previous) > FREEZE {
            self.push_gap(previous, began.max(previous), frame, rest.is_some());
        }
    }

    fn push_gap(&mut self, previous: Duration, began: Duration, frame: &Frame, is_rest: bool) {
        let mut add = |from, to, kind| self.gaps.push(Gap { from, to, kind });
        let is_long = frame.at - began > FREEZE;
        match (is_rest, is_long) {
            (true, _) => add(previous, began, GapKind::Rest),
            (false, true) => return add(previous, frame.at, GapKind::Frame),
            (false, false) => add(previous, frame.at, GapKind::Untimed),
        }
        if is_long {
            add(began, frame.at, GapKind::Frame);
        }
    }

    fn finish(self, mut reader: GapReader, outline: &Outline, process_until: Duration) -> Timeline {
        let was_launched = outline.info.was_launched();
        let early_rest = reader.first_rest_before(
            self.first_at,
            if was_launched { MIN_EARLY_REST } else { Duration::ZERO },
        );
        let started = early_rest.or(self.start_up.end(was_launched)).unwrap_or(outline.duration);
        reader.add(Stretch { from: Duration::ZERO, to: started, activity: Activity::Starting });
        if early_rest.is_some() {
            reader.read_waits_before_first_frame((started, self.first_at));
        }
        self.gaps.iter().filter(|gap| gap.from >= started).for_each(|gap| reader.read_gap(gap));
        if let Some(at) = self.last_at {
            let intervals = self.frame_count.saturating_sub(1).max(1);
            let drawn = at.saturating_sub(self.first_at);
            reader.read_end(
                &LastFrame { at, drawn, mean_interval: drawn / intervals },
                process_until,
            );
        }
        reader.finish()
    }
}
