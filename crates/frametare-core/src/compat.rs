//! The closed types of the first release, and their conversions to and from the open ones.
//!
//! `Record`, `Entry` and `Recording` cannot gain a variant or a field without breaking their users.
//! They keep working through this module. New code uses `Event`, `Row` and `RowReader`.

mod convert;
mod entry;
mod record;
mod recording;
mod recording_rows;
pub mod upgrade;

pub use entry::Entry;
pub use record::Record;
pub use recording::{Frames, Recording, Series};
pub use recording_rows::RecordingRows;
