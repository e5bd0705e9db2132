//! Other tools' logs.
#![no_main]

use frametare_import::Log;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(log) = Log::read(bytes, None) {
        frametare_fuzz::read(log.into_recording());
    }
});
