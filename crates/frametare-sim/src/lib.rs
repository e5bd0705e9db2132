//! Simulated devices that speak the real wire protocols. They share no code with the recorder.

pub mod android;
mod flags;
pub mod ios;
