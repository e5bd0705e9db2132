//! What a hooked process leaves in its ring.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    frametare_fuzz::read_from_app(|hub| hub.receive_ring_bytes(bytes));
});
