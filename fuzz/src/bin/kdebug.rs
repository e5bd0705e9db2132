//! An iPhone's kernel trace.
#![no_main]

use frametare_record::sources::ios::kdebug;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert!(
        kdebug::parse(bytes)
            .is_none_or(|batch| batch.frames.is_sorted() && batch.frames.len() <= bytes.len() / 64)
    );
});
