//! A rule, or a whole gate.
#![no_main]

use std::{path::Path, sync::LazyLock};

use frametare_core::Recording;
use frametare_gate::{Gate, Scope, check};

static RECORDING: LazyLock<Recording> = LazyLock::new(|| {
    let sample =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/frametare-store/tests/format-2.tare");
    frametare_store::read(Path::new(sample)).expect("the sample opens")
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let gate = Gate::open(frametare_fuzz::file_of(bytes)).unwrap_or_else(|_| {
        Gate::of_rules("rule", &[String::from_utf8_lossy(bytes).into()], Scope::default())
    });
    if let Ok(check) = check(&[gate], &RECORDING, Some(&RECORDING)) {
        assert!(check.rules.iter().all(|rule| !(rule.passed && rule.measured.is_null())));
        _ = (check.to_string(), check.junit("run"), check.markdown("run"));
    }
});
