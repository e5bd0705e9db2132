//! A capture and a dump with the closed type `Record`.

use std::{panic::AssertUnwindSafe, time::Duration};

use frametare_core::{Event, Record};

use crate::{Capture, DumpEvents, capture::FRAMES_FROM, capture_thread::CaptureThread};

/// What a capture delivers.
#[derive(Debug)]
pub enum Update {
    /// Records for the recording.
    Records(Vec<Record>),
    /// All the windows and layers that have given frames, each with its source. It comes when they change.
    FramesFrom(String),
}

fn to_update(events: Vec<Event>) -> Update {
    match &events[..] {
        [Event::Detail(name, sources)] if name == FRAMES_FROM => {
            Update::FramesFrom(sources.clone())
        }
        _ => Update::Records(events.into_iter().filter_map(Event::into_record).collect()),
    }
}

impl Capture {
    /// [`Capture::poll_while`], with updates in the place of events.
    pub fn run(
        self,
        now: &dyn Fn() -> Duration,
        wait: impl Fn(Duration) -> bool,
        deliver: impl Fn(Update),
    ) {
        self.poll_while(now, wait, |events| deliver(to_update(events)));
    }
}

/// A capture that is running on a thread of its own.
// It was released as unwind-safe, and a thread's handle is only joined.
pub struct Source(AssertUnwindSafe<CaptureThread>);

impl Source {
    /// Starts the thread. `now` is the recording's clock.
    pub fn start(
        capture: Capture,
        now: impl Fn() -> Duration + Send + 'static,
        deliver: impl Fn(Update) + Send + 'static,
    ) -> Self {
        Self(AssertUnwindSafe(CaptureThread::start(capture, now, move |events| {
            deliver(to_update(events))
        })))
    }

    /// Reads the last frames, and says whether the device gave them in time. It leaves nothing on the device.
    pub fn stop(self) -> bool {
        self.0.0.stop().is_some()
    }
}

/// [`DumpEvents`], with records in the place of events.
#[derive(Debug)]
pub struct Dump {
    /// Which command printed it.
    pub format: &'static str,
    /// The time until its last frame.
    pub duration: Duration,
    /// Its frames, and the GPU's caches if it has them.
    pub records: Vec<Record>,
}

impl Dump {
    /// Whether a text with this start is a dump.
    pub fn is_one(start: &str) -> bool {
        DumpEvents::is_dump(start)
    }

    /// Reads a dump.
    ///
    /// # Errors
    /// The likely reason, if it has no frames.
    pub fn read(text: &str) -> Result<Self, &'static str> {
        let DumpEvents { format, duration, events } = DumpEvents::read(text)?;
        let records = events.into_iter().filter_map(Event::into_record).collect();
        Ok(Self { format, duration, records })
    }
}
