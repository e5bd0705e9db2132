//! Runs a capture on a thread of its own.

use std::{
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread,
    time::Duration,
};

use crate::{Capture, Update};

/// A device that hangs must not hold the recording's end up for longer.
const LAST_POLL_PATIENCE: Duration = Duration::from_secs(3);

/// A running capture.
pub struct Source {
    stop: Sender<()>,
    stopped: Receiver<()>,
}

impl Source {
    /// `now` is the recording's clock.
    pub fn start(
        capture: Capture,
        now: impl Fn() -> Duration + Send + 'static,
        deliver: impl Fn(Update) + Send + 'static,
    ) -> Self {
        let ((stop, stopping), (running, stopped)) = (mpsc::channel(), mpsc::channel());
        thread::spawn(move || {
            capture.run(
                &now,
                |time| stopping.recv_timeout(time) == Err(RecvTimeoutError::Timeout),
                deliver,
            );
            drop(running);
        });
        Self { stop, stopped }
    }

    /// Reads the last frames, and says whether the device gave them in time. It leaves nothing on the device.
    pub fn stop(self) -> bool {
        drop(self.stop);
        self.stopped.recv_timeout(LAST_POLL_PATIENCE) != Err(RecvTimeoutError::Timeout)
    }
}
