//! Known work, and what the HUD makes of it.

use serde_json::json;
use test_support::{Desktop, wait_until};

use crate::{
    look::chart_and_rows,
    puppet::{FOREVER, Puppet, figure, is_green, is_red},
};

#[test]
fn forty_milliseconds_in_render_read_as_that_and_red() {
    let mut puppet = Puppet::playing(json!({ "frames": FOREVER, "work_ms": 40 }));
    let report = puppet.report_once(0, "ten frames", |report| {
        figure(report, "frames") >= 10. && figure(report, "fps") > 0.
    });
    assert!(figure(&report, "frame_ms") >= 40. && figure(&report, "p95_ms") >= 40., "{report}");
    // No machine draws for longer than the time that has passed, as counting the work twice would.
    let drawn_ms = figure(&report, "frame_ms") * figure(&report, "kept_frames");
    assert!(drawn_ms <= figure(&report, "warm_for_ms"), "{report}");
    assert!(figure(&report, "max_fps") <= 25. && figure(&report, "fps") <= 25., "{report}");
    assert_eq!((figure(&report, "drop_percent"), figure(&report, "budget_ms")), (100., 16.666667));
    assert_eq!(report["refresh_hz"], json!(null), "Xvfb reports no rate, and none is guessed");

    let (screen, panel) = puppet.screen_once("red bars and figures", |screen, panel| {
        let (chart, rows) = chart_and_rows(panel);
        screen.count(chart, is_red) > 200 && screen.count(rows, is_red) > 60
    });
    assert_eq!(screen.count(panel, is_green), 0);
}

#[test]
fn two_windows_have_separate_readings_and_closing_one_frees_its_monitor() {
    let mut puppet = Puppet::playing(json!({ "frames": 30 }));
    puppet.order(json!({ "open": { "frames": FOREVER, "work_ms": 40 } }));
    let rested = puppet.report_once(0, "the first to rest", |report| {
        figure(report, "frames") >= 20. && report["idle"] == true
    });
    let slow = puppet.report_once(1, "the second to go on", |report| {
        figure(report, "frames") >= 50. && figure(report, "fps") > 0.
    });
    assert!(
        figure(&slow, "frame_ms") >= 40.
            && figure(&rested, "frame_ms") < figure(&slow, "frame_ms") / 2.,
        "{rested} {slow}"
    );
    let later = puppet.report(0);
    assert_eq!((&later["frames"], figure(&later, "fps")), (&rested["frames"], 0.));

    puppet.order(json!({ "close": 1 }));
    wait_until("the monitor to be freed", || {
        puppet.order(json!("closed_monitors_alive")) == json!([false])
    });
    assert_eq!(puppet.report(0)["shown"], true);
}

#[test]
fn frames_are_counted_exactly_and_the_huds_time_is_reported() {
    let mut puppet = Puppet::playing(json!({ "frames": 12, "embedded": true }));
    let before = puppet
        .report_once(0, "rest", |report| figure(report, "frames") > 0. && report["idle"] == true);
    assert_eq!(
        figure(&before, "frames") + figure(&before, "hud_frames") + 8.,
        figure(&before, "renders"),
        "{before}"
    );

    puppet.order(json!({ "play": [0, { "frames": 150 }] }));
    let after = puppet.report_once(0, "rest again", |report| {
        figure(report, "frames") > 150. && report["idle"] == true
    });
    assert_eq!(figure(&after, "frames") - figure(&before, "frames"), 151.);
    assert_eq!((&after["kept_frames"], figure(&after, "invalidations")), (&json!(120), 1.));
    assert!(figure(&after, "tare_ms") > 0., "{after}");

    // The cached monitor was not rendered in most of those frames, and missed none.
    let embedded = &after["embedded"];
    assert_eq!((&embedded["frames"], &embedded["kept_frames"]), (&after["frames"], &json!(5)));
    assert_eq!((&embedded["memory_bytes"], &embedded["folded"]), (&json!(null), &json!(true)));
}

#[test]
fn frames_from_before_the_monitor_are_left_out() {
    let mut puppet = Puppet::playing(json!({ "frames": FOREVER, "work_ms": 40, "hidden": true }));
    puppet.report_once(0, "slow frames", |report| figure(report, "renders") > 15.);
    puppet.order(json!({ "play": [0, { "frames": 10 }] }));
    let report = puppet
        .report_once(0, "rest", |report| figure(report, "frames") > 0. && report["idle"] == true);
    assert_eq!(report["frames"], 11 - 8);
}

#[test]
fn on_x11_the_budget_comes_from_randr() {
    let desktop = Desktop::x11(800, 600);
    desktop.set_refresh_rate(50);
    let mut puppet = Puppet::on(desktop, &[], json!({ "frames": FOREVER }));
    let report = puppet.report_once(0, "the rate", |report| {
        figure(report, "frames") >= 10. && figure(report, "refresh_hz") > 0.
    });
    assert_eq!([&report["refresh_hz"], &report["budget_ms"]], [50., 20.]);
    assert!((0.1..=50.).contains(&figure(&report, "max_fps")), "{report}");
}

#[test]
fn it_starts_under_wayland_and_takes_its_budget_from_the_display() {
    let mut puppet = Puppet::on(Desktop::wayland(800, 600), &[], json!({ "frames": FOREVER }));
    let report = puppet.report_once(0, "frames", |report| {
        figure(report, "frames") >= 10. && figure(report, "refresh_hz") > 0.
    });
    let refresh_hz = figure(&report, "refresh_hz");
    assert!((figure(&report, "budget_ms") * refresh_hz - 1000.).abs() < 1e-6, "{report}");
    assert!((0.1..=refresh_hz).contains(&figure(&report, "max_fps")), "{report}");
    puppet.screen_once("green figures", |screen, panel| {
        screen.count(chart_and_rows(panel).1, is_green) > 20
    });
}
