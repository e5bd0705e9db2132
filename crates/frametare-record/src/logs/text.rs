//! From another program's bytes to UTF-8. Nothing else in this crate decodes them.

use std::io::{self, BufRead, BufReader, Read, Seek};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::logs::lines::{self, Lines};

/// A log must show its format within so many bytes.
pub(crate) const START_BYTES: u64 = 256 << 10;
/// The detector is too slow to get a whole log.
const DETECTOR_BYTES: u64 = 64 << 10;
const BUFFER_BYTES: usize = 32 << 10;
/// The most that a log of any format may have, once it is unpacked.
pub(crate) const MAX_BYTES: u64 = 4 << 30;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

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
    pub size_bytes: u64,
    is_gzip: bool,
    /// The most that it may unpack to.
    pub max_bytes: u64,
    pub encoding: &'static Encoding,
    line_end: u8,
}

impl TextFile {
    /// Also returns the text of the first [`START_BYTES`], as [`TextFile::read_all`] would give it.
    pub fn open(mut input: Box<dyn Input>, size_bytes: u64) -> io::Result<(Self, String)> {
        input.rewind()?;
        let is_gzip = Self::is_gzip(BufReader::new(&mut input).fill_buf()?);
        let mut file = Self {
            input,
            size_bytes,
            is_gzip,
            max_bytes: MAX_BYTES,
            encoding: UTF_8,
            line_end: b'\n',
        };
        let encoding = guess_encoding(file.bytes()?)?;
        let start = read_to_string(file.bytes()?.take(START_BYTES), encoding)?;
        let line_end = lines::line_end(&start);
        Ok((Self { encoding, line_end, ..file }, start.replace(line_end as char, "\n")))
    }

    /// Whether it is packed, so that its start cannot be read from a part of it.
    pub fn is_gzip(start: &[u8]) -> bool {
        start.starts_with(&GZIP_MAGIC)
    }

    fn bytes(&mut self) -> io::Result<Box<dyn Read + '_>> {
        self.input.rewind()?;
        let stored = (&mut self.input).take(self.size_bytes);
        Ok(match self.is_gzip {
            true => {
                Box::new(Unpacked { gzip: MultiGzDecoder::new(stored), room_bytes: self.max_bytes })
            }
            false => Box::new(stored),
        })
    }

    pub fn reader(&mut self) -> io::Result<impl Read + use<'_>> {
        let encoding = self.encoding;
        utf8_reader(self.bytes()?, encoding)
    }

    pub fn lines(&mut self) -> io::Result<Lines<'_>> {
        let line_end = self.line_end;
        Ok(Lines::new(self.reader()?, line_end))
    }

    /// The whole text. Its lines end in `\n`, with or without `\r`.
    pub fn read_all(&mut self) -> io::Result<String> {
        let encoding = self.encoding;
        let text = read_to_string(self.bytes()?, encoding)?;
        Ok(text.replace(self.line_end as char, "\n"))
    }
}

/// Its errors are of the kind `InvalidData`.
struct Unpacked<R> {
    gzip: MultiGzDecoder<R>,
    room_bytes: u64,
}

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let invalid = |text: &str| io::Error::new(io::ErrorKind::InvalidData, text);
        let count = self
            .gzip
            .read(buffer)
            .map_err(|error| invalid(&format!("its gzip is damaged or cut short ({error})")))?;
        self.room_bytes = self
            .room_bytes
            .checked_sub(count as u64)
            .ok_or_else(|| invalid("it unpacks to more than the limit for a log"))?;
        Ok(count)
    }
}
