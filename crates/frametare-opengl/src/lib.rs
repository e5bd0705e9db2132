//! Sends an OpenGL app's frames to `frametare record`, and with `--opengl` its GPU memory.
//!
//! `frametare-preload` loads this library, and hands it each hooked call. The call goes to the driver
//! unchanged, but for a swap's damage under the overlay. Only `entry`, `driver`, `surfaces`, `timer_queries` and `overlay` touch pointers.
#![cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]

mod calls;
mod contexts;
mod driver;
mod entry;
mod formats;
mod gpu_time;
mod overlay;
mod share_group;
mod surfaces;
mod texture;
mod timer_queries;
mod windows;

use frametare_link::hooks::lock;
