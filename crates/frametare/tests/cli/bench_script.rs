//! `frametare bench` with a script that drives a desktop app.

use std::fs;

use serde_json::Value;

use crate::support::{Folder, Outcome, in_parallel, is_running, puppet};

fn bench(folder: &Folder, app: &str, flags: &[&str], script: &[&str]) -> Outcome {
    let sides =
        ["bench", "--base", app, "--new", app, "-o", "out", "--runs", "1", "--max-runs", "1"];
    folder.run(&[&sides[..], flags, &["--"], script].concat())
}

fn endless_app() -> String {
    format!("echo $$ > pid; exec {} paced=main:20 sleep_ms=600000", puppet())
}

fn has_stopped(folder: &Folder, pid_file: &str) -> bool {
    !is_running(fs::read_to_string(folder.path(pid_file)).unwrap().trim())
}

#[test]
fn it_starts_once_the_app_draws_marks_steps_is_not_measured_and_ends_the_run() {
    let folder = Folder::new();
    // The app takes a while to load, and the script spins and holds 200 MiB.
    let app = format!("rm -f loaded; sleep 0.5; touch loaded; {}", endless_app());
    let script = r#"test -e loaded && frametare mark play && "$0" burn_s=3"#;
    let outcome =
        bench(&folder, &app, &["--json", "--duration", "5m"], &["sh", "-c", script, &puppet()]);
    let comparison: Value = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    assert!(
        comparison["figures"].to_string().contains("steps[play].frames.mean_ms"),
        "{comparison}"
    );
    assert!(!comparison["reasons"].to_string().contains("early"), "{comparison}");

    let summary = folder.summary("out/new-1.tare");
    let most = |metric: &str| summary["metrics"][metric]["max"].as_f64().unwrap();
    assert!(most("process.cpu") < 15.0 && most("process.memory") < 100e6, "{summary}");
    assert_eq!(summary["details"]["end"], "its script was done");
    assert!(has_stopped(&folder, "pid"));
    folder.succeed(&["check", "out/new-1.tare", "--require", "frames.count > 10"]);
}

#[test]
fn a_duration_stops_the_script_and_an_app_with_no_frames_still_gets_one() {
    let folder = Folder::new();
    let flags = ["--duration", "1s", "--script-wait", "200ms"];
    bench(&folder, "exec sleep 600", &flags, &["sh", "-c", "echo $$ > script; exec sleep 600"])
        .succeeds_saying("no frame of the app was seen in 200ms");
    assert!(has_stopped(&folder, "script"));
}

#[test]
fn a_script_that_fails_or_an_app_that_exits_first_fails_the_run() {
    let brief_app = format!("echo $$ > pid; exec {} work_frames=60", puppet());
    let cases: [(_, &[&str], _); 4] = [
        (endless_app(), &["sh", "-c", "exit 7"], "the script failed (exit status: 7)"),
        (endless_app(), &["./absent"], "the script ./absent cannot be started"),
        (brief_app, &["sleep", "600"], "the app exited before the script ended"),
        ("echo $$ > pid".into(), &["true"], "the app exited before the script ended"),
    ];
    in_parallel(cases, |(app, script, reason)| {
        let folder = Folder::new();
        bench(&folder, &app, &[], script)
            .fails(3, &format!("the run warm-up-base failed: {reason}"));
        assert!(has_stopped(&folder, "pid"));
    });
}
