//! Causes of hitches, `record --stacks`, `--profile` and zones. These tests take turns, since each would cause hitches in the others.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod causes;
mod gpu_time;
mod harmless;
mod latency;
mod names;
mod profile;
mod scripts;
mod solo_session;
#[allow(dead_code, reason = "the other tests use the rest")]
#[path = "../support.rs"]
mod support;
mod threads;
mod zones;
