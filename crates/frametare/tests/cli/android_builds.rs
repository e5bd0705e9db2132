//! `record --android` on devices and apps that differ from the plain case.

use std::process::Stdio;

use serde_json::{Value, json};
use test_support::Running;

use crate::{
    android_simulator::{AndroidSimulator, near},
    ios_simulator::APP,
    rows::frame_count,
    support::{Outcome, in_parallel},
};

const WINDOW: &str = "com.example.demo/com.example.demo.Main";

/// Each stream's name and number of frames.
fn streams(summary: &Value) -> Value {
    summary["frames"]
        .as_array()
        .unwrap()
        .iter()
        .map(|stream| json!([stream["stream"], stream["count"]]))
        .collect()
}

fn dumps(summary: &Value) -> &Value {
    &summary["device_commands"]["dumpsys gfxinfo"]["count"]
}

#[test]
fn layers_are_found_on_every_build_under_names_that_carry_from_run_to_run() {
    let (view, window) = (format!("SurfaceView[{WINDOW}](BLAST)"), format!("{WINDOW} (layer)"));
    let old_view = format!("SurfaceView - {WINDOW}(BLAST)");
    in_parallel([("vri", &view), ("samsung", &view), ("tablet", &old_view)], |(build, view)| {
        for (app, name) in [("game", &**view), ("native", &window), ("view", WINDOW)] {
            let phone =
                AndroidSimulator::start(&["--layer-names", build, "--app", app, "--frames", "40"]);
            assert_eq!(streams(&phone.record_frames(&[], 40)), json!([[name, 40]]), "{build}");
        }
    });
}

#[test]
fn qualify_fails_a_device_that_gave_no_frames() {
    let phone = AndroidSimulator::start(&["--frames", "0"]);
    let flags = ["qualify", "--android", "--app", APP, "--duration", "4s", "--interval", "2s"];
    Outcome::capture(&mut phone.command(&flags)).fails(1, "no frames came");
}

#[test]
fn a_recreated_surface_goes_on_in_its_stream() {
    in_parallel(["plain", "samsung"], |build| {
        let flags = [
            "--layer-names",
            build,
            "--app",
            "game",
            "--recreate-surface",
            "1s",
            "--frames",
            "180",
        ];
        let summary = AndroidSimulator::start(&flags).record_frames(&[], 180);
        assert_eq!(streams(&summary), json!([[format!("SurfaceView[{WINDOW}](BLAST)"), 180]]));
    });
}

#[test]
fn an_app_with_two_launcher_activities_is_launched_and_its_layer_may_come_later() {
    let phone = AndroidSimulator::start(&["--two-launchers"]);
    phone.record_until(&["--launch"], |recording| frame_count(recording) > 0);
    assert!(phone.adb.log().contains(&format!("am start -n '{APP}/.Main'")));

    let phone = AndroidSimulator::start(&["--app", "game", "--surface-delay", "1500ms"]);
    phone.record_until(&["--launch", "--layer", "BLAST"], |recording| frame_count(recording) > 0);
    let phone = AndroidSimulator::start(&[]);
    Outcome::capture(&mut phone.record(&["--launch", "--layer", "absent", "--duration", "1s"]))
        .fails(3, "--list");
}

#[test]
fn a_window_ring_of_ten_rows_is_read_in_time_or_its_loss_is_counted() {
    let device = ["--window-ring", "10", "--steady", "--hz", "30", "--frames", "90"];
    let record = |flags: &[&str]| {
        AndroidSimulator::start(&[&device, flags].concat())
            .record_until(&[], |recording| recording.outline.duration.as_secs() >= 5)
    };
    let summary = record(&[]);
    assert_eq!(
        json!([summary["frames"][0]["count"], summary["dropped"]]),
        json!([90, 0]),
        "{summary}"
    );
    assert!(summary["warnings"].to_string().contains("keeps only 10 frames"), "{summary}");

    // Android 7 has no count for each window, so the size of the loss is not known there.
    in_parallel(["15", "7"], |style| {
        let summary = record(&["--style", style, "--stall", "1s+1s"]);
        let [count, lost] = [&summary["frames"][0]["count"], &summary["dropped"]]
            .map(|value| value.as_u64().unwrap());
        assert!(lost > 0 && (count + lost == 90 || style == "7"), "{summary}");
    });
}

#[test]
fn a_dropped_buffer_in_the_short_ring_hides_no_overrun() {
    let device = ["--app", "game", "--short-layer-ring", "--steady", "--hz", "120"];
    let phone = AndroidSimulator::start(&[&device[..], &["--stall", "1s+1s"]].concat());
    let summary = phone.record_until(&[], |recording| recording.outline.duration.as_secs() >= 4);
    assert!(
        near(&summary["frames"][0]["max_ms"], 8.333, 0.001) && summary["dropped"] != 0,
        "{summary}"
    );
}

#[test]
fn a_work_profiles_copy_is_left_out() {
    let summary = AndroidSimulator::start(&["--work-profile"])
        .record_until(&[], |recording| recording.outline.duration.as_secs() >= 4);
    let median = |name: &str| &summary["metrics"][name]["median"];
    assert_eq!(
        json!([median("process.memory"), median("gpu.memory.bytes")]),
        json!([120.0 * 1048576.0, 3.0 * 1048576.0])
    );
    assert!(near(median("process.gpu"), 50.0, 15.0), "{summary}");

    let phone = AndroidSimulator::start(&["--work-profile", "--refuse", "app-not-running"]);
    let summary = phone.record_until(&[], |recording| recording.outline.duration.as_secs() >= 1);
    assert!(summary["warnings"][0].as_str().unwrap().contains("only for user 10"), "{summary}");
}

#[test]
fn after_a_crash_no_other_process_is_taken_for_the_app() {
    in_parallel(["--helper-survives", "--work-profile"], |survivor| {
        let phone = AndroidSimulator::start(&[survivor, "--restart-app", "1s+1h"]);
        let mut recorder =
            Running::start(phone.record(&[]).stdout(Stdio::null()).stderr(Stdio::null()));
        let recording =
            phone.folder.wait_for_recording("the crash, and two seconds more", |recording| {
                recording.outline.notes.first().is_some_and(|note| {
                    recording.outline.duration.as_secs() > note.at.as_secs() + 2
                })
            });
        recorder.signal("TERM");
        recorder.0.wait().unwrap();
        assert_eq!(recording.outline.notes.len(), 1, "{:?}", recording.outline.notes);
    });
}

#[test]
fn the_windows_of_another_of_the_apps_processes_give_frames() {
    in_parallel([&[][..], &["--frames", "gfxinfo"]], |flags| {
        let summary = AndroidSimulator::start(&["--windows-in-helper", "--frames", "40"])
            .record_frames(flags, 40);
        assert_eq!(streams(&summary), json!([[WINDOW, 40]]));
    });
}

#[test]
fn the_budget_is_the_deadline_that_most_frames_have() {
    let summary = AndroidSimulator::start(&["--long-deadline", "--hz", "120", "--frames", "40"])
        .record_frames(&[], 40);
    assert!(near(&summary["frames"][0]["budget_ms"], 16.667, 0.001), "{summary}");
}

#[test]
fn a_font_cache_counts_once() {
    let summary = AndroidSimulator::start(&["--style", "7"])
        .record_until(&[], |recording| recording.outline.duration.as_secs() >= 2);
    let metrics = summary["metrics"].as_object().unwrap().iter();
    let kinds = metrics
        .filter(|(name, _)| name.starts_with("gpu.memory.") && name.matches('.').count() == 3);
    let sum: f64 = kinds
        .filter(|(name, _)| name.ends_with(".bytes"))
        .map(|(_, metric)| metric["max"].as_f64().unwrap())
        .sum();
    assert_eq!(summary["metrics"]["gpu.memory.bytes"]["max"], sum);
}

#[test]
fn the_app_is_dumped_no_more_than_its_windows_need_and_the_recording_says_how_often() {
    // In ten seconds. The first two dumps show what the app is, and the last comes after the end.
    let cases =
        [("view", &[][..], 14), ("game", &[], 3), ("view", &["--frames", "surfaceflinger"], 3)];
    in_parallel(cases, |(app, flags, most)| {
        let phone = AndroidSimulator::start(&["--app", app]);
        Outcome::capture(&mut phone.record(&[flags, &["--duration", "10s"]].concat())).succeeds();
        let (log, summary) = (phone.adb.log(), phone.folder.summary("run.tare"));
        let count = log.matches("dumpsys gfxinfo").count();
        assert!(count <= most && !log.contains("logcat"), "{app}: {log}");
        assert_eq!(json!([dumps(&summary), summary["dropped"]]), json!([count, 0]));
        assert!(summary["device_commands"]["dumpsys gfxinfo"]["mean_ms"].as_f64() > Some(0.0));
        let outcome = phone.folder.succeed(&[
            "check",
            "run.tare",
            "--require",
            "gpu.memory.bytes.max <= 3MiB",
        ]);
        assert!(!(outcome.stdout + &outcome.stderr).contains("slots"), "sparse by design");
    });
}

#[test]
fn a_window_that_draws_between_two_slow_dumps_costs_the_layer_nothing() {
    let phone =
        AndroidSimulator::start(&["--app", "game", "--hz", "120", "--window-draws", "2s+2s"]);
    let summary = phone.record_until(&[], |recording| recording.outline.duration.as_secs() >= 6);
    assert!(
        summary["warnings"].to_string().contains(&format!("frames of {WINDOW} left")),
        "{summary}"
    );
    let rule = ["check", "run.tare", "--require", "frames.p50_ms < 9"];
    phone.folder.succeed(&rule);
    phone.folder.run(&[&rule[..], &["--stream", WINDOW]].concat()).fails_verdict("were dropped");
}
