//! The ledger's lock. Unlocking is a plain store, which makes an object's life a quarter cheaper than with a `Mutex`.

use std::{hint, thread, time::Duration};

use spin::mutex::SpinMutex;
pub(crate) use spin::mutex::SpinMutexGuard as Guard;

/// Enough for a holder that is running to finish tracking an object.
const SPINS: u32 = 100;
const YIELDS: u32 = 100;
const SLEEP: Duration = Duration::from_micros(20);

/// It has no poison, because handles are dropped while a panic unwinds.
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
        let mut tries = 0_u32;
        loop {
            if !self.0.is_locked()
                && let Some(guard) = self.0.try_lock()
            {
                return guard;
            }
            tries = tries.saturating_add(1);
            // A browser's main thread may not block.
            if tries < SPINS || cfg!(target_family = "wasm") {
                hint::spin_loop();
            } else if tries < SPINS + YIELDS {
                thread::yield_now();
            } else {
                // Only this lets a holder of lower priority run.
                thread::sleep(SLEEP);
            }
        }
    }
}
