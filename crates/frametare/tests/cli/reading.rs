//! `summary`, `export` and `verify`, on a recording whose figures are known.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::support::{FORMULA_MARKER, FRAMETARE, Folder, Outcome, SCRIPT_MARKER};

fn made_up() -> Folder {
    let folder = Folder::new();
    folder.write_example("run.tare");
    folder
}

#[track_caller]
fn assert_has(actual: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        let close =
            value.as_f64().zip(actual[key].as_f64()).is_some_and(|(a, b)| (a - b).abs() < 1e-6);
        assert!(close || actual.get(key) == Some(value), "{key} is {}, not {value}", actual[key]);
    }
}

#[test]
fn the_json_summary_has_every_key_of_the_contract() {
    let summary = made_up().summary("run.tare");
    assert_has(
        &summary,
        json!({ "format": 1, "state": "sealed", "origin": "simulator", "duration_s": 10, "dropped": 0 }),
    );
    assert_has(
        &summary["frames"][0],
        json!({
            "stream": "window 1", "count": 981, "fps": 98.1, "mean_ms": 1e4 / 981., "p50_ms": 10, "p95_ms": 10, "p99_ms": 10, "max_ms": 200,
            "low1_fps": 1000. / 29., "jank": 1, "big_jank": 1, "stutter_pct": 2, "draw_mean_ms": 2, "draw_p95_ms": 2, "not_displayed": null,
        }),
    );
    assert_has(
        &summary["metrics"]["process.cpu"],
        json!({
            "unit": "percent", "scope": "process", "slots": 10, "valid": 8, "mean": 45, "median": 30, "min": 0, "max": 90, "last": 90,
            "max_gap_s": 3, "source_hz": 7. / 9., "max_arrival_gap_s": 3, "growth_per_min": 600,
        }),
    );
}

#[test]
fn the_table_names_its_definitions() {
    let table = made_up().succeed(&["summary", "--all", "run.tare"]).stdout;
    let words = Vec::from_iter(table.split_whitespace()).join(" ");
    for expected in [
        "window 1 981 98.1 34.5 10.19 10.00 10.00 10.00 200.00 1 ",
        "window 1 1 2.0% 2.00 2.00",
        "process.cpu 45.0% 30.0% 0.00% 90.0% 90.0% 8/10 3 s",
        "mean time of the slowest 1%",
        "Idle time between frames counts as a long frame",
    ] {
        assert!(words.contains(expected), "{expected} is not in {table}");
    }
}

#[test]
fn from_and_to_take_times_and_markers() {
    let folder = made_up();
    let between = |from, to| {
        serde_json::from_str::<Value>(
            &folder.succeed(&["summary", "--json", "run.tare", "--from", from, "--to", to]).stdout,
        )
        .unwrap()
    };
    let summary = between(SCRIPT_MARKER, FORMULA_MARKER);
    assert_eq!([&summary, &summary], [&between("2s", "8"), &between("2000ms", FORMULA_MARKER)]);
    assert_has(&summary, json!({ "duration_s": 6, "from_s": 2 }));
    assert_has(&summary["frames"][0], json!({ "max_ms": 10, "jank": 0 }));
    assert_has(
        &summary["metrics"]["process.cpu"],
        json!({ "slots": 6, "valid": 4, "min": 20, "max": 70 }),
    );

    folder.run(&["summary", "run.tare", "--from", "scroll"]).fails(2, FORMULA_MARKER);
    folder
        .run(&["summary", "run.tare", "--from", "8s", "--to", "2s"])
        .fails(2, "--from must come before --to");
    folder.run(&["summary", "run.tare", "--from", "1h"]).fails(2, "10.000 s");
}

#[test]
fn csv_and_json_lines_have_the_same_rows_and_missing_is_empty() {
    let folder = made_up();
    let export = |format| folder.succeed(&["export", "run.tare", "--format", format]).stdout;
    let lines: Vec<Value> =
        export("jsonl").lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect();
    let text = export("csv");
    let mut table = csv::Reader::from_reader(text.as_bytes());
    let columns = table.headers().unwrap().clone();
    let rows: Vec<_> = table.records().map(Result::unwrap).collect();
    assert_eq!(
        (rows.len(), lines.len()),
        (981 + 1 + 9 + 8 + 2, rows.len()),
        "one frame is a hitch"
    );
    for (row, line) in rows.iter().zip(&lines) {
        let cell = |column| match line.get(column).unwrap() {
            Value::Null => String::new(),
            Value::String(text) if text == FORMULA_MARKER => format!("'{text}"),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        assert_eq!(*row, columns.iter().map(cell).collect::<Vec<_>>());
    }
    assert!(
        text.contains("\nvalue,process.cpu,5.0,,percent,no_sample,2,")
            && text.contains("\nvalue,process.cpu,1.0,0.0,percent,,1,1,")
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the Python of scripts/setup")]
fn the_trace_decodes_with_perfettos_own_schema() {
    let folder = made_up();
    let tracks = folder.trace(&[]);

    let frames = tracks["window 1"].as_array().unwrap();
    assert_eq!(frames.len(), 2 * 981);
    assert_eq!(
        frames[1800..1802],
        [
            json!([9000, "TYPE_SLICE_BEGIN", "frame", { "frame_ms": 200.0, "draw_ms": 2.0 }]),
            json!([9200, "TYPE_SLICE_END", "", {}])
        ]
    );
    assert_eq!(
        (&tracks["process.cpu"][0], &tracks["process.cpu"][4]),
        (&json!([0, "percent", 0.0]), &json!([6000, "percent", 60.0]))
    );
    assert_eq!(
        (&tracks["process.cpu missing"][0][0], &tracks["process.cpu missing"][1][0]),
        (&json!(4000), &json!(6000))
    );
    assert_eq!(tracks["markers"][0], json!([2000, "TYPE_INSTANT", SCRIPT_MARKER, {}]));
}

#[test]
fn verify_sees_any_edit() {
    let edits = [
        ("UPDATE frames SET time_ns = 1 WHERE id = 901", "content has changed"),
        ("DELETE FROM markers WHERE id = 1", "content has changed"),
        ("UPDATE meta SET value = 'device' WHERE key = 'origin'", "content has changed"),
        (
            "UPDATE published SET value = 1 WHERE slot = 2",
            "process.cpu differs from its raw samples at slot 2",
        ),
        ("DELETE FROM samples WHERE id = 2", "at slot 1"),
        ("DELETE FROM meta WHERE key = 'seal_sha256'", "unsealed"),
        ("DROP TABLE notes", "damaged"),
    ];
    for (edit, words) in edits {
        let folder = made_up();
        let database = rusqlite::Connection::open(folder.path("run.tare")).unwrap();
        database.execute_batch("PRAGMA foreign_keys = OFF; VACUUM").unwrap();
        folder.succeed(&["verify", "run.tare"]);
        database.execute_batch(edit).unwrap();
        folder.run(&["verify", "run.tare"]).fails(1, words);
        assert!(!folder.run(&["summary", "--json", "run.tare"]).stdout.contains("\"sealed\""));
    }
}

#[test]
fn what_is_no_recording_or_too_new_is_refused_by_every_reader() {
    let folder = made_up();
    rusqlite::Connection::open(folder.path("run.tare"))
        .unwrap()
        .execute_batch("PRAGMA user_version = 99")
        .unwrap();
    rusqlite::Connection::open(folder.path("other.db"))
        .unwrap()
        .execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE t (x)")
        .unwrap();
    fs::write(folder.path("notes.txt"), "hello, world").unwrap();
    let before = folder.snapshot();
    for (file, words) in [
        ("run.tare", "update frametare"),
        ("other.db", "not a frametare recording"),
        ("notes.txt", "not a"),
        ("absent", "check the path"),
        (".", "cannot read"),
    ] {
        for command in [
            &["summary"][..],
            &["verify"],
            &["export", "--format", "csv"],
            &["report", "-o", "page.html"],
        ] {
            let words =
                if (command, file) == (&["verify"], ".") { "it is no attempt" } else { words };
            folder.run(&[command, &[file]].concat()).fails(2, words);
        }
    }
    assert!(folder.snapshot() == before);
}

#[test]
fn no_output_replaces_a_recording_or_an_input() {
    let folder = made_up();
    folder.write_example("other.tare");
    fs::write(folder.path("log.csv"), "Application,MsBetweenPresents\na,1\n").unwrap();
    cfg_select! {
        unix => { std::os::unix::fs::symlink("other.tare", folder.path("link.html")).unwrap(); }
        _ => { fs::hard_link(folder.path("other.tare"), folder.path("link.html")).unwrap(); }
    }
    let before = folder.snapshot();
    folder.run(&["report", "run.tare", "-o", "link.html"]).fails(2, "never overwritten");
    folder
        .run(&["export", "run.tare", "--format", "csv", "-o", "./run.tare"])
        .fails(2, "never overwritten");
    folder
        .run(&["export", "log.csv", "--format", "csv", "-o", "log.csv"])
        .fails(2, "never overwritten");
    folder.run(&["import", "log.csv", "-o", "other.tare"]).fails(2, "it exists");
    assert!(folder.snapshot() == before);
}

#[test]
#[cfg_attr(not(unix), ignore = "needs bash")]
fn a_closed_pipe_is_no_error() {
    let folder = made_up();
    let script = "set -o pipefail; \"$0\" export run.tare --format jsonl | head -c 1";
    let outcome = Outcome::capture(
        Command::new("bash").current_dir(&folder.0).args(["-c", script, FRAMETARE]),
    );
    assert_eq!((outcome.status, &*outcome.stderr), (0, ""));
}
