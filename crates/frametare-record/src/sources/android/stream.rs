//! What a window's ring and a layer's have in common: the stream that their frames go into.

use std::{sync::Arc, time::Duration};

use frametare_core::{Event, Frame, FrameField, Loss, Stream, Timing};

/// Turns the device's times, in nanoseconds, into a recording's.
#[derive(Clone, Copy)]
pub struct DeviceClock {
    /// The device's time at the recording's zero.
    pub zero_ns: i128,
    /// Nothing is later than this.
    pub now: Duration,
}

impl DeviceClock {
    /// `None` for what was before the recording.
    pub fn at(self, device_ns: i64) -> Option<Duration> {
        let ns = u64::try_from(i128::from(device_ns) - self.zero_ns).ok()?;
        Some(Duration::from_nanos(ns).min(self.now))
    }

    /// Whether the recording had begun before this time.
    pub fn is_after_start(self, device_ns: i64) -> bool {
        self.at(device_ns).is_some_and(|at| !at.is_zero())
    }

    /// Whether this time is at most `age` ago, in the recording or before it.
    pub fn is_within(self, age: Duration, device_ns: i64) -> bool {
        self.zero_ns + self.now.as_nanos() as i128 - i128::from(device_ns) <= age.as_nanos() as i128
    }
}

/// The names that streams with one title can have, the plainest first.
pub fn names_for(title: &str) -> impl Iterator<Item = String> {
    let numbered = (2..).map(move |number| format!("{title} ({number})"));
    [title.to_owned()].into_iter().chain(numbered)
}

/// A display's measured period varies a little, and that is no change.
pub fn is_nearly(one: Duration, other: Duration) -> bool {
    one.abs_diff(other) <= one / 50
}

/// Writes the events of one stream.
pub struct StreamWriter {
    pub stream: Arc<Stream>,
    /// Whether it has had a frame.
    pub has_frames: bool,
    /// When its ring was last read.
    pub read_at: Duration,
    last_at: Duration,
}

impl StreamWriter {
    pub fn new(name: String, timing: Timing) -> Self {
        let stream = Stream::new(name, timing).into();
        Self { stream, has_frames: false, read_at: Duration::ZERO, last_at: Duration::ZERO }
    }

    pub fn set_budget(&mut self, budget: Duration) {
        if self.stream.budget.is_none_or(|old| !is_nearly(old, budget)) {
            Arc::make_mut(&mut self.stream).budget = Some(budget);
        }
    }

    /// Returns the time that the frame was given.
    pub fn push(
        &mut self,
        frame: Frame,
        values: Vec<(Arc<FrameField>, f64)>,
        out: &mut Vec<Event>,
    ) -> Duration {
        // The two clocks are matched anew as they drift, and times must not go back.
        self.last_at = self.last_at.max(frame.at);
        self.has_frames = true;
        let frame = Frame { at: self.last_at, ..frame };
        out.push(Event::Frame(self.stream.clone(), frame, values));
        self.last_at
    }

    /// A ring goes with its window, and so do the frames since it was last read.
    pub fn report_closing(&self, at: Duration, out: &mut Vec<Event>) {
        let name = &self.stream.name;
        let reason = format!(
            "{name} closed, so its time since the last poll is unknown; any frames in it are missing"
        );
        out.extend(self.has_frames.then(|| {
            Event::Loss(Loss { since: Some(self.read_at), ..Loss::in_stream(at, 0, reason, name) })
        }));
    }

    /// `count` is `None` if the number of lost frames is not known.
    pub fn report_overrun(&self, count: Option<u64>, at: Duration, out: &mut Vec<Event>) {
        let how_many = match count {
            Some(0) => return,
            Some(_) => "",
            None => "; how many is not known, so each time counts as one",
        };
        let name = &self.stream.name;
        let reason =
            format!("frames of {name} left the device's ring before they were read{how_many}");
        let loss = Loss::in_stream(at, count.unwrap_or(1), reason, name);
        out.push(Event::Loss(Loss { since: Some(self.last_at), ..loss }));
    }
}
