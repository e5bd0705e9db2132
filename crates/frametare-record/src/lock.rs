//! Locks that outlast a panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic on one app's thread must not end the recording of the others.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
