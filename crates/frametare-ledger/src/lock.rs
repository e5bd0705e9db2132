//! A ledger's lock. It is held for nanoseconds, and most apps take it from one thread only.
//!
//! A `Mutex` needs an atomic exchange to unlock, to learn whether a thread is waiting. That would
//! be a quarter of the ledger's time. This lock is released by a plain store, and waiters poll.

use std::{hint, thread, time::Duration};

use spin::mutex::SpinMutex;
pub(crate) use spin::mutex::SpinMutexGuard as Guard;

/// Enough for a holder that is running to finish tracking an object.
const SPINS: usize = 100;
const SLEEP: Duration = Duration::from_micros(20);

pub(crate) struct Lock<T>(SpinMutex<T>);

impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        Self(SpinMutex::new(value))
    }

    #[inline]
    pub fn lock(&self) -> Guard<'_, T> {
        self.0.try_lock().unwrap_or_else(|| self.lock_contended())
    }

    #[cold]
    fn lock_contended(&self) -> Guard<'_, T> {
        loop {
            for _ in 0..SPINS {
                if !self.0.is_locked()
                    && let Some(guard) = self.0.try_lock()
                {
                    return guard;
                }
                hint::spin_loop();
            }
            // Sleeping, unlike yielding, lets a holder of lower priority run. A browser's main
            // thread may not sleep.
            if cfg!(not(target_family = "wasm")) {
                thread::sleep(SLEEP);
            }
        }
    }
}
