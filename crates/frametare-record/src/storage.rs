//! Where a session's rows go.

use std::time::Duration;

use frametare_core::Row;
use frametare_store::{StoreError, Writer};

/// A file, or nothing if only the observer wants the rows. The methods are those of [`Writer`].
pub(crate) struct Storage(pub Option<Writer>);

impl Storage {
    pub fn write_row(&mut self, row: &Row) -> Result<(), StoreError> {
        self.0.as_mut().map_or(Ok(()), |writer| writer.write_row(row))
    }

    pub fn commit(&mut self, duration: Duration) -> Result<bool, StoreError> {
        self.0.as_mut().map_or(Ok(true), |writer| writer.commit(duration))
    }

    pub fn size_bytes(&self) -> u64 {
        self.0.as_ref().map_or(0, Writer::size_bytes)
    }

    pub fn seal(self, duration: Duration) -> Result<(), StoreError> {
        self.0.map_or(Ok(()), |writer| writer.seal(duration).map(drop))
    }
}
