//! The same code as the module `wgpu`, for wgpu 31.
//!
//! Each version has a feature of its own because Cargo takes the newest of a range, even where the
//! app has an older one.
#![allow(clippy::duplicate_mod)]

mod api;
#[path = "wgpu/device.rs"]
mod device;
#[path = "wgpu/size.rs"]
mod size;
#[path = "wgpu/tracked.rs"]
mod tracked;

pub use self::{
    device::{AllocatorBytes, TrackedDevice},
    size::texture_bytes,
    tracked::Tracked,
};
