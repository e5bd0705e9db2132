//! Causes, the details, and pointing at the chart.

use std::{fs, io::Write, process::Command, time::Instant};

use serde_json::{Value, json};
use test_support::{Desktop, built, wait_until};

use crate::puppet::{FOREVER, PUPPET, Puppet, figure};

#[test]
fn blocking_between_cheap_frames_is_a_stall_and_its_line_goes_again() {
    let mut puppet = Puppet::playing(json!({ "frames": 12, "budget_ms": 90 }));
    puppet.report_once(0, "a rest", |it| {
        it["idle"] == true && it["cause"].is_null() && figure(it, "frames") > 0.0
    });
    let (_, calm) = puppet.screen_once("the panel", |_, _| true);
    let ordered_at = Instant::now();
    puppet.order(json!({ "block": 300 }));
    let report = puppet.report_once(0, "the stall", |it| it["cause"].is_string());
    let passed_ms = ordered_at.elapsed().as_secs_f64() * 1e3;
    let stall = &report["stalls"][0];
    assert!(
        stall["source"].as_str().unwrap().starts_with("task: tests/hud-puppet/src/main.rs:")
            && (300.0..=passed_ms).contains(&figure(stall, "length_ms")),
        "{report}"
    );
    puppet.screen_once("one more line", |_, panel| panel.height > calm.height);
    puppet.screen_once("the line to go", |_, panel| panel.height == calm.height);
}

#[test]
fn a_stall_just_before_the_hud_goes_is_still_reported() {
    for last in [json!({ "play": [0, { "hidden": true }] }), json!({ "close": 0 }), json!("quit")] {
        let (desktop, log) = (Desktop::x11(800, 600), tempfile::NamedTempFile::new().unwrap());
        let mut command = desktop.command(PUPPET);
        let mut puppet = Puppet::start(command.stderr(log.reopen().unwrap()), desktop);
        puppet.order(json!({ "open": { "frames": 12, "logs_slow_frames": true } }));
        puppet.report_once(0, "a rest", |it| it["idle"] == true && figure(it, "frames") > 0.0);
        // In one write, so that the HUD's tick is unlikely to come between them.
        let orders = format!("{}\n{last}\n", json!({ "block": 105 }));
        puppet.app.0.stdin.as_mut().unwrap().write_all(orders.as_bytes()).unwrap();
        wait_until(&format!("the stall before {last}"), || {
            fs::read_to_string(&log).unwrap().contains("slow: the main thread stalled")
        });
    }
}

#[test]
fn the_control_opens_and_closes_the_details_and_does_not_fold() {
    let mut puppet = Puppet::playing(json!({ "frames": 12, "budget_ms": 500, "height_px": 450 }));
    puppet.report_once(0, "a rest", |it| it["idle"] == true && figure(it, "frames") > 0.0);
    let (_, closed) = puppet.screen_once("the panel", |_, _| true);
    puppet.desktop.click(closed.x + 98, closed.y + closed.height - 6, 1);
    let (_, open) = puppet.screen_once("the details", |_, panel| panel.height > closed.height + 80);
    let report = puppet.report(0);
    assert!(
        report["details"] == true
            && report["folded"] == false
            && figure(&report["phases"], "present_ms") > 0.0,
        "{report}"
    );
    puppet.desktop.click(open.x + 98, open.y + open.height - 6, 1);
    puppet.report_once(0, "the details to close", |it| it["details"] == false);
}

#[test]
fn pointing_at_a_bar_holds_the_chart_and_shows_that_frame() {
    let mut puppet = Puppet::playing(json!({ "frames": FOREVER, "work_ms": 30, "budget_ms": 20 }));
    puppet.report_once(0, "some frames", |it| figure(it, "frames") > 20.0);
    let (_, panel) = puppet.screen_once("the panel", |_, _| true);
    puppet.desktop.xdotool(&format!("mousemove {} {}", panel.x + 180, panel.y + 45));
    let first = puppet.report_once(0, "a frame", |it| it["pointed_frame"].is_object());
    assert_eq!(first["pointed_frame"]["cause"], "draw: Stage");
    let pointed = &first["pointed_frame"];
    assert!(
        (30.0..=figure(pointed, "total_ms")).contains(&figure(pointed, "layout_ms")),
        "{first}"
    );

    let after = |puppet: &mut Puppet, frames| {
        puppet.report_once(0, "more frames", |it| {
            figure(it, "frames") > figure(&first, "frames") + frames
        });
        puppet.desktop.screenshot().count(panel, |color| color[0] > 200)
    };
    assert_eq!(after(&mut puppet, 5.0), after(&mut puppet, 25.0), "the chart has moved");
    assert_eq!(puppet.report(0)["pointed_frame"], first["pointed_frame"]);
    puppet.desktop.xdotool("mousemove 20 200");
    puppet.report_once(0, "the chart to go on", |it| it["pointed_frame"].is_null());
}

#[test]
fn a_hang_that_outlasts_the_recording_is_not_read_as_no_stall() {
    let (desktop, folder) = (Desktop::x11(800, 600), tempfile::TempDir::new().unwrap());
    let (frametare, file) = (built("frametare"), folder.path().join("run.tare"));
    let mut record = desktop.command(&frametare);
    let mut puppet =
        Puppet::start(record.args(["record", "-q", "-o"]).arg(&file).args(["--", PUPPET]), desktop);
    let summary_once = |what, holds: fn(&Value) -> bool| {
        wait_until(what, || {
            let output = Command::new(&frametare).args(["summary", "--json"]).arg(&file).output();
            serde_json::from_slice(&output.unwrap().stdout).is_ok_and(|it| holds(&it))
        })
    };
    puppet.order(json!({ "open": {} }));
    summary_once("the watch", |it| it["stalls"].is_object());
    writeln!(puppet.app.0.stdin.as_mut().unwrap(), "{}", json!({ "block": 600_000 })).unwrap();
    summary_once("the silence", |it| {
        it["stalls"].is_null() && it["warnings"].to_string().contains("it hung")
    });
}
