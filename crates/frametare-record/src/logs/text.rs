//! From another program's bytes to UTF-8. Nothing else in this crate decodes them.

use std::io::{self, BufRead, BufReader, Read, Seek};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::logs::lines::{self, Lines};

/// A log must show its format within so many bytes.
pub(crate) const START_BYTES: u64 = 256 << 10;
/// The detector is too slow to get a whole log.
const DETECTOR_BYTES: u64 = 64 << 10;
const BUFFER_BYTES: usize = 32 << 10;

/// Reads `bytes` as UTF-8. A byte-order mark overrules `encoding`.
pub(crate) fn utf8_reader(bytes: impl Read, encoding: &'static Encoding) -> io::Result<impl Read> {
    DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding))
        .bom_override(true)
        .build_with_buffer(bytes, vec![0; BUFFER_BYTES])
}

/// All that [`utf8_reader`] gives.
pub(crate) fn read_to_string(bytes: impl Read, encoding: &'static Encoding) -> io::Result<String> {
    let mut text = Vec::new();
    utf8_reader(bytes, encoding)?.read_to_end(&mut text)?;
    // If the bytes end within a character, the reader may deliver only a part of its U+FFFD.
    Ok(String::from_utf8_lossy(&text).into())
}

fn guess_encoding(bytes: impl Read) -> io::Result<&'static Encoding> {
    let mut bytes = BufReader::with_capacity(BUFFER_BYTES, bytes);
    if let Some((encoding, _)) = Encoding::for_bom(bytes.fill_buf()?) {
        return Ok(encoding);
    }
    // The first name that is not ASCII may come late in a log.
    while !bytes.fill_buf()?.is_empty() && bytes.buffer().is_ascii() {
        bytes.consume(bytes.buffer().len());
    }
    let mut sample = Vec::new();
    bytes.take(DETECTOR_BYTES).read_to_end(&mut sample)?;
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // Not "last", since the sample may end in the middle of a character.
    detector.feed(&sample, false);
    Ok(detector.guess(None, Utf8Detection::Allow))
}

pub(crate) trait Input: Read + Seek + Send {}
impl<T: Read + Seek + Send> Input for T {}

/// A log's text, which can be read from its start any number of times.
pub(crate) struct TextFile {
    input: Box<dyn Input>,
    /// The size when it was opened, so that every scan sees the same rows of a log that is growing.
    size_bytes: u64,
    pub encoding: &'static Encoding,
    line_end: u8,
}

impl TextFile {
    /// Also returns the text of the first [`START_BYTES`], as [`TextFile::read_all`] would give it.
    pub fn open(mut input: Box<dyn Input>, size_bytes: u64) -> io::Result<(Self, String)> {
        input.rewind()?;
        let encoding = guess_encoding((&mut input).take(size_bytes))?;
        input.rewind()?;
        let start = read_to_string((&mut input).take(size_bytes.min(START_BYTES)), encoding)?;
        let line_end = lines::line_end(&start);
        Ok((Self { input, size_bytes, encoding, line_end }, start.replace(line_end as char, "\n")))
    }

    pub fn reader(&mut self) -> io::Result<impl Read + use<'_>> {
        self.input.rewind()?;
        utf8_reader((&mut self.input).take(self.size_bytes), self.encoding)
    }

    pub fn lines(&mut self) -> io::Result<Lines<'_>> {
        let line_end = self.line_end;
        Ok(Lines::new(self.reader()?, line_end))
    }

    /// The whole text. Its lines end in `\n`, with or without `\r`.
    pub fn read_all(&mut self) -> io::Result<String> {
        self.input.rewind()?;
        let text = read_to_string((&mut self.input).take(self.size_bytes), self.encoding)?;
        Ok(text.replace(self.line_end as char, "\n"))
    }
}
