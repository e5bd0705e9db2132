//! The ledger's tests of wgpu, on wgpu 31.

#[path = "../../../../crates/frametare-ledger/tests/ledger/support.rs"]
mod support;
#[path = "../../../../crates/frametare-ledger/tests/ledger/wgpu_device.rs"]
mod wgpu_device;
#[path = "../../../../crates/frametare-ledger/tests/ledger/wgpu_sizes.rs"]
mod wgpu_sizes;
mod wgpu_version;
