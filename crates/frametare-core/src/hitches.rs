//! Finds hitches: frames that are much longer than those around them.

use std::{ops::RangeInclusive, time::Duration};

use crate::{
    Cause, FrameParts, LogPlace, SlowStretch, UNKNOWN_DISPLAY_BUDGET,
    frame_parts::Part,
    hitch_cause::{self, Diagnosis},
    slow_stretches::SlowStretches,
    stats::median,
};

/// A frame is set against the median of itself and so many on each side.
const NEIGHBOURS: usize = 15;
/// A hitch is over twice that median, and at least this much longer.
const MIN_EXCESS_NS: u64 = 8_000_000;
/// Frames are judged in batches, since the shortest in a batch rules most of the others out.
const BATCH: usize = 128;

/// One hitch.
#[derive(Clone, Debug, PartialEq)]
pub struct Hitch {
    /// When the frame was presented.
    pub at: Duration,
    /// Its frame time.
    pub time: Duration,
    /// The time by which it passes the median around it.
    pub excess: Duration,
    /// What explains at least half of that, if anything does.
    pub cause: Option<Cause>,
    /// The time that the cause takes in the frames around it. With no cause, their whole time.
    pub usual: Duration,
    /// The time that the cause took.
    pub cause_time: Option<Duration>,
    /// Whether the presenting thread waited, and the cause was on other threads.
    pub is_on_other_thread: bool,
    /// How much longer than usual it waited for a core, if that is a quarter of `excess` or more.
    pub core_wait: Option<Duration>,
    /// Where it is in a log.
    pub log_place: LogPlace,
}

/// Finds the hitches of one stream. It gives each up to 128 frames after it came.
#[derive(Debug, Default)]
pub struct HitchFinder {
    times_ns: Vec<u64>,
    presents: Vec<Duration>,
    parts: Vec<FrameParts>,
    /// How many of those have been judged, and are kept only as neighbours.
    judged: usize,
    slow_stretches: SlowStretches,
    /// `None` if every frame is judged.
    span: Option<RangeInclusive<Duration>>,
}

impl HitchFinder {
    /// Judges only the frames of `span`. The others are their neighbours.
    pub fn within(span: RangeInclusive<Duration>) -> Self {
        Self { span: Some(span), ..Self::default() }
    }

    /// Whether a frame that is presented at this time is in the span.
    #[inline]
    pub fn judges(&self, at: Duration) -> bool {
        self.span.as_ref().is_none_or(|span| span.contains(&at))
    }

    /// Adds the stream's next frame that has a time and is no warm-up.
    #[inline]
    pub fn push(
        &mut self,
        at: Duration,
        time: Duration,
        parts: &FrameParts,
        found: impl FnMut(Hitch),
    ) {
        self.times_ns.push(time.as_nanos().try_into().unwrap_or(u64::MAX));
        self.presents.push(at);
        self.parts.push(*parts);
        if self.times_ns.len() == BATCH {
            self.judge_until(BATCH - NEIGHBOURS, found);
            let done = ..BATCH - 2 * NEIGHBOURS;
            self.times_ns.drain(done);
            self.presents.drain(done);
            self.parts.drain(done);
            self.judged = NEIGHBOURS;
        }
    }

    /// Gives the hitches among the last frames. Returns the longest stretches of slow frames that are no hitches.
    pub fn finish(mut self, found: impl FnMut(Hitch)) -> Vec<SlowStretch> {
        self.judge_until(self.times_ns.len(), found);
        self.slow_stretches.finish()
    }

    fn judge_until(&mut self, end: usize, mut found: impl FnMut(Hitch)) {
        let shortest = self.times_ns.iter().copied().min().unwrap_or_default();
        let limit_ns = shortest.saturating_mul(2).min(SlowStretches::MIN_FRAME_NS);
        for index in (self.judged..end).filter(|index| self.times_ns[*index] > limit_ns) {
            if !self.judges(self.presents[index]) {
                continue;
            }
            // While an app waits for events, nobody waits for the app.
            let waited = self.parts[index].time(Part::EventWait);
            let excused = waited.unwrap_or_default().saturating_add(self.parts[index].poll_delay());
            let busy_ns = self.times_ns[index]
                .saturating_sub(excused.as_nanos().try_into().unwrap_or(u64::MAX));
            // The answer to a key can be far quicker than a display, and nobody sees that it varies.
            let least_usual_ns = waited.map_or(0, |_| UNKNOWN_DISPLAY_BUDGET.as_nanos() as u64);
            match stands_out(busy_ns, shortest.max(least_usual_ns))
                .then(|| self.hitch_at(index, busy_ns))
                .flatten()
            {
                Some(hitch) => found(hitch),
                None => self.slow_stretches.push(self.presents[index], busy_ns),
            }
        }
    }

    fn hitch_at(&self, index: usize, busy_ns: u64) -> Option<Hitch> {
        let times = &self.times_ns;
        let around = index.saturating_sub(NEIGHBOURS)..times.len().min(index + NEIGHBOURS + 1);
        let mut window = [0; 2 * NEIGHBOURS + 1];
        let window = &mut window[..around.len()];
        window.copy_from_slice(&times[around.clone()]);
        let median_ns = median(window).filter(|median_ns| stands_out(busy_ns, *median_ns))?;
        let excess = Duration::from_nanos(busy_ns - median_ns);
        let is_long = |place: usize| stands_out(times[around.start + place], median_ns);
        let Diagnosis { explanation: found, core_wait } = hitch_cause::diagnose(
            &self.parts[around.clone()],
            index - around.start,
            excess,
            is_long,
            |excess| stands_out(median_ns.saturating_add(excess.as_nanos() as u64), median_ns),
        );
        Some(Hitch {
            at: self.presents[index],
            time: Duration::from_nanos(times[index]),
            excess,
            usual: found.as_ref().map_or(Duration::from_nanos(median_ns), |found| found.usual),
            cause_time: found.as_ref().map(|found| found.time),
            is_on_other_thread: found.as_ref().is_some_and(|found| found.is_on_other_thread),
            core_wait,
            cause: found.map(|found| found.cause),
            log_place: self.parts[index].log_place(),
        })
    }
}

/// Tells the frames that cannot be hitches from those that may be, without knowing the frames that follow.
#[derive(Debug, Default)]
pub struct HitchCandidates {
    /// Those of the last frames. The first frames have few neighbours before them, and the zeros let all of those through.
    times_ns: [u64; NEIGHBOURS],
    count: usize,
}

impl HitchCandidates {
    /// Takes the next frame's time, and its time on screen. Over half of a hitch's neighbours are far shorter, and so one before it is.
    #[inline]
    pub fn may_be_hitch(&mut self, time: Duration, displayed: Option<Duration>) -> bool {
        let ns = |time: Duration| time.as_nanos().try_into().unwrap_or(u64::MAX);
        let (time_ns, displayed_ns) = (ns(time), ns(displayed.unwrap_or(time)));
        let may_be =
            self.times_ns.iter().any(|other_ns| stands_out(time_ns.max(displayed_ns), *other_ns));
        self.times_ns[self.count % NEIGHBOURS] = time_ns.min(displayed_ns);
        self.count = self.count.wrapping_add(1);
        may_be
    }
}

fn stands_out(time_ns: u64, usual_ns: u64) -> bool {
    let excess_ns = time_ns.saturating_sub(usual_ns);
    excess_ns > usual_ns && excess_ns >= MIN_EXCESS_NS
}
