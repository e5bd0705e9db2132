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
//!
//! [`source`] says what a source is, [`sources`] has the built-in ones, and [`logs`] reads other tools' logs.

mod captures;
mod details;
mod devices;
mod error;
mod inbox;
#[doc(hidden)]
pub mod link;
mod lock;
pub mod logs;
mod marks;
mod observer;
mod qualify;
mod recorder;
mod sampler;
mod session;
pub mod source;
pub mod sources;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod stacks;
mod storage;
mod succession;

pub use details::tool_version;
pub use devices::{DeviceList, list_devices};
pub use error::RecordError;
pub use link::{Overlay, OverlayTarget};
pub use marks::{MarkError, RECORDING_VARIABLE, mark};
pub use observer::Observer;
pub use qualify::Qualified;
pub use recorder::{Controller, Recorder};
pub use source::{Clock, End, Notice, Request, StopKind, SystemClock};
