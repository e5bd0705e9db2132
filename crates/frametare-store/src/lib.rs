//! The `.tare` file: one SQLite database that holds a recording. `docs/file-format.md` describes it.

mod error;
mod file;
mod reader;
mod seal;
mod writer;

pub use error::StoreError;
pub use file::is_database;
pub use reader::{Reader, read};
pub use seal::Seal;
pub use writer::Writer;

/// The newest format that this build reads, and the one that it writes.
pub const FORMAT_VERSION: u32 = 2;

/// "TARE", in SQLite's header.
const APPLICATION_ID: u32 = u32::from_be_bytes(*b"TARE");

/// The keys of `meta` that are not details of the run.
mod key {
    pub const ORIGIN: &str = "origin";
    pub const INTERVAL: &str = "interval_ns";
    pub const DURATION: &str = "duration_ns";
    pub const SEAL: &str = "seal_sha256";
}
