//! The iOS source: on real devices' bytes, on damaged ones, and against the simulator on a virtual clock.
#![cfg(target_os = "linux")]

mod damage;
mod fixtures;
mod simulated;
