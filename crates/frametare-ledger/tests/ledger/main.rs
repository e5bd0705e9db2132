//! The ledger, through its public API.

mod growth;
mod model;
mod rules;
mod support;
mod totals;
#[cfg(feature = "wgpu")]
mod wgpu_device;
#[cfg(feature = "wgpu")]
mod wgpu_sizes;
#[cfg(feature = "wgpu")]
mod wgpu_version;
