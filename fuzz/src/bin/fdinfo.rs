//! The kernel's DRM statistics. A zero byte parts one reading from the next.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for percent in frametare_probe::loads_of_fdinfo(String::from_utf8_lossy(bytes).split('\0')) {
        assert!((0.0..=100.0).contains(&percent));
    }
});
