//! The frame hooks and the C library, through `frametare record`, on Mesa's software drivers.
#![cfg(target_os = "linux")]

mod apps;
mod frames;
mod harmless;
mod languages;
mod memory;
mod support;
