//! A damaged or foreign recording.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(recording) = frametare_store::read(frametare_fuzz::file_of(bytes)) {
        frametare_fuzz::read(recording);
    }
});
