//! `record --android`, through the real adb and the simulator.

use std::{fs, process::Stdio};

use frametare_core::NoteKind;
use serde_json::{Value, json};
use test_support::{Running, built, fixtures, wait_until};

use crate::{
    android_simulator::{AndroidSimulator, near},
    ios_simulator::APP,
    report::browse,
    rows::device_messages,
    support::{Folder, Outcome, in_parallel},
};

const STYLES: [&str; 4] = ["7", "10", "12", "15"];

#[test]
fn a_view_app_gives_exactly_its_frames_janks_and_stages_in_each_style() {
    in_parallel(STYLES, |style| {
        let phone = AndroidSimulator::start(&["--style", style, "--hz", "120", "--frames", "400"]);
        let summary = phone.record_frames(&[], 400);
        let [frames] = &summary["frames"].as_array().unwrap()[..] else { panic!("{summary}") };
        assert_eq!(
            json!([
                frames["count"],
                frames["jank"],
                frames["big_jank"],
                frames["p50_ms"],
                frames["max_ms"],
                frames["late_pct"],
                summary["dropped"],
                summary["origin"]
            ]),
            json!([400, 4, 2, 5.0, 150.0, 1.0, 0, "simulator"]),
            "{style}"
        );
        // 399 intervals over 395 + 2 × 13 + 2 × 19 vsyncs. The reciprocal of the mean would be 161.
        assert!(
            near(&frames["fps"], 120.0 * 399.0 / 459.0, 0.5)
                && near(&frames["budget_ms"], 8.333, 0.001),
            "{frames}"
        );
        assert_eq!(
            [&summary["causes"][0]["cause"], &summary["causes"][1]["cause"]],
            ["stage: commands", "stage: layout"]
        );
        assert_eq!(summary["details"]["frames_from"], format!("gfxinfo: {APP}/{APP}.Main"));

        let median = |name: &str| &summary["metrics"][name]["median"];
        assert!(near(median("process.cpu"), 40.0, 5.0), "{summary}");
        let mib = [
            "process.memory",
            "gpu.memory.bytes",
            "gpu.memory.texture.bytes",
            "gpu.memory.driver_total",
        ]
        .map(|name| median(name).as_f64().map(|bytes| bytes / 1_048_576.0));
        assert_eq!(
            mib,
            [Some(120.0), Some(3.0), Some(2.0), matches!(style, "12" | "15").then_some(64.0)],
            "{style}"
        );
        assert_eq!(
            (
                near(median("process.gpu"), 50.0, 15.0),
                near(median("android.device.gpu"), 25.0, 0.0)
            ),
            (style == "15", style == "10"),
            "{summary}"
        );
        assert!(!phone.adb.log().contains("meminfo"));
    });
}

#[test]
fn a_game_gives_exactly_its_frames_from_the_layer_that_has_them_in_each_style() {
    in_parallel(STYLES, |style| {
        let activity = "a b{'; reboot; '$(reboot)}#1 c";
        let phone = AndroidSimulator::start(&[
            "--style",
            style,
            "--hz",
            "120",
            "--frames",
            "400",
            "--app",
            "game",
            "--activity",
            activity,
        ]);
        let summary = phone.record_frames(&[], 400);
        let [frames] = &summary["frames"].as_array().unwrap()[..] else { panic!("{summary}") };
        assert_eq!(
            json!([
                frames["count"],
                frames["jank"],
                frames["big_jank"],
                frames["frame_time"],
                summary["dropped"]
            ]),
            json!([400, 4, 2, "between_presents", 0]),
            "{style}"
        );
        assert!(
            near(&frames["p50_ms"], 8.333, 0.001) && near(&frames["max_ms"], 158.333, 0.001),
            "{frames}"
        );
        let from = summary["details"]["frames_from"].as_str().unwrap();
        assert!(
            from.starts_with("SurfaceFlinger: SurfaceView")
                && from.contains(activity)
                && from.ends_with("(BLAST)") == matches!(style, "12" | "15"),
            "{from}"
        );
    });
}

#[test]
fn the_choice_follows_the_app_and_a_flag_overrides_it() {
    let cases = [
        (&["--app", "native"][..], &[][..], json!([60]), "SurfaceFlinger"),
        (&["--dialog", "--old-shell"], &[], json!([60, 6]), "gfxinfo"),
        (&[], &["--frames", "surfaceflinger"], json!([60]), "SurfaceFlinger"),
        (
            &[],
            &["--layer", ".other/"],
            json!([60]),
            "SurfaceFlinger: SurfaceView - com.example.demo.other",
        ),
    ];
    in_parallel(cases, |(device, flags, counts, from)| {
        let summary = AndroidSimulator::start(&[device, &["--frames", "60"]].concat())
            .record_frames(flags, 60);
        assert_eq!(
            summary["frames"]
                .as_array()
                .unwrap()
                .iter()
                .map(|stream| stream["count"].clone())
                .collect::<Value>(),
            counts,
            "{device:?}"
        );
        assert!(summary["details"]["frames_from"].as_str().unwrap().starts_with(from), "{summary}");
        assert!(near(&summary["frames"][0]["budget_ms"], 16.667, 0.001));
    });
}

#[test]
fn an_overrun_is_reported_and_no_time_is_taken_across_it() {
    let cases = [("15", "view"), ("7", "view"), ("12", "game")];
    in_parallel(cases, |(style, app)| {
        let phone = AndroidSimulator::start(&[
            "--style", style, "--app", app, "--hz", "120", "--frames", "400", "--stall", "700ms+2s",
        ]);
        let summary = phone.record_until(&[], |recording| {
            !recording.outline.losses.is_empty() && recording.outline.duration.as_secs() >= 6
        });
        let (count, lost) =
            (summary["frames"][0]["count"].as_u64().unwrap(), summary["dropped"].as_u64().unwrap());
        assert!(
            count < 400
                && (count + lost == 400 || style != "15")
                && summary["frames"][0]["max_ms"].as_f64() < Some(160.0),
            "{summary}"
        );
        assert_eq!(
            summary["warnings"].to_string().contains("how many is not known"),
            style != "15"
        );
        phone
            .folder
            .run(&["check", "run.tare", "--require", "frames.max_ms < 1000"])
            .fails_verdict("were dropped");
        // A span that ends before the last frame that was read has lost nothing.
        let loss = phone.folder.recording().outline.losses.remove(0);
        assert!(loss.since.is_some_and(|since| (loss.at - since).as_secs() >= 1), "{loss:?}");
    });
}

#[test]
fn a_still_screen_is_idle_and_its_old_frames_are_not_counted() {
    let cases = ["view", "game"];
    in_parallel(cases, |app| {
        let summary = AndroidSimulator::start(&["--frames", "0", "--app", app])
            .record_until(&[], |recording| recording.outline.duration.as_secs() >= 2);
        assert!(
            summary["frames"] == json!([])
                && summary["dropped"] == 0
                && summary["warnings"][0].as_str().unwrap().contains("idle"),
            "{summary}"
        );
    });
}

#[test]
fn progress_does_not_call_a_window_idle_between_two_polls() {
    let phone = AndroidSimulator::start(&["--steady"]);
    let record =
        ["record", "--android", "--app", "com.example.demo", "--duration", "7s", "--no-summary"];
    let progress = Outcome::capture(&mut phone.command(&record)).stderr;
    assert!(progress.contains(" fps") && !progress.contains("idle"), "{progress}");
}

#[test]
fn bench_installs_each_side_before_its_run() {
    let phone = AndroidSimulator::start(&["--steady"]);
    for name in ["old.apk", "new.apk"] {
        fs::write(phone.folder.path(name), [7; 300_000]).unwrap();
    }
    let flags =
        "bench --android --app com.example.demo --launch -o out --runs 2 --max-runs 2 --json";
    let mut bench = phone.command(&Vec::from_iter(flags.split(' ')));
    bench.args(["--base", "adb install -r old.apk", "--new", "adb install -r new.apk"]);
    let outcome = Outcome::capture(bench.args(["--", "sleep", "1"]));
    outcome.succeeds();
    let comparison: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let run_counts = ["base", "new"].map(|side| comparison[side].as_array().map(Vec::len));
    assert_eq!(run_counts, [Some(2); 2], "{comparison}");
}

#[test]
fn a_restart_or_a_disconnect_gives_missing_slots_and_a_new_epoch() {
    let cases =
        [("--restart-app", "the app is not running"), ("--disconnect", "stopped answering")];
    in_parallel(cases, |(fault, words)| {
        let phone = AndroidSimulator::start(&[fault, "1s+2500ms"]);
        let summary = phone.record_until(&[], |recording| {
            // adb's own next attempt is 10 s away.
            if fault == "--disconnect"
                && !recording.outline.notes.is_empty()
                && !phone.adb.run(&["devices"]).contains("\tdevice")
            {
                phone.adb.run(&["disconnect", &phone.serial]);
                phone.adb.run(&["connect", &phone.serial]);
            }
            device_messages(recording).filter(|event| event.epoch > 1).count() > 3
        });
        let cpu = &summary["metrics"]["process.cpu"];
        assert!(
            summary["warnings"].to_string().contains(words)
                && cpu["max_gap_s"].as_f64() >= Some(2.0)
                && near(&cpu["max"], 40.0, 12.0),
            "{summary}"
        );
        assert_eq!(
            json!([
                summary["raw"]["android.app"]["epochs"],
                summary["frames"].as_array().unwrap().len()
            ]),
            json!([2, 1])
        );
    });
}

#[test]
fn a_device_that_is_away_at_the_end_is_a_loss() {
    let summary = AndroidSimulator::start(&["--disconnect", "500ms+1h"])
        .record_until(&[], |recording| !recording.outline.notes.is_empty());
    assert!(
        summary["dropped"] == 1 && !summary["warnings"].to_string().contains("idle"),
        "{summary}"
    );
}

#[test]
fn meminfo_leaves_markers_a_leak_dump_is_a_leak_and_the_report_has_stages() {
    let phone = AndroidSimulator::start(&["--leak", "0s", "--style", "10"]);
    let summary = phone.record_until(&["--meminfo", "1s"], |recording| {
        !recording.outline.censuses.is_empty() && recording.outline.duration.as_secs() >= 4
    });
    let figures = [
        &summary["metrics"]["android.meminfo.pss"]["max"],
        &summary["metrics"]["android.meminfo.graphics"]["max"],
        &summary["gpu_memory"]["leaked_bytes"],
    ];
    assert_eq!(figures.map(|bytes| bytes.as_f64().unwrap() / 1_048_576.0), [120.0, 16.0, 2.0]);
    assert_eq!(
        json!([summary["markers"][0]["name"], summary["gpu_memory"]["leaked_count"]]),
        json!(["meminfo forces a GC", 4])
    );
    let tables = phone.folder.succeed(&["summary", "--all", "run.tare"]).stdout;
    assert!(
        tables.contains("late frames") && !tables.contains("stalls"),
        "Android cannot see stalls"
    );
    phone.folder.succeed(&["report", "run.tare", "-o", "page.html"]);
    let page = std::fs::read_to_string(phone.folder.path("page.html")).unwrap();
    assert!(page.contains("stage: commands") && page.contains("commands 14"));
    browse(&phone.folder, "fits");
    assert!(phone.folder.trace(&[]).to_string().contains("swap and GPU"));
}

#[test]
fn each_obstacle_has_its_own_words_and_leaves_no_file() {
    for (why, words) in [
        ("unauthorised", "allow USB debugging"),
        ("offline", "adb reconnect"),
        ("app-not-running", "add --launch"),
    ] {
        let phone = AndroidSimulator::start(&["--refuse", why]);
        Outcome::capture(&mut phone.record(&[])).fails(3, words);
        let listed = Outcome::capture(&mut phone.command(&["devices", "--app", APP]));
        assert!(
            listed.status == 0
                && listed.stdout.contains(words)
                && phone.folder.snapshot().is_empty(),
            "{}",
            listed.stdout
        );
    }
    let mut phone = AndroidSimulator::start(&[]);
    let record_app = |app: &str| {
        Outcome::capture(&mut phone.command(&["record", "--android", &format!("--app={app}")]))
    };
    record_app("com.absent'; reboot; $(reboot)").fails(3, "pm list packages");
    record_app("--all").fails(2, "no package's name");
    Outcome::capture(&mut phone.record(&["--layer", "absent"])).fails(3, "--list");
    Outcome::capture(&mut phone.record(&["--metrics", "ios.foreground.fps"]))
        .fails(2, "can have process.cpu");
    let nowhere = || {
        let mut command = phone.record(&[]);
        command.env_remove("ADB_SERVER_SOCKET").env("ANDROID_ADB_SERVER_PORT", "0");
        command
    };
    Outcome::capture(&mut nowhere())
        .fails(3, "no adb server is at 127.0.0.1:0; run `adb start-server`");
    Outcome::capture(nowhere().env("PATH", "")).fails(3, "adb is not installed");
    phone.folder.run(&["record", "--serial", "x", "--", "true"]).fails(2, "are for --android");

    let second = phone.adb.plug_in(&built("frametare-sim"), &["--style", "7"]);
    Outcome::capture(&mut phone.record(&[])).fails(3, "choose one with --serial");
    Outcome::capture(phone.record(&["--serial", "other"]).env("ANDROID_SERIAL", &second))
        .fails(3, "no device \"other\"");
    Outcome::capture(phone.record(&["--duration", "300ms"]).env("ANDROID_SERIAL", &second))
        .succeeds();
    assert_eq!(phone.folder.summary("run.tare")["details"]["device"], "Sim, Android 7, simulated");
    phone.adb.log();
    phone.adb.run(&["disconnect"]);
    wait_until("no device", || !phone.adb.run(&["devices"]).contains('\t'));
    Outcome::capture(&mut phone.command(&["qualify", "--android", "--app", APP]))
        .fails(3, "plug one in");
}

#[test]
fn qualify_and_accept_take_an_android_device() {
    let phone = AndroidSimulator::start(&[]);
    let outcome = Outcome::capture(&mut phone.command(&[
        "qualify",
        "--android",
        "--app",
        APP,
        "--duration",
        "4s",
        "--interval",
        "2s",
    ]));
    assert!(
        outcome.status == 0
            && outcome.stdout.contains("android.app")
            && outcome.stdout.contains("Frames came from gfxinfo"),
        "{}{}",
        outcome.stdout,
        outcome.stderr
    );
    fs::write(phone.folder.path("gate.toml"), "require = ['frames.p50_ms == 5']").unwrap();
    fs::write(phone.folder.path("plan.toml"), format!("source = 'android'\napp = '{APP}'\ngates = ['gate.toml']\nrounds = 2\nlength = '2s'\ncooldown = '100ms'")).unwrap();
    let outcome = Outcome::capture(&mut phone.command(&["accept", "plan.toml", "-o", "attempt"]));
    assert!(
        outcome.status == 0 && outcome.stdout.contains("passed on a simulator"),
        "{}{}",
        outcome.stdout,
        outcome.stderr
    );
}

#[test]
fn dumps_that_adb_saved_read_in_any_encoding_and_twice_over_count_once() {
    let phone = AndroidSimulator::start(&["--frames", "0", "--style", "10"]);
    for (command, count) in [
        (format!("dumpsys gfxinfo {APP} framestats"), 120),
        (format!("dumpsys SurfaceFlinger --latency '{APP}/{APP}.Main#4205'"), 127),
    ] {
        let text = phone.adb.run(&["shell", &command]);
        let utf16 = [0xfeff]
            .into_iter()
            .chain(text.replace('\n', "\r\n").encode_utf16())
            .flat_map(u16::to_le_bytes)
            .collect();
        let pasted = format!("It stutters 5 times:\n```\n> {}\n```", text.replace('\n', "\n> "));
        for bytes in [text.repeat(2).into_bytes(), utf16, pasted.into_bytes()] {
            fs::write(phone.folder.path("dump.txt"), bytes).unwrap();
            let summary = phone.folder.summary("dump.txt");
            assert!(
                summary["frames"][0]["count"] == count
                    && summary["dropped"] == 0
                    && near(&summary["frames"][0]["fps"], 60.0, 0.001),
                "{summary}"
            );
        }
        phone.folder.succeed(&["report", "dump.txt", "-o", "page.html"]);
        phone.folder.succeed(&["import", "dump.txt", "-o", &format!("{count}.tare")]);
        assert_eq!(
            phone.folder.summary(&format!("{count}.tare"))["frames"],
            phone.folder.summary("dump.txt")["frames"]
        );
    }
}

#[test]
#[ignore = "needs fixtures"]
fn fixtures_give_their_expected_values_or_the_reason_for_none() {
    let (fixtures, folder) = (fixtures("android"), Folder::new());
    let expected: Value =
        serde_json::from_slice(&fs::read(fixtures.join("expected.json")).unwrap()).unwrap();
    let dumps = expected
        .as_object()
        .unwrap()
        .iter()
        .filter(|(name, _)| name.starts_with("gfxinfo") || name.starts_with("sf-"));
    let checked = dumps.map(|(name, expected)| {
        let path = fixtures.join(name).display().to_string();
        if expected["valid_frames"].as_u64().unwrap_or(0) == 0 {
            let reason =
                [("all-zeros", "(BLAST)"), ("refresh-line", "--list"), ("skia", "framestats")]
                    .into_iter()
                    .find(|(part, _)| name.contains(part));
            return folder.run(&["summary", &path]).fails(2, reason.unwrap().1);
        }
        let summary = folder.summary(&path);
        let frames = &summary["frames"][0];
        assert_eq!(frames["count"], expected["valid_frames"], "{name}");
        for key in ["fps", "mean_ms", "p95_ms"] {
            assert!(
                expected[key].as_f64().is_none_or(|value| near(&frames[key], value, 1e-5)),
                "{name}: {frames}"
            );
        }
        assert_eq!(
            summary["gpu_memory"]["peak_bytes"].as_f64(),
            expected["gpu_memory_bytes"].as_f64()
        );
    });
    assert_eq!(checked.count(), 9);
}

#[test]
fn an_app_that_dies_or_a_device_that_stays_away_fails_every_rule() {
    let cases = [
        ("--restart-app", NoteKind::AppGone, "crashed or exited"),
        ("--disconnect", NoteKind::DeviceAway, "went away"),
    ];
    in_parallel(cases, |(fault, kind, reason)| {
        let phone = AndroidSimulator::start(&[fault, "3s+1h"]);
        let mut recorder =
            Running::start(phone.record(&[]).stdout(Stdio::null()).stderr(Stdio::null()));
        phone.folder.wait_for_recording("the warning", |recording| {
            recording.outline.notes.iter().any(|note| note.kind == kind)
        });
        recorder.signal("TERM");
        recorder.0.wait().unwrap();
        phone
            .folder
            .run(&["check", "run.tare", "--require", "frames.p95_ms < 1s"])
            .fails_verdict(reason);
    });
}
