//! A rule, or a whole gate.
#![no_main]

use std::{path::Path, sync::LazyLock};

use frametare_core::MemoryRows;
use frametare_gate::{Check, Gate, Scope, check_rows};
use frametare_store::RecordingFile;

static RECORDING: LazyLock<MemoryRows> = LazyLock::new(|| {
    let sample =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/frametare-store/tests/format-2.tare");
    let mut file = RecordingFile::open(Path::new(sample)).expect("the sample opens");
    MemoryRows::load(&mut file).expect("the sample is whole")
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let gate = Gate::open(frametare_fuzz::file_of(bytes)).unwrap_or_else(|_| {
        Gate::of_rules("rule", &[String::from_utf8_lossy(bytes).into()], Scope::default())
    });
    if let Ok(check) = check_rows(&[gate], &mut RECORDING.clone(), Some(&mut RECORDING.clone())) {
        assert!(check.rules.iter().all(|rule| !(rule.passed && rule.measured.is_null())));
        _ = (check.to_string(), Check::junit(&[("run", &check)]), check.markdown("run"));
    }
});
