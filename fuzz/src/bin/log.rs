//! Other tools' logs.
#![no_main]

use frametare_import::{Log, LogFile};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(mut log) = LogFile::from_reader(bytes, None) {
        frametare_fuzz::scan(&mut log);
    }
    if let Ok(log) = Log::read(bytes, None) {
        frametare_fuzz::read(log.into_recording());
    }
});
