//! `--presentmon`, with a script in PresentMon's place that replays its logs.

use std::{fs, os::unix::fs::PermissionsExt, sync::Arc};

use frametare_record::{
    Notice, Observer, Recorder, Request, SystemClock,
    sources::{Desktop, PresentMon},
};
use serde_json::{Value, json};
use test_support::fixtures;

use crate::{
    rows::frame_count,
    support::{Folder, puppet},
};

/// The process whose rows become the app's.
const LOGGED_PID: &str = "24892";
const LOG: &str = "Application,ProcessID,SwapChainAddress,MsBetweenPresents,MsGPUBusy
dwm.exe,1,0x1,16,1
game.exe,24892,0x2,10,4
game.exe,24892,0x2,20,6
game.exe,24892,0x2,30,8
";
/// Like PresentMon, it runs until a second one is told to end its session.
const STAY: &str = "until [ -e stop ]; do sleep 0.05; done";
/// An app that says its id, and waits for a line.
const APP: [&str; 4] = ["--", "sh", "-c", "echo $$ >pid; read line"];

/// A folder with `./PresentMon`, which replays `log` for the app, through `filter`, and then runs `last`.
fn stand_in(log: &[u8], filter: &str, last: &str) -> Folder {
    let folder = Folder::new();
    let script = format!(
        "#!/bin/sh
cd \"$(dirname \"$0\")\"
case \"$*\" in *--terminate_existing_session*) echo \"$*\" >stop; exit;; esac
echo \"$*\" >arguments
until [ -s pid ]; do sleep 0.05; done
sed \"s/,{LOGGED_PID},/,$(cat pid),/\" log | {filter}
{last}
"
    );
    fs::write(folder.path("log"), log).unwrap();
    fs::write(folder.path("script"), script).unwrap();
    // Through `cp`, since a file that this process has had open for writing may be busy in a fork of it.
    let mut copy = std::process::Command::new("cp");
    assert!(
        copy.arg(folder.path("script")).arg(folder.path("PresentMon")).status().unwrap().success()
    );
    fs::set_permissions(folder.path("PresentMon"), fs::Permissions::from_mode(0o755)).unwrap();
    folder
}

/// Records until `frames` have come and `is_ready` holds, and returns the exit status.
fn record(folder: &Folder, frames: usize, is_ready: impl Fn() -> bool) -> Option<i32> {
    let mut recorder = folder.start_recording(&[&["--presentmon=./PresentMon"], &APP[..]].concat());
    folder.wait_for_recording("the frames", |recording| {
        frame_count(recording) == frames && is_ready()
    });
    recorder.send_line();
    recorder.wait()
}

fn figures(stream: &Value) -> Value {
    json!(["count", "mean_ms", "p99_ms", "jank", "not_displayed", "values"].map(|key| &stream[key]))
}

#[test]
#[ignore = "needs fixtures"]
fn each_fixture_gives_the_apps_frames_as_its_log_does() {
    let logs = fixtures("frame-logs");
    for (name, filter) in [
        ("presentmon_test_case_5.csv", "cat"),
        ("presentmon_test_case_5_v1.csv", "cat"),
        ("presentmon_test_case_5_v2.csv", "iconv -f UTF-8 -t UTF-16LE"),
    ] {
        let folder = stand_in(&fs::read(logs.join(name)).unwrap(), filter, STAY);
        folder.succeed(&["import", "log", "--process", "PresentBench", "-o", "log.tare"]);
        let logged = folder.summary("log.tare")["frames"].take();
        let counts =
            logged.as_array().unwrap().iter().map(|stream| stream["count"].as_u64().unwrap());
        assert_eq!(record(&folder, counts.sum::<u64>() as usize, || true), Some(0), "{name}");
        assert_eq!(
            figures(&folder.summary("run.tare")["frames"][0]),
            figures(&logged[0]),
            "{name}"
        );
    }
}

#[test]
fn it_keeps_only_the_apps_frames_and_ends_its_own_session() {
    let folder = stand_in(LOG.as_bytes(), "cat", STAY);
    assert_eq!(record(&folder, 3, || true), Some(0));
    let streams = &folder.summary("run.tare")["frames"];
    assert_eq!(streams.as_array().unwrap().len(), 1);
    assert_eq!(
        json!([streams[0]["mean_ms"], streams[0]["values"]["gpu_time_ms"]["mean"]]),
        json!([20.0, 6.0])
    );
    let session = |file| {
        let arguments = fs::read_to_string(folder.path(file)).unwrap();
        arguments.split("--session_name ").nth(1).unwrap().to_owned()
    };
    assert_eq!(session("arguments"), session("stop"));
    folder.succeed(&[
        "check",
        "run.tare",
        "--require",
        "frames.max_ms == 30",
        "--min-coverage",
        "0",
    ]);
}

#[test]
fn a_bad_row_or_an_early_end_is_a_loss_that_no_rule_on_frames_passes() {
    let check = ["check", "run.tare", "--require", "frames.max_ms <= 30"];
    let bad_row = LOG.replace(",20,", ",soon,");
    let folder = stand_in(bad_row.as_bytes(), "cat", STAY);
    assert_eq!(record(&folder, 2, || true), Some(0));
    folder.run(&check).fails_verdict("cannot be read");

    let folder = stand_in(LOG.as_bytes(), "cat", "exec >&-; touch left");
    let has_left = || folder.path("left").exists();
    assert_eq!(record(&folder, 3, has_left), Some(3));
    folder.run(&check).fails_verdict("PresentMon stopped early");
}

const DENIED: &str = "echo 'error: failed to start trace session: access denied.' >&2; exit 6";

#[test]
fn when_asked_for_its_failure_is_the_recordings() {
    let folder = stand_in(b"", "cat", DENIED);
    let record = |flag| folder.run(&["record", flag, "--", "sh", "-c", "echo $$ >pid"]);
    record("--presentmon=./absent").fails(3, "cannot find ./absent");
    record("--presentmon=./PresentMon").fails(3, "access denied");

    let folder = stand_in(
        b"",
        "cat",
        "echo \"error: unrecognized argument '--no_console_stats'.\" >&2; exit 1",
    );
    let record = ["record", "--presentmon=./PresentMon", "--", "sh", "-c", "echo $$ >pid"];
    folder.run(&record).fails(3, "PresentMon is too old");
}

#[derive(Default)]
struct Notices(Vec<Notice>);

impl Observer for Notices {
    fn on_notice(&mut self, notice: Notice) {
        self.0.push(notice);
    }
}

/// Records as on Windows with a PresentMon on the PATH, and returns the notices.
fn try_by_default(folder: &Folder, app: &str) -> String {
    let presentmon = PresentMon::trying(Some(folder.path("PresentMon")));
    let recorder = Recorder::with_sources(
        Arc::new(SystemClock),
        vec![Arc::new(Desktop), Arc::new(presentmon)],
    );
    let script = format!("cd '{}'; echo $$ >pid; {app}", folder.0.path().display());
    let mut notices = Notices::default();
    let request = Request::of_command(["sh", "-c", &script]);
    let end = recorder.record(&request, &folder.path("run.tare"), &mut notices).unwrap();
    assert!(!end.is_failure(), "{end}");
    format!("{:?}", notices.0)
}

#[test]
fn by_default_a_failed_try_fails_nothing_and_an_apps_own_stream_stays_the_main_one() {
    let folder = stand_in(b"", "cat", DENIED);
    assert!(try_by_default(&folder, "").contains("access denied"));
    assert_eq!(folder.summary("run.tare")["warnings"], json!([]));

    let folder = stand_in(LOG.as_bytes(), "cat", STAY);
    let frametare = crate::support::FRAMETARE;
    let wait = format!(
        "until '{frametare}' summary run.tare 2>&1 | grep -q 'game[.]exe'; do sleep 0.1; done"
    );
    try_by_default(&folder, &format!("{wait}; '{}' sleep_ms=30 frames=2", puppet()));
    let streams = &folder.summary("run.tare")["frames"];
    assert_eq!(streams[0]["stream"], "scripted");
    assert!(streams[1]["stream"].as_str().unwrap().contains("game.exe"), "{streams}");
}
