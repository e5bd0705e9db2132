//! A damaged or foreign recording.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = frametare_fuzz::file_of(bytes);
    if let Ok(mut file) = frametare_store::RecordingFile::open(path) {
        frametare_fuzz::read(&mut file);
    }
});
