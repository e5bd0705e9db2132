//! A limit on the size of one JSON value, since the parser holds a text or a number whole.

use std::{
    cell::Cell,
    io::{self, Read},
};

/// Fails once too much has been read since the last value began.
pub(crate) struct Limited<'a, R> {
    pub text: R,
    /// For the message.
    pub max_bytes: usize,
    /// The reader sets it anew where a value begins.
    pub room_bytes: &'a Cell<usize>,
}

impl<R: Read> Read for Limited<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.room_bytes.get() == 0 {
            return Err(io::Error::other(format!(
                "a value is over the limit of {} MiB",
                self.max_bytes >> 20
            )));
        }
        let count = self.text.read(buffer)?;
        self.room_bytes.set(self.room_bytes.get().saturating_sub(count));
        Ok(count)
    }
}
