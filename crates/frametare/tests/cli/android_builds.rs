//! `record --android` on devices and apps that differ from the plain case.

use std::process::Stdio;

use serde_json::{Value, json};
use test_support::Running;

use crate::{
    android_bench::{Bench, in_parallel, near},
    simulator::APP,
    support::{Ran, frame_count},
};

const WINDOW: &str = "com.example.demo/com.example.demo.Main";

/// Each stream's name and number of frames.
fn streams(summary: &Value) -> Value {
    summary["frames"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["stream"], it["count"]]))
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
            let bench = Bench::with(&["--layer-names", build, "--app", app, "--frames", "40"]);
            assert_eq!(streams(&bench.record_frames(&[], 40)), json!([[name, 40]]), "{build}");
        }
    });
}

#[test]
fn qualify_fails_a_device_that_gave_no_frames() {
    let bench = Bench::with(&["--frames", "0"]);
    let flags = ["qualify", "--android", "--app", APP, "--duration", "4s", "--interval", "2s"];
    Ran::of(&mut bench.command(&flags)).fails(1, "no frames came");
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
        let summary = Bench::with(&flags).record_frames(&[], 180);
        assert_eq!(streams(&summary), json!([[format!("SurfaceView[{WINDOW}](BLAST)"), 180]]));
    });
}

#[test]
fn an_app_with_two_launcher_activities_is_launched_and_its_layer_may_come_later() {
    let bench = Bench::with(&["--two-launchers"]);
    bench.record_until(&["--launch"], |it| frame_count(it) > 0);
    assert!(bench.adb.log().contains(&format!("am start -n '{APP}/.Main'")));

    let bench = Bench::with(&["--app", "game", "--surface-delay", "1500ms"]);
    bench.record_until(&["--launch", "--layer", "BLAST"], |it| frame_count(it) > 0);
    let bench = Bench::with(&[]);
    Ran::of(&mut bench.record(&["--launch", "--layer", "absent", "--duration", "1s"]))
        .fails(3, "--list");
}

#[test]
fn a_window_ring_of_ten_rows_is_read_in_time_or_its_loss_is_counted() {
    let device = ["--window-ring", "10", "--steady", "--hz", "30", "--frames", "90"];
    let record = |flags: &[&str]| {
        Bench::with(&[&device, flags].concat()).record_until(&[], |it| it.duration.as_secs() >= 5)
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
        let [count, lost] =
            [&summary["frames"][0]["count"], &summary["dropped"]].map(|it| it.as_u64().unwrap());
        assert!(lost > 0 && (count + lost == 90 || style == "7"), "{summary}");
    });
}

#[test]
fn a_dropped_buffer_in_the_short_ring_hides_no_overrun() {
    let device = ["--app", "game", "--short-layer-ring", "--steady", "--hz", "120"];
    let bench = Bench::with(&[&device[..], &["--stall", "1s+1s"]].concat());
    let summary = bench.record_until(&[], |it| it.duration.as_secs() >= 4);
    assert!(
        near(&summary["frames"][0]["max_ms"], 8.333, 0.001) && summary["dropped"] != 0,
        "{summary}"
    );
}

#[test]
fn a_work_profiles_copy_is_left_out() {
    let summary =
        Bench::with(&["--work-profile"]).record_until(&[], |it| it.duration.as_secs() >= 4);
    let median = |name: &str| &summary["metrics"][name]["median"];
    assert_eq!(
        json!([median("process.memory"), median("gpu.memory.bytes")]),
        json!([120.0 * 1048576.0, 3.0 * 1048576.0])
    );
    assert!(near(median("process.gpu"), 50.0, 15.0), "{summary}");

    let bench = Bench::with(&["--work-profile", "--refuse", "app-not-running"]);
    let summary = bench.record_until(&[], |it| it.duration.as_secs() >= 1);
    assert!(summary["warnings"][0].as_str().unwrap().contains("only for user 10"), "{summary}");
}

#[test]
fn after_a_crash_no_other_process_is_taken_for_the_app() {
    in_parallel(["--helper-survives", "--work-profile"], |survivor| {
        let bench = Bench::with(&[survivor, "--restart-app", "1s+1h"]);
        let mut recorder =
            Running::start(bench.record(&[]).stdout(Stdio::null()).stderr(Stdio::null()));
        let recording = bench.folder.recording_once("the crash, and two seconds more", |it| {
            it.notes.first().is_some_and(|note| it.duration.as_secs() > note.at.as_secs() + 2)
        });
        recorder.signal("TERM");
        recorder.0.wait().unwrap();
        assert_eq!(recording.notes.len(), 1, "{:?}", recording.notes);
    });
}

#[test]
fn the_windows_of_another_of_the_apps_processes_give_frames() {
    in_parallel([&[][..], &["--frames", "gfxinfo"]], |flags| {
        let summary =
            Bench::with(&["--windows-in-helper", "--frames", "40"]).record_frames(flags, 40);
        assert_eq!(streams(&summary), json!([[WINDOW, 40]]));
    });
}

#[test]
fn the_budget_is_the_deadline_that_most_frames_have() {
    let summary =
        Bench::with(&["--long-deadline", "--hz", "120", "--frames", "40"]).record_frames(&[], 40);
    assert!(near(&summary["frames"][0]["budget_ms"], 16.667, 0.001), "{summary}");
}

#[test]
fn a_font_cache_counts_once() {
    let summary = Bench::with(&["--style", "7"]).record_until(&[], |it| it.duration.as_secs() >= 2);
    let metrics = summary["metrics"].as_object().unwrap().iter();
    let kinds = metrics
        .filter(|(name, _)| name.starts_with("gpu.memory.") && name.matches('.').count() == 3);
    let sum: f64 = kinds
        .filter(|(name, _)| name.ends_with(".bytes"))
        .map(|(_, it)| it["max"].as_f64().unwrap())
        .sum();
    assert_eq!(summary["metrics"]["gpu.memory.bytes"]["max"], sum);
}

#[test]
fn the_app_is_dumped_no_more_than_its_windows_need_and_the_recording_says_how_often() {
    // In ten seconds. The first two dumps show what the app is, and the last comes after the end.
    let cases =
        [("view", &[][..], 14), ("game", &[], 3), ("view", &["--frames", "surfaceflinger"], 3)];
    in_parallel(cases, |(app, flags, most)| {
        let bench = Bench::with(&["--app", app]);
        assert_eq!(Ran::of(&mut bench.record(&[flags, &["--duration", "10s"]].concat())).status, 0);
        let (log, summary) = (bench.adb.log(), bench.folder.summary("run.tare"));
        let count = log.matches("dumpsys gfxinfo").count();
        assert!(count <= most && !log.contains("logcat"), "{app}: {log}");
        assert_eq!(json!([dumps(&summary), summary["dropped"]]), json!([count, 0]));
        assert!(summary["device_commands"]["dumpsys gfxinfo"]["mean_ms"].as_f64() > Some(0.0));
        let ran = bench.folder.succeed(&[
            "check",
            "run.tare",
            "--require",
            "gpu.memory.bytes.max <= 3MiB",
        ]);
        assert!(!(ran.out + &ran.errors).contains("slots"), "sparse by design");
    });
}

#[test]
fn a_window_that_draws_between_two_slow_dumps_costs_the_layer_nothing() {
    let bench = Bench::with(&["--app", "game", "--hz", "120", "--window-draws", "2s+2s"]);
    let summary = bench.record_until(&[], |it| it.duration.as_secs() >= 6);
    assert!(
        summary["warnings"].to_string().contains(&format!("frames of {WINDOW} left")),
        "{summary}"
    );
    let rule = ["check", "run.tare", "--require", "frames.p50_ms < 9"];
    bench.folder.succeed(&rule);
    bench.folder.run(&[&rule[..], &["--stream", WINDOW]].concat()).fails(1, "failed");
}
