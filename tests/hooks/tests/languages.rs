//! The examples of `docs/link.md`, run as they are written there.

use std::fs;

use serde_json::json;

use crate::support::{Session, library_folder, source, succeeds};

fn example(language: &str) -> &'static str {
    let (_, rest) =
        include_str!("../../../docs/link.md").split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0
}

#[track_caller]
fn sends_frames_a_gauge_and_a_marker(session: &Session, app: &str, stream: &str) {
    succeeds(&mut session.record(&format!("-- {app}")));
    let summary = session.summary();
    assert_eq!(session.streams(), json!([[stream, 100]]));
    assert_eq!(
        json!([summary["markers"][0]["name"], summary["warnings"]]),
        json!(["level starts", []])
    );
    let rows = succeeds(&mut session.frametare(&["export", "run.tare", "--format", "csv"]));
    assert!(
        rows.lines().any(|row| row.starts_with("sample,cache,") && row.contains(",4096.0,bytes")),
        "{rows}"
    );
    // With no recorder, the calls do nothing.
    assert_eq!(succeeds(&mut session.shell(app)), "");
}

#[test]
fn the_c_and_cpp_examples_work() {
    let session = Session::new();
    for (language, compiler, stream) in [("c", "cc", "frames"), ("cpp", "c++", "editor")] {
        let file = format!("app.{language}");
        fs::write(session.path().join(&file), example(language)).unwrap();
        let mut compile = session.command(compiler);
        compile.args([
            "-Wall",
            "-Wextra",
            "-Wpedantic",
            "-Werror",
            "-o",
            "app",
            &file,
            "-lframetare_c",
        ]);
        succeeds(
            compile
                .args(["-I", &source("../../crates/frametare-c/include"), "-L"])
                .arg(library_folder()),
        );
        sends_frames_a_gauge_and_a_marker(&session, "./app", stream);
    }
}

#[test]
fn the_python_example_works() {
    let session = Session::new();
    fs::write(session.path().join("app.py"), example("python")).unwrap();
    sends_frames_a_gauge_and_a_marker(&session, "/usr/bin/python3 app.py", "frames");
}

#[test]
fn bad_names_and_an_unloaded_library_do_no_harm() {
    let session = Session::new();
    let script = r#"
import ctypes, _ctypes
link = ctypes.CDLL("libframetare_c.so")
for name in None, b"\xff", b"x" * 100000:
    link.frametare_marker(name)
link.frametare_gauge_in(b"g", -1, ctypes.c_double(1))
_ctypes.dlclose(link._handle)
"#;
    succeeds(session.record("-- /usr/bin/python3 -c").arg(script));
    let summary = session.summary();
    let names = json!([
        summary["markers"][0]["name"],
        summary["markers"][1]["name"],
        summary["markers"][2]
    ]);
    assert_eq!(names, json!(["\u{FFFD}", "x".repeat(197) + "…", null]));
    assert_eq!(summary["metrics"]["g"]["unit"], "number");
}
