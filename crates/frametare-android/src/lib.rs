//! An Android app as a source of records. It talks to the user's adb server, and installs nothing.
//!
//! [`parse`] reads what the device prints, with no I/O. [`Capture`] polls a [`Phone`], and
//! [`DumpEvents`] reads the same text from a file. [`Android`] plugs it into `frametare-record`.
//! `docs/android.md` says where each figure comes from.
//!
//! ```no_run
//! use frametare_android::{DumpEvents, Phone, Server};
//!
//! let phone = Phone::choose(&Server::find()?, None)?;
//! println!("{:?}", phone.device.model);
//!
//! let dump = DumpEvents::read(&std::fs::read_to_string("framestats.txt")?)?;
//! println!("{} events in {:?}", dump.events.len(), dump.duration);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod adapter;
mod adb;
mod capture;
mod capture_thread;
mod compat;
mod dump;
mod error;
mod frames;
mod gpu;
pub mod parse;
mod phone;
mod processes;
mod rings;
mod samples;

pub use adapter::Android;
pub use adb::Server;
pub use capture::{Capture, FrameSource, Settings};
pub use compat::{Dump, Source, Update};
pub use dump::DumpEvents;
pub use error::AndroidError;
pub use phone::{Device, Listed, Phone, devices};
