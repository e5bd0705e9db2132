//! Each fault, in a real window: the HUD and the recording both name it.
#![cfg(target_os = "linux")]

use std::{fs, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;
use test_support::{Desktop, built};

struct Run {
    folder: TempDir,
    readout: Value,
    summary: Value,
    /// What `on_slow_frame` logged.
    log: String,
}

fn frametare(folder: &TempDir, arguments: &[&str]) -> (Option<i32>, String) {
    let output =
        Command::new(built("frametare")).current_dir(folder).args(arguments).output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

/// The app exits just after a fault, when the HUD is naming it.
fn run(flags: &[&str]) -> Run {
    let (desktop, folder) = (Desktop::x11(800, 600), TempDir::new().unwrap());
    let mut record = desktop.command(built("frametare"));
    record.current_dir(&folder).args([
        "record",
        "-q",
        "-o",
        "run.tare",
        "--",
        "sh",
        "-c",
        r#""$@" >readout"#,
        "sh",
    ]);
    let output =
        record.args([env!("CARGO_BIN_EXE_slow"), "--seconds", "7"]).args(flags).output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{log}");
    let readout =
        serde_json::from_slice(&fs::read(folder.path().join("readout")).unwrap()).unwrap();
    let summary =
        serde_json::from_str(&frametare(&folder, &["summary", "--json", "run.tare"]).1).unwrap();
    Run { folder, readout, summary, log }
}

impl Run {
    fn names(&self, cause: &str, is_stall: bool) {
        assert_eq!(
            [&self.readout["cause"], &self.summary["causes"][0]["cause"]],
            [cause; 2],
            "{}",
            self.log
        );
        assert!(self.log.contains(&format!("({cause})")), "{}", self.log);
        if is_stall {
            assert_eq!(self.readout["stalls"][0]["source"], cause);
            assert_eq!(self.summary["stalls"]["count"], self.summary["causes"][0]["stalls"]);
        }
    }

    fn passes(&self, rule: &str) -> bool {
        frametare(&self.folder, &["check", "run.tare", "--require", rule]).0 == Some(0)
    }
}

#[test]
fn an_expensive_view() {
    let run = run(&["--fault", "view"]);
    run.names("draw: ContactList", false);
    let slowest = &run.readout["slowest_views"][0];
    assert!(
        slowest["name"] == "ContactList" && slowest["own_ms"].as_f64() >= Some(60.0),
        "{slowest}"
    );
    assert!(run.passes("frames.late_pct == 100") && run.passes("stalls.count == 0"));
}

#[test]
fn a_blocking_task() {
    let run = run(&["--fault", "task"]);
    let line =
        include_str!("../src/sync.rs").lines().position(|line| line.contains("cx.spawn")).unwrap()
            + 1;
    run.names(&format!("task: examples/slow/src/sync.rs:{line}"), true);
    assert!(run.passes("stalls.max_ms >= 300") && run.passes("frames.draw_p95_ms < 300"));
    assert!(
        include_str!("../../../docs/hud.md").contains(&format!("sync.rs:{line}")),
        "the guide's line is stale"
    );
}

#[test]
fn a_slow_action() {
    let run = run(&["--fault", "action"]);
    run.names("action: Save", true);
    assert!(run.passes("stalls.max_ms >= 200ms"));
}

#[test]
fn a_storm_of_invalidations() {
    run(&["--fault", "storm"]).names("storm of invalidations", false);
}

#[test]
fn with_all_off_nothing_is_named() {
    let run = run(&[]);
    assert_eq!(
        [&run.readout["cause"], &run.readout["stalls"], &run.summary["causes"]],
        [&json!(null), &json!([]), &json!([])]
    );
    assert!(run.passes("stalls.count == 0") && !run.log.contains("slow: "), "{}", run.log);
}

#[test]
fn added_stalls_are_worse_though_they_save_cpu() {
    let (desktop, folder) = (Desktop::x11(800, 600), TempDir::new().unwrap());
    let mut sides = [vec![], vec![]];
    for round in 0..5 {
        for (files, added) in sides.iter_mut().zip([&[][..], &["--fault", "task"]]) {
            let file = format!("{round}-{}.tare", added.len());
            let mut record = desktop.command(built("frametare"));
            record.current_dir(&folder).args(["record", "-q", "-o", &file, "--"]);
            record
                .args([env!("CARGO_BIN_EXE_slow"), "--seconds", "5", "--fault", "view"])
                .args(added);
            assert!(record.output().unwrap().status.success());
            files.push(file);
        }
    }
    let [base, new] =
        sides.each_ref().map(|files| Vec::from_iter(files.iter().map(String::as_str)));
    let (status, text) = frametare(
        &folder,
        &[&["compare", "--fail-if-worse"], &base[..], &["--with"], &new].concat(),
    );
    assert!(status == Some(1) && text.ends_with(": worse.\n"), "{text}");
}
