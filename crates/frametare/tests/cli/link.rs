//! An app that calls `frametare-link`, under a real recorder.

use std::process::Command;

use serde_json::json;
use test_support::wait_until;

use crate::{
    rows::{frame_count, frames},
    support::{Folder, Outcome, PipedChild, puppet},
};

/// Link version 1 from process 7: a marker named "go".
const RAW_MARKER: &str = "send_raw=46 54 4c 4b 01 00 07 00 00 00 05 00 03 02 67 6f 02";

#[test]
fn frames_gauges_and_markers_arrive_even_from_an_app_that_exits_at_once() {
    let folder = Folder::new();
    folder.record_puppet(&["marker=scroll starts", "gauge=cache", "frames=500"]);
    let summary = folder.summary("run.tare");
    let stream = &summary["frames"][0];
    assert_eq!(
        (&stream["stream"], &stream["count"], &stream["fps"], &stream["max_ms"]),
        (&json!("scripted"), &json!(500), &json!(100.0), &json!(10.0))
    );
    assert_eq!(
        (&summary["markers"][0]["name"], &summary["metrics"]["cache"]["unit"]),
        (&json!("scroll starts"), &json!("bytes"))
    );
    assert_eq!((&summary["dropped"], &summary["warnings"]), (&json!(0), &json!([])));
}

#[test]
fn an_app_that_calls_exit_has_not_ended_abruptly() {
    let folder = Folder::new();
    folder.record_puppet(&["frames=50", "exit"]);
    let summary = folder.summary("run.tare");
    assert_eq!((frame_count(&folder.recording()), &summary["warnings"]), (50, &json!([])));
}

#[test]
#[cfg_attr(not(unix), ignore = "needs sh")]
fn two_apps_keep_their_streams_apart() {
    let folder = Folder::new();
    folder.succeed(&[
        "record",
        "-o",
        "run.tare",
        "--",
        "sh",
        "-c",
        "\"$0\" frames=30 & \"$0\" frames=20; wait",
        &puppet(),
    ]);
    let streams = &folder.summary("run.tare")["frames"];
    assert_eq!((&streams[0]["count"], &streams[1]["count"]), (&json!(30), &json!(20)));
    assert_ne!(streams[0]["stream"], streams[1]["stream"]);
}

#[test]
fn with_no_recorder_the_app_just_runs() {
    for address in ["", "off", "nobody-listens-here"] {
        let outcome =
            Outcome::capture(Command::new(puppet()).env("FRAMETARE_LINK", address).args([
                "frames=9000",
                "await_no_recorder",
                "say_recording",
            ]));
        assert_eq!((outcome.status, &*outcome.stdout, &*outcome.stderr), (0, "false\n", ""));
    }
}

#[test]
#[cfg_attr(not(unix), ignore = "needs signals")]
fn a_stalled_recorder_costs_the_app_records_and_no_time_and_each_is_counted() {
    let folder = Folder::new();
    let orders = ["marker=up", "await_line", "frames=200000", "say=sent", "await_line", "frames=1"];
    let mut recorder = folder.start_recording(&[&["--", &puppet()][..], &orders].concat());
    folder.wait_for_recording("the link", |recording| !recording.outline.markers.is_empty());
    recorder.process.signal("STOP");
    recorder.send_line();
    assert_eq!(recorder.line(), "sent");
    recorder.process.signal("CONT");
    let dropped = |recording: &frametare_core::MemoryRows| {
        recording.outline.losses.iter().map(|loss| loss.count as usize).sum::<usize>()
    };
    let recording = folder.wait_for_recording("every frame to be accounted for", |recording| {
        frame_count(recording) + dropped(recording) == 200_000
    });
    assert!(dropped(&recording) > 100_000);
    assert!(
        frames(&recording).filter_map(|frame| frame.time).all(|time| time.as_millis() == 10),
        "a time was taken across a loss"
    );
    recorder.send_line();
    assert_eq!(recorder.wait(), Some(0));
    assert_eq!(folder.summary("run.tare")["dropped"], dropped(&recording));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the puppet's own sockets and signals")]
fn an_app_outlives_its_recorder_and_can_be_recorded_again() {
    let folder = Folder::new();
    let orders = [
        "die_of_sigpipe",
        "animate",
        "say_pid",
        "await_line",
        "await_no_recorder",
        "say=alive",
        "await_line",
    ];
    let mut first = folder.start_recording(&[&["--", &puppet()][..], &orders].concat());
    let pid = first.line();
    folder.wait_for_recording("frames", |recording| frame_count(recording) > 0);
    first.process.signal("KILL");
    first.send_line();
    assert_eq!(first.line(), "alive");

    let again = Folder::new();
    let mut second = again.start_recording(&["--pid", &pid]);
    again.wait_for_recording("frames", |recording| frame_count(recording) > 0);
    let third = Folder::new();
    let _waiting = third.start_recording(&["--pid", &pid]);
    third.wait_for_recording("a warning", |recording| {
        recording.outline.notes.iter().any(|note| note.text.contains("another recorder"))
    });
    first.send_line();
    assert_eq!(second.wait(), Some(0));
}

#[test]
fn a_second_recorder_of_a_launched_app_says_why_it_has_no_frames() {
    let folder = Folder::new();
    let mut first = folder.start_recording(&["--", &puppet(), "animate", "say_pid", "await_line"]);
    let pid = first.line();
    folder.wait_for_recording("frames", |recording| frame_count(recording) > 0);
    let second = Folder::new();
    second.succeed(&["record", "-o", "run.tare", "--pid", &pid, "--duration", "1s"]);
    let summary = second.summary("run.tare");
    assert!(summary["warnings"].to_string().contains("another recorder"), "{summary}");
    first.send_line();
    assert_eq!(first.wait(), Some(0));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the puppet's own sockets and signals")]
fn nonsense_or_a_newer_version_on_the_link_is_a_warning() {
    let folder = Folder::new();
    let [newer, too_long] =
        ["send_raw=46 54 4c 4b 09 00 07 00 00 00", "send_raw=46 54 4c 4b 01 00 07 00 00 00 ff ff"];
    folder.record_puppet(&["send_raw=47 45 54 20 2f", newer, too_long, RAW_MARKER]);
    let summary = folder.summary("run.tare");
    for words in ["does not speak", "update frametare", "65535 bytes"] {
        assert!(summary["warnings"].to_string().contains(words), "{summary}");
    }
    assert_eq!(summary["markers"][0]["name"], "go");
}

#[test]
#[ignore = "needs root"]
fn only_the_same_user_can_connect() {
    let folder = Folder::new();
    folder.record_puppet(&[RAW_MARKER, "become_nobody", RAW_MARKER]);
    assert_eq!(folder.recording().outline.markers.len(), 1);

    let app = PipedChild::start(Command::new(puppet()).args(["animate", "await_line"]));
    let knock = format!("knock={}", app.process.0.id());
    wait_until("the app to greet its own user", || {
        Outcome::capture(Command::new(puppet()).arg(&knock)).stdout == "true\n"
    });
    assert_eq!(
        Outcome::capture(Command::new(puppet()).args(["become_nobody", &knock])).stdout,
        "false\n"
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the puppet's own sockets and signals")]
fn a_message_of_a_later_frametare_is_skipped_and_counted() {
    let folder = Folder::new();
    // A greeting, two messages of kind 99, the marker "go", and a goodbye.
    let bytes = "send_raw=46 54 4c 4b 02 00 07 00 00 00 03 00 63 01 02 01 00 63 05 00 03 02 67 6f 02 01 00 05";
    let outcome = folder.record_puppet(&[bytes]);
    assert!(outcome.stdout.contains("update frametare"), "{}", outcome.stdout);
    let summary = folder.summary("run.tare");
    assert_eq!(json!([summary["dropped"], summary["markers"][0]["name"]]), json!([2, "go"]));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the Python of scripts/setup")]
fn a_value_that_frametare_does_not_know_reaches_the_summary_the_exports_and_the_plots() {
    let folder = Folder::new();
    folder.record_puppet(&["frames_with_bytes=uploaded"]);
    let values = &folder.summary("run.tare")["frames"][0]["values"]["uploaded_bytes"];
    assert_eq!(json!([values["mean"], values["max"]]), json!([5500.0, 10_000.0]), "{values}");
    for format in ["csv", "jsonl"] {
        let export = folder.succeed(&["export", "run.tare", "--format", format]).stdout;
        assert!(export.contains("uploaded_bytes") && export.contains("7000"), "{export}");
    }
    assert!(folder.trace(&[]).to_string().contains("uploaded"));
    folder.succeed(&["report", "run.tare", "-o", "page.html"]);
    assert!(std::fs::read_to_string(folder.path("page.html")).unwrap().contains("uploaded"));
}

#[test]
fn records_past_the_limit_of_gauges_are_stored_as_a_count() {
    let folder = Folder::new();
    // As many as a command line on Windows holds.
    let orders = Vec::from_iter((0..2500).map(|number| format!("gauge=g{number}")));
    folder.record_puppet(&Vec::from_iter(orders.iter().map(String::as_str)));
    let outline = folder.recording().outline;
    let kept_count = outline.metrics.iter().filter(|metric| metric.name.starts_with('g')).count();
    // A gauge whose place one of frametare's own metrics has taken loses its declaration too.
    let displaced_count = outline.metrics.len() - kept_count;
    assert_eq!(folder.summary("run.tare")["dropped"], 2500 - kept_count + displaced_count);
    assert!(outline.losses.len() < 100, "{} losses", outline.losses.len());
}
