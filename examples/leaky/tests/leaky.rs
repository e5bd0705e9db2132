//! The walk-through in `docs/ledger.md`.
#![cfg(target_os = "linux")]

use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use test_support::built;

/// The summary of a run, as text and as JSON.
fn summaries(flags: &[&str]) -> (String, Value) {
    let folder = TempDir::new().unwrap();
    let frametare = |arguments: &[&str]| {
        let output = Command::new(built("frametare")).current_dir(&folder).args(arguments).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let record = ["record", "-o", "run.tare", "--", env!("CARGO_BIN_EXE_leaky"), "--seconds", "1"];
    frametare(&[&record, flags].concat());
    let json = serde_json::from_str(&frametare(&["summary", "--json", "run.tare"])).unwrap();
    (frametare(&["summary", "run.tare"]), json)
}

fn site_of(code: &str) -> String {
    let line = include_str!("../src/viewer.rs").lines().position(|line| line.contains(code));
    format!("examples/leaky/src/viewer.rs:{}", line.unwrap() + 1)
}

#[test]
fn the_summary_names_the_leak_and_the_cache() {
    let (text, json) = summaries(&[]);
    let (canvas, thumbnail) = (site_of(".create_texture("), site_of(".create_texture_with_data("));
    assert_eq!(
        json["gpu_memory"]["leaks"],
        json!([{ "cause": "leaked", "kind": "OffscreenBuffer", "label": "album canvas", "site": canvas, "count": 3, "bytes": 12 << 20 }])
    );
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    assert!(text.contains(&format!("Problem: 12.0 MiB leaked at {canvas}.")), "{text}");
    assert!(
        text.contains(&format!("Problem: GPU memory grew steadily at {thumbnail}, by ")),
        "{text}"
    );
    let manual = include_str!("../../../docs/ledger.md");
    assert!(
        manual.contains(&canvas) && manual.contains(&thumbnail),
        "the manual's lines are stale"
    );
}

#[test]
fn once_fixed_it_names_nothing() {
    let (text, json) = summaries(&["--fixed"]);
    assert_eq!([&json["gpu_memory"]["leaks"], &json["gpu_memory"]["growth"]], [&json!([]); 2]);
    assert!(text.contains(" 0 B\n") && !text.contains("Problem"), "{text}");
}

#[test]
fn the_leak_is_worse_than_its_fix() {
    let folder = TempDir::new().unwrap();
    let frametare = || {
        let mut command = Command::new(built("frametare"));
        command.current_dir(&folder);
        command
    };
    for (file, flags) in [("fixed.tare", &["--fixed"][..]), ("leaky.tare", &[])] {
        let record = ["record", "-o", file, "--", env!("CARGO_BIN_EXE_leaky"), "--seconds", "1"];
        assert!(frametare().args(record).args(flags).output().unwrap().status.success());
    }
    let compared =
        frametare().args(["compare", "fixed.tare", "--with", "leaky.tare"]).output().unwrap();
    let text = String::from_utf8(compared.stdout).unwrap();
    let leak = text.lines().find(|line| line.starts_with("gpu_memory.leaked_bytes"));
    assert!(
        leak.is_some_and(|line| line.contains("worse")) && text.ends_with(": worse.\n"),
        "{text}"
    );
}
