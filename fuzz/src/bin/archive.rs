//! An iPhone's keyed archives.
#![no_main]

use frametare_record::sources::ios::archive;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for object in [archive::decode(bytes), archive::decode_top(bytes)].into_iter().flatten() {
        let json = object.to_json();
        serde_json::from_str::<serde::de::IgnoredAny>(&json).expect("it is JSON");
    }
});
