//! An iPhone's stream of messages, which reads the same however it is cut.
#![no_main]

use frametare_record::sources::ios::dtx::{Decoder, Message};

fn messages(bytes: &[u8], piece_bytes: usize) -> Vec<Message> {
    let (mut decoder, mut messages) = (Decoder::default(), Vec::new());
    for piece in bytes.chunks(piece_bytes) {
        decoder.feed(piece);
        while let Some(message) = decoder.message().transpose() {
            let Ok(message) = message else { return messages };
            _ = (message.arguments(), message.ack());
            messages.push(message);
        }
    }
    messages
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert_eq!(messages(bytes, usize::MAX), messages(bytes, 1 + bytes.len() % 97));
});
