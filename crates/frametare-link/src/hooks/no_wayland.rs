//! Stands in for `wayland.rs` in an app's own link, and on other systems.
#![allow(unsafe_code)]

pub(super) unsafe fn attach(_: usize) {}

pub(super) unsafe fn ask_for_feedback(_: usize, _: usize, _: u32) {}

pub(super) fn take_events(_: usize) {}

pub(super) fn detach(_: usize) {}
