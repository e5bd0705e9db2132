//! Other tools' logs.
#![no_main]

use frametare_record::logs::LogFile;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(mut log) = LogFile::from_reader(bytes, None) {
        frametare_fuzz::read(&mut log);
    }
});
