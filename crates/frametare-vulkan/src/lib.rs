//! A Vulkan layer that sends an app's frames to `frametare record`, and with `--vulkan` its GPU memory.
//!
//! Each hook forwards its call unchanged to the next layer and returns that layer's result. Only
//! `hooks` touches Vulkan's pointers; `memory` and `swapchains` do the bookkeeping.

mod hooks;
mod memory;
mod swapchains;

use std::{
    env,
    panic::{self, AssertUnwindSafe},
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
};

use frametare_link::hooks as link;

/// Whether the user asked for the layer. Otherwise it sees only frames, and starts nothing before the first.
static IS_REQUESTED: LazyLock<bool> = LazyLock::new(|| {
    let is_default = env::var_os(link::VULKAN_VARIABLE).is_some_and(|it| it == link::FRAMES);
    match is_default {
        true => link::declare(link::Purpose::Default),
        false => frametare_link::set_queue_length(link::QUEUE_LENGTH),
    }
    !is_default
});

/// Runs our own part of a hook. A panic is caught, so that it cannot reach the app, and counted as
/// a dropped record.
fn catch_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).inspect_err(|_| frametare_link::dropped(1)).ok()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
