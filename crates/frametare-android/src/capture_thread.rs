//! Runs a capture on a thread of its own.

use std::{
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::Duration,
};

use frametare_core::Event;

use crate::Capture;

/// A device that hangs must not delay the recording's end for longer.
const LAST_POLL_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) struct CaptureThread {
    stop: Sender<()>,
    stopped: Receiver<()>,
    thread: JoinHandle<()>,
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
            capture.poll_while(&now, wait, deliver);
            drop(running);
        });
        Self { stop, stopped, thread }
    }

    /// Reads the last frames, and says whether the device gave them in time.
    /// If it did not, the thread ends at adb's next timeout.
    pub fn stop(self) -> bool {
        drop(self.stop);
        self.stopped.recv_timeout(LAST_POLL_TIMEOUT) != Err(RecvTimeoutError::Timeout)
            && self.thread.join().is_ok()
    }
}
