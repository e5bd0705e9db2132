//! From a file's bytes to text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// By the byte-order mark; else UTF-16 if every other byte is zero, UTF-8 if it is valid, and
/// Windows-1252 if not. Lines end in `\n`, with or without `\r`.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let mostly_zero = |parity: usize| {
        bytes.iter().take(64).skip(parity).step_by(2).filter(|byte| **byte == 0).count() > 16
    };
    let text = match Encoding::for_bom(bytes) {
        Some((encoding, length)) => encoding.decode_without_bom_handling(&bytes[length..]).0,
        None if mostly_zero(1) => UTF_16LE.decode_without_bom_handling(bytes).0,
        None if mostly_zero(0) => UTF_16BE.decode_without_bom_handling(bytes).0,
        None => match str::from_utf8(bytes) {
            Ok(text) => text.into(),
            // Cut in the middle of its last character.
            Err(error) if error.error_len().is_none() => String::from_utf8_lossy(bytes),
            Err(_) => WINDOWS_1252.decode_without_bom_handling(bytes).0,
        },
    };
    if text.contains('\n') { text } else { text.replace('\r', "\n").into() }
}
