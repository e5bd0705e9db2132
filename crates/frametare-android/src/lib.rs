//! An Android app as a source of records. It talks to the user's adb server, and installs nothing.
//!
//! [`parse`] reads what the device prints, with no I/O. [`Capture`] polls a [`Phone`], and
//! [`Dump`] reads the same text from a file. `docs/android.md` says where each figure comes from.
//!
//! ```no_run
//! use frametare_android::{Dump, Phone, Server};
//!
//! let phone = Phone::choose(&Server::find()?, None)?;
//! println!("{:?}", phone.device.model);
//!
//! let dump = Dump::read(&std::fs::read_to_string("framestats.txt")?)?;
//! println!("{} records in {:?}", dump.records.len(), dump.duration);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod adb;
mod capture;
mod dump;
mod error;
mod frames;
mod gpu;
pub mod parse;
mod phone;
mod processes;
mod rings;
mod samples;
mod source;

pub use adb::Server;
pub use capture::{Capture, FrameSource, Settings, Update};
pub use dump::Dump;
pub use error::AndroidError;
pub use phone::{Device, Listed, Phone, devices};
pub use source::Source;
