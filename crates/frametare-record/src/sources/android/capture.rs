//! Runs an app's poller on a thread of its own.

use std::{
    sync::mpsc::{self, Receiver, Sender},
    thread,
    time::Duration,
};

use frametare_core::{Event, Loss, RecordKinds};

use super::{error::AndroidError, poller::AppPoller};
use crate::source::{Capture, End, Notice, Sink, Timeline};

/// A device that hangs must not delay the recording's end for longer.
const LAST_POLL_TIMEOUT: Duration = Duration::from_secs(3);

pub struct AndroidCapture {
    /// Dropping it makes the poller read the last frames, and end.
    stop: Option<Sender<()>>,
    outcome: Receiver<Result<(), AndroidError>>,
    timeline: Timeline,
    sink: Sink,
}

impl AndroidCapture {
    pub fn start(poller: AppPoller, timeline: Timeline, sink: Sink) -> Self {
        let (stop, stopping) = mpsc::channel();
        let (report, outcome) = mpsc::channel();
        let (clock, thread_sink) = (timeline.clone(), sink.clone());
        thread::spawn(move || {
            _ = report.send(poller.run(&|| clock.now(), &stopping, &thread_sink))
        });
        Self { stop: Some(stop), outcome, timeline, sink }
    }
}

impl Capture for AndroidCapture {
    fn flush(&mut self, _: &End) -> Result<(), String> {
        let at = self.timeline.now();
        self.stop = None;
        let Ok(outcome) = self.outcome.recv_timeout(LAST_POLL_TIMEOUT) else {
            // The thread ends at adb's next timeout.
            let reason = "the device did not give its last frames in time";
            self.sink.events(vec![Event::Loss(Loss::new(at, 1, reason, RecordKinds::FRAMES))]);
            return Ok(());
        };
        outcome.map_err(|error| error.to_string())
    }

    fn close(&mut self, _: Option<&End>, _: &mut dyn FnMut(Notice)) {
        if self.stop.take().is_some() {
            _ = self.outcome.recv_timeout(LAST_POLL_TIMEOUT);
        }
    }
}
