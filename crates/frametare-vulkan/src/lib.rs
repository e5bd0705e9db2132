//! A Vulkan layer that sends an app's frames and GPU memory to `frametare record --vulkan`.
//!
//! Each hook hands its call down unchanged and gives back what came up. `hooks` has all that touches
//! Vulkan's pointers; `memory` and `swapchains` only keep accounts.

mod hooks;
mod memory;
mod swapchains;

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{Mutex, MutexGuard, PoisonError},
};

/// Runs our own part of a hook. A panic in it is counted as a loss, and stays out of the app.
fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).inspect_err(|_| frametare_link::dropped(1)).ok()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
