//! A Vulkan layer that sends an app's frames and GPU memory to `frametare record --vulkan`.
//!
//! Each hook forwards its call unchanged to the next layer and returns that layer's result. Only
//! `hooks` touches Vulkan's pointers; `memory` and `swapchains` do the bookkeeping.

mod hooks;
mod memory;
mod swapchains;

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{Mutex, MutexGuard, PoisonError},
};

/// Runs our own part of a hook. A panic is caught, so that it cannot reach the app, and counted as
/// a dropped record.
fn catch_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).inspect_err(|_| frametare_link::dropped(1)).ok()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
