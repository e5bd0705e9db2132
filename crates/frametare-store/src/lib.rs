//! The `.tare` file: one SQLite database that holds a recording. `docs/reference/file-format.md` describes it.
//!
//! ```
//! use std::time::Duration;
//!
//! use frametare_core::{Info, Marker, Origin, Row, RowReader, State, Wanted};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("run.tare");
//! let info = Info::new(Origin::Desktop);
//! let mut writer = frametare_store::Writer::create(&path, &info)?;
//! writer.write_row(&Row::Marker(Marker { at: Duration::ZERO, name: "start".into() }))?;
//! writer.seal(Duration::from_secs(1))?;
//!
//! let mut file = frametare_store::RecordingFile::open(&path)?;
//! file.scan(Wanted::FRAMES, &mut |row| Ok(println!("{row:?}")))?;
//! assert_eq!((file.outline().state, file.outline().markers.len()), (State::Sealed, 1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batches;
mod cursor;
mod error;
mod file;
mod hand_over;
mod late;
mod outline;
mod profile;
mod read_ahead;
mod reader;
mod scan;
mod seal;
mod stacks;
mod upgrade;
mod writer;
mod zones;

pub use error::StoreError;
pub use file::is_database;
pub use reader::RecordingFile;
pub use seal::Seal;
pub use writer::Writer;

/// The newest format that this build reads, and the one that it writes.
pub const FORMAT_VERSION: u32 = 6;

/// "TARE", in SQLite's header.
const APPLICATION_ID: u32 = u32::from_be_bytes(*b"TARE");

/// The keys of `meta` that are not details of the run.
mod key {
    pub const ORIGIN: &str = "origin";
    pub const INTERVAL: &str = "interval_ns";
    pub const DURATION: &str = "duration_ns";
    pub const SEAL: &str = "seal_sha256";
}
