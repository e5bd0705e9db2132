//! GPUI windows under the real `frametare record`.

use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;
use test_support::{Desktop, Running, built, wait_for};

use crate::puppet::{FOREVER, PUPPET, Puppet, figure};

pub fn launch() -> (Puppet, TempDir) {
    let (desktop, folder) = (Desktop::x11(800, 600), TempDir::new().unwrap());
    let mut command = desktop.command(built("frametare"));
    (
        Puppet::start(
            command.current_dir(&folder).args(["record", "-q", "-o", "run.tare", "--", PUPPET]),
            desktop,
        ),
        folder,
    )
}

/// The summary of the running recording, once its streams satisfy `holds`.
#[track_caller]
pub fn summary_once(folder: &TempDir, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
    wait_for(what, || {
        let output = Command::new(built("frametare"))
            .current_dir(folder)
            .args(["summary", "--json", "run.tare"])
            .output()
            .unwrap();
        serde_json::from_slice::<Value>(&output.stdout)
            .ok()
            .filter(|summary| holds(&summary["frames"]))
    })
}

fn rest(puppet: &mut Puppet, frames_above: f64) -> Value {
    puppet.report_once(0, "rest", |report| {
        figure(report, "frames") > frames_above
            && report["idle"] == true
            && figure(report, "hud_frames") > 0.
    })
}

#[test]
fn the_recording_has_the_huds_frames_and_goes_on_while_it_is_hidden() {
    let (mut puppet, folder) = launch();
    puppet.order(json!({ "open": { "frames": 30, "budget_ms": 20 } }));
    puppet.order(json!({ "open": { "frames": 60, "hidden": true } }));
    let readout = rest(&mut puppet, 0.);
    let summary =
        summary_once(&folder, "the frames", |streams| streams[0]["count"] == readout["frames"]);
    let [stream] = &summary["frames"].as_array().unwrap()[..] else {
        panic!("a window with no HUD was recorded: {summary}")
    };
    assert_eq!((&stream["stream"], figure(stream, "budget_ms")), (&json!("window 1"), 20.));
    assert!(figure(stream, "warm_up") >= 7., "{stream}");
    assert!(
        (figure(stream, "draw_mean_ms") - figure(&readout, "frame_ms")).abs() < 1e-4,
        "{stream} {readout}"
    );
    assert_eq!(stream["draw_p95_ms"], readout["p95_ms"]);

    puppet.order(json!({ "play": [0, { "frames": 20, "hidden": true }] }));
    let expected = figure(&readout, "frames") + 21.;
    let later = summary_once(&folder, "the hidden frames", |streams| {
        figure(&streams[0], "count") == expected
    });
    assert!(
        figure(&later["frames"][0], "max_ms") < 1000.,
        "a rest of over a second was taken for a frame: {later}"
    );
}

#[test]
fn record_needs_no_hud_and_a_stalled_animation_is_no_rest() {
    let (mut puppet, folder) = launch();
    puppet.order(json!("record"));
    puppet.order(json!({ "open": { "frames": FOREVER, "hidden": true } }));
    summary_once(&folder, "frames", |streams| figure(&streams[0], "count") > 10.);
    puppet.order(json!({ "block": 600 }));
    let summary = summary_once(&folder, "the stall", |streams| {
        figure(&streams[0], "max_ms") >= 600. && figure(&streams[0], "big_jank") >= 1.
    });
    // Frames do not overlap, so their times cannot add up to more than the puppet's life.
    let stream = &summary["frames"][0];
    let total_ms = figure(stream, "count") * figure(stream, "mean_ms");
    assert!(total_ms <= figure(&puppet.report(0), "warm_for_ms"), "{stream}");
}

#[test]
fn a_recorder_that_comes_later_gets_frames_from_a_hidden_hud() {
    let (mut puppet, folder) =
        (Puppet::playing(json!({ "frames": FOREVER })), TempDir::new().unwrap());
    puppet.report_once(0, "frames", |report| figure(report, "frames") > 0.);
    puppet.order(json!({ "play": [0, { "frames": FOREVER, "hidden": true }] }));
    let mut command = Command::new(built("frametare"));
    command.current_dir(&folder).args([
        "record",
        "-q",
        "-o",
        "run.tare",
        "--pid",
        &puppet.app.0.id().to_string(),
    ]);
    let _recorder = Running::start(command.stdout(Stdio::null()));
    let summary = summary_once(&folder, "frames", |streams| figure(&streams[0], "count") > 10.);
    assert_eq!(summary["frames"][0]["warm_up"], 0);
}
