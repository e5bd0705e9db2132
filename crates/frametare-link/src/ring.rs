//! The shared memory through which the hooks reach their recorder.
//!
//! The recorder makes an [`Arena`], and each hooked process maps it and claims one [`Ring`]. A record
//! is written straight into the ring, so it outlives its process. Each is a word of header, and then
//! a message as `wire` encodes it. Any number of threads write, without a lock.
//!
//! Every field is atomic, and any value in it is safe: neither side trusts the other's bytes.
#![allow(missing_docs, reason = "only the hidden `protocol` module exports the ring")]

mod doorbell;
mod layout;
mod memory;
mod panel;
mod reader;

pub use self::{
    layout::{
        Arena, ENDING_CANCELLED, ENDING_EXEC, ENDING_SIGNAL, PresentingThread, RING_COUNT,
        RINGS_VARIABLE, Ring, ring_state,
    },
    memory::Mapping,
    panel::{KEY_COUNT, Key, MAX_PICTURE_BYTES, Panel, Picture, Placement, WindowId},
    reader::{Damaged, RingReader},
};

#[cfg(test)]
mod tests;
