//! The vocabulary of particular systems: their metrics, their channels, and the text of `/proc`.

pub mod android;
pub mod conditions;
pub mod hardware;
pub mod ios;
pub mod procfs;
