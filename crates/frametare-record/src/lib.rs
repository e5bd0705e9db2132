//! The recorder of `frametare record`, as a library. It prints nothing, and catches no signal.
//!
//! This test records a command, and gates on the result:
//!
//! ```ignore
#![doc = include_str!("../tests/example.rs")]
//! ```
//!
//! [`Recorder::record`] blocks until the recording is sealed. A [`Controller`] stops it or sets a
//! marker from another thread, and an [`Observer`] sees its progress.

mod captures;
mod clock;
mod details;
mod devices;
mod error;
mod inbox;
mod marks;
mod observer;
mod qualify;
mod recorder;
mod sampler;
mod script;
mod session;
pub mod sources;

pub use clock::SystemClock;
pub use details::tool_version;
pub use devices::{DeviceList, list_devices};
pub use error::RecordError;
pub use frametare_source::{Clock, End, Notice, Request, StopKind};
pub use marks::{MarkError, RECORDING_VARIABLE, mark};
pub use observer::Observer;
pub use qualify::Qualified;
pub use recorder::{Controller, Recorder};
