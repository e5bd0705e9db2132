//! What an app sends to the recorder.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    frametare_fuzz::read_from_app(|hub| hub.receive_bytes(bytes));
});
