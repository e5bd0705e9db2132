//! From a file's bytes to text.

use std::{
    borrow::Cow,
    io::{self, Read},
};

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// By the byte-order mark, or UTF-16 if every other byte is zero. `None` for one-byte text.
pub(crate) fn marked_encoding(start: &[u8]) -> Option<&'static Encoding> {
    let mostly_zero = |parity: usize| {
        start.iter().take(64).skip(parity).step_by(2).filter(|byte| **byte == 0).count() > 16
    };
    match Encoding::for_bom(start) {
        Some((encoding, _)) => Some(encoding),
        None if mostly_zero(1) => Some(UTF_16LE),
        None if mostly_zero(0) => Some(UTF_16BE),
        None => None,
    }
}

/// The marked encoding; else UTF-8 if the bytes are valid as that, and Windows-1252 if not.
pub(crate) fn encoding_of(mut input: impl Read) -> io::Result<&'static Encoding> {
    let mut bytes = Vec::new();
    input.by_ref().take(64).read_to_end(&mut bytes)?;
    if let Some(encoding) = marked_encoding(&bytes) {
        return Ok(encoding);
    }
    let mut decoder = UTF_8.new_decoder_without_bom_handling();
    let mut text = vec![0; 65 << 10];
    while !bytes.is_empty() {
        // Never "last", since a log may be cut in the middle of its last character.
        let (result, ..) = decoder.decode_to_utf8_without_replacement(&bytes, &mut text, false);
        if matches!(result, DecoderResult::Malformed(..)) {
            return Ok(WINDOWS_1252);
        }
        bytes.clear();
        input.by_ref().take(64 << 10).read_to_end(&mut bytes)?;
    }
    Ok(UTF_8)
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
