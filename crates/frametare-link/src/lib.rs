//! Sends an app's frames, zones, gauges and markers to `frametare record`.
//!
//! ```
//! # let (mut running, entities) = (true, [(); 3]);
//! frametare_link::marker("level starts");
//! while running {
//!     {
//!         let _zone = frametare_link::zone("physics");
//!         // Step the physics.
//!     }
//!     // Draw and present, and then:
//!     frametare_link::frame();
//!     frametare_link::gauge("entities", entities.len() as f64);
//! #   running = false;
//! }
//! ```
//!
//! The first call starts one background thread. After that, with no recorder a call costs one
//! atomic load. With one, it is a push to a bounded queue, which drops and counts when it is full.
//! No call blocks, allocates or does I/O, and a recorder that stalls or dies cannot hurt the app.
//! Only under `record --stacks` does a frame also set a timer, and only the first zone of a
//! thread or of a name allocates.
//!
//! Set `FRAMETARE_LINK=off` to have no thread and no socket at all.

mod app;
#[doc(hidden)]
pub mod callers;
mod clock_pair;
mod encoding;
#[doc(hidden)]
pub mod hooks;
mod idle;
pub mod memory;
mod os;
mod outbox;
#[cfg(target_os = "linux")]
mod overdue;
mod pace;
#[doc(hidden)]
pub mod protocol;
mod ring;
mod sender;
mod socket;
mod state;
pub mod why;
mod wire;
mod zone;
mod zone_queues;

pub use app::{
    Frame, announce_frames, dropped, flush, frame, frame_of, frame_with_values, gauge, gauge_in,
    idle_begin, idle_end, is_recording, marker, recording_starts, set_queue_length,
};
pub use frametare_core::{FrameField, Unit, frame_field};
pub use socket::ADDRESS_VARIABLE;
pub use wire::{MAX_FIELD_NAME_BYTES, MAX_NAME_BYTES};
pub use zone::{Zone, ZoneName, zone};
