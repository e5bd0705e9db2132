//! Adds zones up by frame, and keeps single ones around slow frames.
//!
//! Zones and frames come by different ways, so zones wait here until their frames must have come.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap, VecDeque},
    time::Duration,
};

use crate::{Frame, FrameZones, MAX_ZONE_SPANS, Row, ZoneSpan, ZoneTotal, stats::median};

/// Longer than the hooks' first frames are held back.
const DELAY: Duration = Duration::from_millis(1200);
const MAX_WAITING_RUNS: usize = 1 << 20;
/// The zones of a long gap wait this long for the frame that ends it.
const MAX_GAP: Duration = Duration::from_secs(30);
/// Zones that no frame follows are added up over times of this length.
const TIME_WITHOUT_FRAMES: Duration = Duration::from_millis(100);
/// A little less than a hitch takes, since the frames after it are not known yet.
const MIN_EXCESS: Duration = Duration::from_millis(6);
const KEPT_FRAMES: usize = 15;
/// A zone with more runs on one thread in one frame gets one span for them all.
const MAX_SINGLE_RUNS: u64 = 16;
/// The longest spans are kept.
const MAX_SPANS_OF_SLOW_FRAME: usize = 256;
const MAX_SPANS_OF_NEIGHBOUR: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub zone: u32,
    pub thread: u32,
    pub from: Duration,
    pub to: Duration,
}

#[derive(Clone, Copy, Debug)]
struct Present {
    at: Duration,
    is_slow: bool,
}

#[derive(Debug, Default)]
pub(crate) struct ZoneFrames {
    runs: Vec<Run>,
    /// Of all streams.
    presents: VecDeque<Present>,
    /// The last frame times of each stream.
    times: HashMap<usize, VecDeque<Duration>>,
    was_slow: bool,
    usual: UsualTimes,
    span_count: usize,
}

impl ZoneFrames {
    pub fn push_run(&mut self, run: Run) {
        self.runs.push(run);
    }

    pub fn is_full(&self) -> bool {
        self.runs.len() >= MAX_WAITING_RUNS
    }

    pub fn push_frame(&mut self, stream: usize, frame: &Frame) {
        let times = self.times.entry(stream).or_default();
        let is_slow = frame.time.is_some_and(|time| {
            // Few frames are long enough to need the median.
            let is_long = |usual: &Duration| time > (*usual + MIN_EXCESS).max(*usual * 3 / 2);
            times.iter().any(is_long)
                && median(&mut Vec::from_iter(times.iter().copied())).as_ref().is_some_and(is_long)
        });
        times.extend(frame.time.map(|time| time.min(MAX_GAP)));
        times.drain(..times.len().saturating_sub(KEPT_FRAMES));
        self.presents.push_back(Present { at: frame.at, is_slow });
    }

    /// Gives the rows of the frames that are whole at `now`, or with no `now` of all.
    pub fn settle(&mut self, now: Option<Duration>, keep: &mut impl FnMut(Row)) {
        let before = |time| now.map_or(Duration::MAX, |now| now.saturating_sub(time));
        self.presents.make_contiguous().sort_by_key(|present| present.at);
        let mut runs = std::mem::take(&mut self.runs);
        runs.sort_by_key(|run| run.to);
        let mut rest = &runs[..];
        while let Some(present) = self.presents.pop_front_if(|next| next.at <= before(DELAY)) {
            let (own, later) = rest.split_at(rest.partition_point(|run| run.to <= present.at));
            let is_next_slow = self.presents.front().is_some_and(|next| next.is_slow);
            let was_slow = std::mem::replace(&mut self.was_slow, present.is_slow);
            let max_spans = match present.is_slow {
                true => MAX_SPANS_OF_SLOW_FRAME,
                false if was_slow || is_next_slow => MAX_SPANS_OF_NEIGHBOUR,
                false => 0,
            };
            self.add_up(own, max_spans, !present.is_slow, keep);
            rest = later;
        }
        let has_drawn = !self.times.is_empty();
        let given_up = before(if has_drawn { MAX_GAP } else { DELAY });
        while let Some(first) = rest.first().filter(|first| first.to <= given_up) {
            let end = first.to.saturating_add(TIME_WITHOUT_FRAMES);
            let (own, later) = rest.split_at(rest.partition_point(|run| run.to <= end));
            self.add_up(own, 0, false, keep);
            rest = later;
        }
        runs.drain(..runs.len() - rest.len());
        self.runs = runs;
    }

    /// `runs` are in the order of their ends.
    fn add_up(
        &mut self,
        runs: &[Run],
        max_spans: usize,
        is_usual: bool,
        keep: &mut impl FnMut(Row),
    ) {
        let Some(last) = runs.last() else { return };
        let mut groups = BTreeMap::<_, (ZoneTotal, ZoneSpan)>::new();
        let mut singles = Vec::new();
        for run in runs.iter().rev() {
            let (zone, thread) = (run.zone as usize, run.thread as usize);
            let time = run.to.saturating_sub(run.from);
            let (from, to, usual) = (run.from, run.to, Duration::ZERO);
            let single = ZoneSpan { zone, thread, from, to, count: 1, time, usual };
            let (total, merged) = groups.entry((zone, thread)).or_insert_with(|| {
                let zero = Duration::ZERO;
                (ZoneTotal { zone, thread, count: 0, time: zero, longest: zero }, single)
            });
            // A zone that is entered again within itself counts once.
            if total.count > 0 && run.from >= merged.from {
                continue;
            }
            total.count += 1;
            total.time = total.time.saturating_add(time);
            total.longest = total.longest.max(time);
            (merged.from, merged.count, merged.time) = (run.from, total.count, total.time);
            if max_spans > 0 && total.count <= MAX_SINGLE_RUNS {
                singles.push(single);
            }
        }
        if max_spans > 0 {
            let is_merged = |span: &ZoneSpan| span.count > MAX_SINGLE_RUNS;
            singles.retain(|single| !is_merged(&groups[&(single.zone, single.thread)].1));
            singles.extend(groups.values().map(|(_, merged)| *merged).filter(is_merged));
            self.keep_spans(singles, max_spans, keep);
        }
        let totals = Vec::from_iter(groups.into_values().map(|(total, _)| total));
        if is_usual {
            self.usual.push(&totals);
        }
        keep(Row::FrameZones(FrameZones { at: last.to, totals }));
    }

    fn keep_spans(&mut self, mut spans: Vec<ZoneSpan>, most: usize, keep: &mut impl FnMut(Row)) {
        spans.sort_by_key(|span| Reverse(span.time));
        spans.truncate(most.min(MAX_ZONE_SPANS - self.span_count));
        spans.sort_by_key(|span| span.to);
        self.span_count += spans.len();
        for span in spans {
            keep(Row::ZoneSpan(ZoneSpan { usual: self.usual.of(span.zone), ..span }));
        }
    }
}

/// Each zone's time in the last 30 to 60 ordinary frames.
#[derive(Debug, Default)]
struct UsualTimes {
    /// The older half first. Each has its number of frames.
    halves: [(u32, HashMap<usize, Duration>); 2],
}

impl UsualTimes {
    const FRAMES_IN_HALF: u32 = 30;

    fn push(&mut self, totals: &[ZoneTotal]) {
        if self.halves[1].0 == Self::FRAMES_IN_HALF {
            self.halves[0] = std::mem::take(&mut self.halves[1]);
        }
        let (frames, times) = &mut self.halves[1];
        *frames += 1;
        for total in totals {
            let time = times.entry(total.zone).or_default();
            *time = time.saturating_add(total.time);
        }
    }

    fn of(&self, zone: usize) -> Duration {
        let times = self.halves.iter().filter_map(|(_, times)| times.get(&zone).copied());
        let frames = self.halves[0].0 + self.halves[1].0;
        times.fold(Duration::ZERO, Duration::saturating_add) / frames.max(1)
    }
}
