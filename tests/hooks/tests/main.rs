//! The frame hooks and the C library, through `frametare record`, on Mesa's software drivers.
#![cfg(target_os = "linux")]

mod apps;
mod declared_idle;
mod endings;
mod frames;
mod harmless;
mod languages;
mod launchers;
mod memory;
mod overlay;
mod rings;
mod support;
mod timeline;
mod toolkits;
