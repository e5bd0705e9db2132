//! A Vulkan layer that sends an app's frames to `frametare record`, and with `--vulkan` its GPU memory.
//!
//! Each hook forwards its call unchanged to the next layer and returns that layer's result. Only
//! `hooks` touches Vulkan's pointers; `memory` and `swapchains` do the bookkeeping.

mod hooks;
mod memory;
mod swapchains;

use std::{env, sync::LazyLock};

use frametare_link::hooks::{self as link, catch_panic, lock};

/// Whether the user asked for the layer. Otherwise it sees only frames, and starts nothing before the first.
static IS_REQUESTED: LazyLock<bool> = LazyLock::new(|| {
    let is_default = env::var_os(link::VULKAN_VARIABLE).is_some_and(|value| value == link::FRAMES);
    match is_default {
        true => link::declare(link::Purpose::Default),
        false => frametare_link::set_queue_length(link::QUEUE_LENGTH),
    }
    !is_default
});
