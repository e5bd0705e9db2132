//! From a file's bytes to text.

use std::{
    borrow::Cow,
    io::{self, Read},
};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

const CHUNK_BYTES: u64 = 16 << 10;
/// The detector is slow, so it gets only the first chunks that are not ASCII.
const CHUNKS_TO_DETECT: usize = 16;

/// The encoding of a text.
pub(crate) fn encoding_of(mut input: impl Read) -> io::Result<&'static Encoding> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let mut chunk = Vec::new();
    let mut chunks_fed = 0;
    while chunks_fed < CHUNKS_TO_DETECT
        && input.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)? > 0
    {
        if let Some(encoding) = marked_encoding(&chunk).filter(|_| chunks_fed == 0) {
            return Ok(encoding);
        }
        if chunks_fed == 0 || !chunk.is_ascii() {
            // Never "last", since a log may be cut in the middle of its last character.
            detector.feed(&chunk, false);
            chunks_fed += 1;
        }
        chunk.clear();
    }
    Ok(detector.guess(None, Utf8Detection::Allow))
}

/// The detector knows neither byte-order marks nor UTF-16.
pub(crate) fn marked_encoding(start: &[u8]) -> Option<&'static Encoding> {
    match start {
        [1..=127, 0, _, 0, ..] => Some(UTF_16LE),
        [0, 1..=127, 0, ..] => Some(UTF_16BE),
        _ => Some(Encoding::for_bom(start)?.0),
    }
}

/// The text of a file that a user saved, in whatever encoding.
pub fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    encoding_of(bytes).unwrap_or(encoding_rs::UTF_8).decode(bytes).0
}

/// The character that ends the lines of a text that starts so.
pub(crate) fn line_end(start: &str) -> u8 {
    if start.contains('\n') || !start.contains('\r') { b'\n' } else { b'\r' }
}

/// Lines of the result end in `\n`, with or without `\r`.
pub(crate) fn decode<'a>(bytes: &'a [u8], encoding: &'static Encoding) -> Cow<'a, str> {
    let text = encoding.decode_with_bom_removal(bytes).0;
    if line_end(&text) == b'\n' { text } else { text.replace('\r', "\n").into() }
}
