//! Reads UTF-8 one line at a time, in bounded memory.

use std::io::{self, Read};

use crate::logs::error::ImportError;

const MAX_LINE_BYTES: usize = 64 << 10;
const CHUNK_BYTES: usize = 64 << 10;

/// The character that ends the lines of a text that starts so.
pub(crate) fn line_end(start: &str) -> u8 {
    if start.contains('\n') || !start.contains('\r') { b'\n' } else { b'\r' }
}

pub(crate) struct Lines<'a> {
    input: Box<dyn Read + 'a>,
    line_end: u8,
    chunk: Vec<u8>,
    text: Vec<u8>,
    /// Where in `text` the next line starts.
    start: usize,
    is_exhausted: bool,
    number: u64,
    pub max_line_bytes: usize,
}

pub(crate) struct Line<'a> {
    /// Without its line end.
    pub text: &'a str,
    pub has_line_end: bool,
}

impl<'a> Lines<'a> {
    pub fn new(utf8: impl Read + 'a, line_end: u8) -> Self {
        Self {
            input: Box::new(utf8),
            line_end,
            chunk: vec![0; CHUNK_BYTES],
            text: Vec::new(),
            start: 0,
            is_exhausted: false,
            number: 0,
            max_line_bytes: MAX_LINE_BYTES,
        }
    }

    /// The number of the last line that was read, from 1.
    pub fn number(&self) -> u64 {
        self.number
    }

    #[inline]
    pub fn next(&mut self) -> Result<Option<Line<'_>>, ImportError> {
        let Some((length, has_line_end)) = self.peek()? else { return Ok(None) };
        let text = as_str(&self.text[self.start..][..length])?.trim_end_matches('\r');
        self.start += length + usize::from(has_line_end);
        self.number += 1;
        Ok(Some(Line { text, has_line_end }))
    }

    /// Skips blank lines, and says whether nothing follows them.
    pub fn is_at_end(&mut self) -> Result<bool, ImportError> {
        while let Some((length, _)) = self.peek()? {
            if !as_str(&self.text[self.start..][..length])?.trim().is_empty() {
                return Ok(false);
            }
            self.next()?;
        }
        Ok(true)
    }

    /// The length of the next line, and whether it has a line end.
    #[inline]
    fn peek(&mut self) -> Result<Option<(usize, bool)>, ImportError> {
        loop {
            let unread = &self.text[self.start..];
            let end = memchr::memchr(self.line_end, unread);
            let length = end.unwrap_or(unread.len());
            if length > self.max_line_bytes {
                return Err(ImportError::LongLine(self.number as usize + 1));
            } else if end.is_some() || self.is_exhausted {
                return Ok((end.is_some() || length > 0).then_some((length, end.is_some())));
            }
            self.fill()?;
        }
    }

    fn fill(&mut self) -> io::Result<()> {
        self.text.drain(..std::mem::take(&mut self.start));
        let count = match self.input.read(&mut self.chunk) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Ok(()),
            read => read?,
        };
        self.is_exhausted = count == 0;
        self.text.extend_from_slice(&self.chunk[..count]);
        Ok(())
    }
}

#[inline]
fn as_str(line: &[u8]) -> io::Result<&str> {
    str::from_utf8(line).map_err(io::Error::other)
}
