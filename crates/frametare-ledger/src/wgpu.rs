//! For wgpu 30: textures and buffers that are tracked as they are made.
//!
//! ```no_run
//! # fn example(device: wgpu::Device, descriptor: &wgpu::TextureDescriptor) {
//! use frametare_ledger::{Ledger, wgpu::TrackedDevice};
//!
//! let ledger = Ledger::builder().any_thread(true).build();
//! let device = TrackedDevice::new(device, &ledger);
//! let view = device.create_texture(descriptor).create_view(&Default::default());
//! # }
//! ```
//!
//! Sizes are the bytes that were asked for. [`TrackedDevice::allocator_bytes`] gives what they take.

mod api;
mod device;
mod size;
mod tracked;

pub use self::{
    device::{AllocatorBytes, TrackedDevice},
    size::texture_bytes,
    tracked::Tracked,
};
