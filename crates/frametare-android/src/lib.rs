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
mod background;
mod capture;
mod capture_thread;
mod command_log;
mod compat;
mod conditions;
mod dump;
mod error;
mod frames;
mod gpu;
mod launch;
mod layer_ring;
mod layers;
pub mod parse;
mod phone;
mod privacy;
mod processes;
mod samples;
mod settings;
mod stream;
mod window_ring;
mod windows;

pub use adapter::Android;
pub use adb::Server;
pub use capture::Capture;
pub use compat::{Dump, Source, Update};
pub use dump::DumpEvents;
pub use error::AndroidError;
pub use phone::{Device, Listed, Phone, devices};
pub use settings::{FrameSource, Settings};
