//! Runs a capture on a thread of its own.

use std::{
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::Duration,
};

use frametare_core::Event;

use crate::{AndroidError, Capture};

/// A device that hangs must not delay the recording's end for longer.
const LAST_POLL_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) struct CaptureThread {
    stop: Sender<()>,
    stopped: Receiver<()>,
    thread: JoinHandle<Result<(), AndroidError>>,
}

impl CaptureThread {
    pub fn start(
        capture: Capture,
        now: impl Fn() -> Duration + Send + 'static,
        deliver: impl Fn(Vec<Event>) + Send + 'static,
    ) -> Self {
        let (stop, stopping) = mpsc::channel();
        let (running, stopped) = mpsc::channel();
        let thread = thread::spawn(move || {
            let wait = |timeout| stopping.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout);
            let outcome = capture.poll_to_end(&now, wait, deliver);
            drop(running);
            outcome
        });
        Self { stop, stopped, thread }
    }

    /// Reads the last frames, and returns how the capture ended. `None` if the device did not give
    /// them in time; the thread then ends at adb's next timeout.
    pub fn stop(self) -> Option<Result<(), AndroidError>> {
        drop(self.stop);
        let has_ended =
            self.stopped.recv_timeout(LAST_POLL_TIMEOUT) != Err(RecvTimeoutError::Timeout);
        has_ended.then(|| self.thread.join().ok())?
    }
}
