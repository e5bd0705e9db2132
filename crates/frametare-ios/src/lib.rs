//! An iPhone or iPad as a source of records: its GPU, heat and battery, and one app's CPU and memory.
//!
//! `idevice` carries the bytes to the Instruments service. The protocol on top of them is in this crate.
//! [`Ios`] plugs it into `frametare-record`, and [`Source`] runs it by itself.
//!
//! ```no_run
//! use std::{thread, time::{Duration, Instant}};
//!
//! use frametare_ios::{Route, Settings, Source};
//!
//! let start = Instant::now();
//! let source = Source::new(
//!     Route::Usbmuxd(None),
//!     move || start.elapsed(),
//!     |update| println!("{update:?}"),
//!     |error| eprintln!("{error}"),
//! )?;
//! source.start(Settings::default());
//! thread::sleep(Duration::from_secs(10));
//! source.stop()?;
//! # Ok::<(), frametare_ios::IosError>(())
//! ```

mod adapter;
mod app;
pub mod archive;
mod capture;
mod conditions;
mod connection;
pub mod dtx;
mod error;
mod graphics;
mod image;
mod listener;
mod output;
mod prepare;
mod settings;
mod source;
mod transport;

pub use adapter::Ios;
pub use capture::{Opened, Ready, Update, capture, open};
pub use connection::Stream;
pub use error::IosError;
pub use settings::Settings;
pub use source::{Listed, Source, devices};
pub use transport::{Connect, Device, Route};
