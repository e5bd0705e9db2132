//! Puts a log's frames on a time axis, and holds the log's clock against its frame times.
//!
//! A frame ends one frame time after the frame before it, unless the clock says otherwise by more than
//! its own rounding. So a hole in the log is a hole on the axis, and a clock that a spreadsheet has
//! rounded makes none.

use std::time::Duration;

/// A clock that starts sooner than this keeps its zero, so that times are the file's own.
const NEAR_ZERO_S: f64 = 0.1;
/// The clock and the frame times are read a little apart.
const JITTER_S: f64 = 0.001;
/// A smaller difference between the clock and the sum of the frame times is not worth a warning.
const LEAST_MISMATCH_S: f64 = 0.05;
const LEAST_MISMATCH_SHARE: f64 = 0.001;
/// A frame may have begun this long before a clock's zero.
const MAX_LEAD_S: f64 = 0.25;
/// The same, before the log's first row, where the clock does not show when the capture began.
const MAX_UNCHECKED_LEAD_S: f64 = 10.0;
/// No frame and no log is longer than a year.
pub(crate) const LONGEST_TIME: Duration = Duration::from_secs(365 * 86_400);

/// A time on the log's clock.
#[derive(Clone, Copy)]
pub(crate) struct ClockReading {
    pub time_s: f64,
    /// The value of its last digit.
    pub precision_s: f64,
}

/// The axis that all streams of a log share.
#[derive(Default)]
pub(crate) struct TimeAxis {
    /// What the clock reads at the axis's zero. `None` until it has been read.
    offset_s: Option<f64>,
    pub duration: Duration,
    /// How often the clock went back, as where logs were joined.
    pub restarts: u64,
}

/// How far one stream has got.
#[derive(Default)]
pub(crate) struct Track {
    last_frame: Option<Duration>,
    /// The latest reading, on the axis, with the frame times since then added.
    expected_s: Option<f64>,
    first_reading_s: f64,
    tolerance_s: f64,
    /// The time on the clock that no frame accounts for. It is negative if frames overlap.
    missing_s: f64,
    longest_hole: Hole,
}

#[derive(Clone, Copy, Default)]
struct Hole {
    length_s: f64,
    from: Duration,
}

impl TimeAxis {
    /// When a frame of this length ended. `end` is that moment on the log's clock.
    #[inline]
    pub fn place(
        &mut self,
        track: &mut Track,
        time: Duration,
        end: Option<ClockReading>,
    ) -> Duration {
        // Rows are in the order of time, so without a clock a stream starts where the log has got to.
        let mut at = track.last_frame.map_or(self.duration.max(time), |last| last + time);
        if let Some(end) = end {
            at = self.by_clock(track, time, end).unwrap_or(at);
        } else if let Some(expected_s) = &mut track.expected_s {
            *expected_s += time.as_secs_f64();
        }
        let at = at.min(LONGEST_TIME);
        track.last_frame = Some(at);
        self.duration = self.duration.max(at);
        at
    }

    /// Whether a frame's time reaches far back before the log. A tool measures a first frame from a present that it saw long ago.
    #[inline]
    pub fn is_from_before_the_log(
        &self,
        time: Duration,
        end: Option<ClockReading>,
        is_first_present: bool,
    ) -> bool {
        let time_s = time.as_secs_f64();
        match end.map(|end| (end.time_s - time_s, end.time_s)) {
            _ if time_s <= MAX_LEAD_S => false,
            Some((start_s, end_s)) if start_s < -MAX_LEAD_S => end_s > -MAX_LEAD_S,
            // The clock shows that the capture ran by then.
            Some((start_s, _)) if start_s < MAX_UNCHECKED_LEAD_S => false,
            _ => is_first_present && time_s > self.duration.as_secs_f64() + MAX_UNCHECKED_LEAD_S,
        }
    }

    /// `None` if the clock agrees with the frame times.
    fn by_clock(
        &mut self,
        track: &mut Track,
        time: Duration,
        end: ClockReading,
    ) -> Option<Duration> {
        let (time_s, tolerance_s) = (time.as_secs_f64(), JITTER_S + end.precision_s);
        let start_s = end.time_s - time_s;
        let is_near_zero = end.time_s >= 0.0 && start_s < NEAR_ZERO_S;
        let offset_s = self.offset_s.get_or_insert(if is_near_zero { 0.0 } else { start_s });
        let goes_back = |last_s| end.time_s - *offset_s < last_s - tolerance_s - track.tolerance_s;
        if track.expected_s.is_some_and(goes_back) {
            *offset_s = start_s - self.duration.as_secs_f64();
            self.restarts += 1;
        }
        let end_s = end.time_s - *offset_s;
        match track.expected_s.replace(end_s) {
            Some(last_s) => track.missing_s += end_s - last_s - time_s,
            None => track.first_reading_s = end_s,
        }
        track.tolerance_s = tolerance_s;

        let on_axis = || Duration::from_secs_f64(end_s.max(0.0).min(LONGEST_TIME.as_secs_f64()));
        let Some(last) = track.last_frame else { return Some(on_axis()) };
        let length_s = end_s - (last + time).as_secs_f64();
        if length_s > track.longest_hole.length_s {
            track.longest_hole = Hole { length_s, from: last };
        }
        (length_s.abs() > tolerance_s).then(|| on_axis().max(last))
    }

    /// The time from a stream's last frame to this reading, unless the clock has gone back.
    pub fn time_since_last(&self, track: &Track, end: ClockReading) -> Option<Duration> {
        let since_s = end.time_s - self.offset_s? - track.expected_s?;
        Duration::try_from_secs_f64(since_s).ok().map(|time| time.min(LONGEST_TIME))
    }
}

impl Track {
    /// Says so, if the clock and the frame times of the stream with this name disagree.
    pub fn mismatch(&self, stream: &str) -> Option<String> {
        let span_s = self.expected_s? - self.first_reading_s;
        let least_s = LEAST_MISMATCH_S + self.tolerance_s + LEAST_MISMATCH_SHARE * span_s;
        let (missing_s, hole) = (self.missing_s, self.longest_hole);
        if missing_s > least_s {
            Some(format!(
                "by the log's clock, the rows of {stream:?} leave out {missing_s:.2} s of {span_s:.2} s; the longest hole is {:.2} s, from {:.2} s on. Only the longest gap counts that time",
                hole.length_s,
                hole.from.as_secs_f64()
            ))
        } else {
            (missing_s < -least_s).then(|| {
                format!(
                    "the frame times of {stream:?} add up to {:.2} s, and the log's clock moves by {span_s:.2} s; rows are repeated, or one of the two columns is wrong",
                    span_s - missing_s
                )
            })
        }
    }
}
