//! A Vulkan layer that sends an app's frames to `frametare record`, and with `--vulkan` its GPU memory.
//!
//! Each hook forwards its call to the next layer and returns that layer's result. Only `--gpu-time` and the overlay change a call.
//! `hooks` touches Vulkan's pointers; `memory`, `swapchains` and `gpu_frames` do the bookkeeping.

mod gpu_frames;
mod hooks;
mod memory;
mod swapchains;

use std::{env, sync::LazyLock};

use frametare_link::hooks::{self as link, Purpose, guarded, lock};

/// Whether the user asked for the layer. Otherwise it sees only frames.
static IS_REQUESTED: LazyLock<bool> =
    LazyLock::new(|| env::var_os(link::VULKAN_VARIABLE).is_some_and(|value| value == link::MEMORY));

/// Connects to the recorder. A driver opens files to make a device, and later the app may have forbidden itself that.
fn attach() {
    link::attach(if *IS_REQUESTED { Purpose::RequestedWithFrames } else { Purpose::Default });
}
