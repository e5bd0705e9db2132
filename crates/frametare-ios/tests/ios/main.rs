//! The iOS source: on real devices' bytes, on damaged ones, and against the simulator on a virtual clock.

mod damage;
mod fixtures;
mod simulated;
