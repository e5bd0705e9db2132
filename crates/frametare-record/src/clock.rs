//! The machine's clock.

use std::{thread, time::Duration};

use frametare_source::Clock;

/// The time since boot. It runs on while the machine is suspended, so those slots are missing and not skipped.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Duration {
        frametare_link::clock::Clock::start().origin()
    }

    fn park(&self, timeout: Duration) {
        thread::park_timeout(timeout);
    }
}
