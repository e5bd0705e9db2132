//! "A crash loses less than the last second", on a clock that the test controls.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex},
    thread::{self, ThreadId},
    time::Duration,
};

use frametare_core::{Event, Frame, Stream, Timing};
use frametare_record::source::{
    Capture, Context, Description, Opened, Role, Sink, Source, SourceError,
};
use frametare_record::{Clock, End, Recorder, Request};

use crate::support::{frames, read};

/// The longest that an app holds a frame before it sends it: the HUD's tick.
const HOLD_MS: u64 = 250;
const LENGTH_MS: u64 = 6000;

/// A clock, and an app that draws every millisecond of it. Time passes only while the recorder waits.
struct World {
    recorder_thread: ThreadId,
    path: PathBuf,
    hold_ms: u64,
    /// When in each `hold_ms` the app sends.
    phase_ms: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    now_ms: u64,
    sent_until_ms: u64,
    sink: Option<Sink>,
    /// The most that a crash would have lost so far.
    worst_loss_ms: u64,
}

impl World {
    /// The time of the newest frame that a crash now would leave.
    fn safe_until_ms(&self) -> u64 {
        frames(&read(&self.path)).last().map_or(0, |frame| frame.at.as_millis() as u64)
    }
}

impl Clock for World {
    fn now(&self) -> Duration {
        Duration::from_millis(self.state.lock().unwrap().now_ms)
    }

    fn park(&self, timeout: Duration) {
        if thread::current().id() != self.recorder_thread {
            return thread::park_timeout(timeout);
        }
        let mut state = self.state.lock().unwrap();
        let wake_ms = (state.now_ms + timeout.as_millis() as u64).min(LENGTH_MS);
        let stream = Arc::new(Stream::new("app", Timing::BetweenPresents));
        // What is sent at the very moment of waking comes too late for it.
        for send_ms in (state.now_ms..wake_ms).filter(|ms| ms % self.hold_ms == self.phase_ms) {
            let frames = (state.sent_until_ms + 1..=send_ms).map(|at_ms| {
                let frame = Frame { at: Duration::from_millis(at_ms), ..Frame::default() };
                Event::Frame(stream.clone(), frame, Vec::new())
            });
            state.sink.as_ref().unwrap().events(frames.collect());
            state.sent_until_ms = send_ms;
        }
        // The worst moment for a crash is just before the recorder wakes.
        state.worst_loss_ms = state.worst_loss_ms.max(wake_ms - self.safe_until_ms());
        state.now_ms = wake_ms;
    }
}

struct Idle;

impl Capture for Idle {}

impl Source for World {
    fn description(&self) -> Description {
        Description::new("app", "an app", Role::Desktop, &[])
    }

    fn open(&self, _: &Request, context: &mut Context) -> Result<Opened, SourceError> {
        self.state.lock().unwrap().sink = Some(context.sink.clone());
        let mut opened = Opened::new(Idle);
        if self.hold_ms < HOLD_MS {
            opened.max_delay = Duration::from_millis(self.hold_ms);
        }
        Ok(opened)
    }
}

fn worst_loss_ms(hold_ms: u64, phase_ms: u64) -> u64 {
    let folder = tempfile::tempdir().unwrap();
    let world = Arc::new(World {
        recorder_thread: thread::current().id(),
        path: folder.path().join("run.tare"),
        hold_ms,
        phase_ms,
        state: Mutex::default(),
    });
    let request =
        Request { duration: Some(Duration::from_millis(LENGTH_MS)), ..Request::default() };
    let recorder = Recorder::with_sources(world.clone(), vec![world.clone()]);
    assert_eq!(recorder.record(&request, &world.path, &mut ()).unwrap(), End::Duration);
    world.state.lock().unwrap().worst_loss_ms
}

#[test]
fn a_crash_at_the_worst_moment_loses_less_than_a_second() {
    let worst_ms =
        (0..HOLD_MS).step_by(10).map(|phase| worst_loss_ms(HOLD_MS, phase)).max().unwrap();
    assert!((HOLD_MS..1000).contains(&worst_ms), "{worst_ms} ms");
}

#[test]
fn a_source_that_holds_less_is_committed_less_often_and_loses_no_more() {
    let worst_ms = (0..50).step_by(10).map(|phase| worst_loss_ms(50, phase)).max().unwrap();
    assert!((900..1000).contains(&worst_ms), "{worst_ms} ms");
}
