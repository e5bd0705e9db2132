//! Presents with no draw: those of an animation count, and those of an unchanged scene do not.

use serde_json::{Value, json};

use crate::{
    puppet::{FOREVER, Puppet, figure},
    recording::{launch, summary_once},
};

fn move_mouse_fast(puppet: &Puppet) {
    let moves = (0..30).map(|step| format!("mousemove {} 250 sleep 0.005", 20 + step));
    puppet.desktop.xdotool(&Vec::from_iter(moves).join(" "));
}

#[test]
fn an_animation_with_no_draws_has_a_frame_rate_and_is_recorded() {
    let (mut puppet, folder) = launch();
    puppet.order(json!({ "open": { "spinner": true, "follows_mouse": true } }));
    summary_once(&folder, "frames", |streams| figure(&streams[0], "count") > 100.);
    let report = puppet.report_once(0, "a rate", |report| figure(report, "fps") > 0.);
    // GPUI presents every 16 ms on Xvfb.
    assert!(report["idle"] == false && figure(&report, "fps") < 70., "{report}");
    assert_eq!(report["frames"], 0, "the app has not drawn past its warm-up");

    // Fast input must not hide the freeze.
    move_mouse_fast(&puppet);
    puppet.order(json!({ "block": 1200 }));
    summary_once(&folder, "the freeze", |streams| figure(&streams[0], "max_ms") >= 1200.);
    puppet.order(json!({ "play": [0, {}] }));
    puppet.report_once(0, "rest", |report| report["idle"] == true && report["fps"] == 0.);
}

#[test]
fn a_stall_in_a_window_that_is_not_active_is_a_frozen_frame() {
    // With no window manager, no window is active.
    let (mut puppet, folder) = launch();
    puppet.order(json!({ "open": { "frames": FOREVER } }));
    summary_once(&folder, "frames", |streams| figure(&streams[0], "count") > 20.);
    puppet.order(json!({ "block": 2200 }));
    let summary =
        summary_once(&folder, "the stall", |streams| figure(&streams[0], "max_ms") >= 2200.);
    assert!(figure(&summary["frames"][0], "frozen_s") >= 2.2, "{summary}");
}

#[test]
fn an_unchanged_scene_that_is_presented_again_is_no_frame() {
    let (mut puppet, folder) = launch();
    puppet.order(json!({ "open": { "frames": 12, "follows_mouse": true } }));
    let rest = |puppet: &mut Puppet, frames: f64| -> Value {
        puppet.report_once(0, "rest", |it| figure(it, "frames") > frames && it["idle"] == true)
    };
    let before = rest(&mut puppet, 0.);
    // Fast input keeps GPUI presenting for a second, and so does each uncovering of the window.
    move_mouse_fast(&puppet);
    rest(&mut puppet, figure(&before, "frames"));
    (0..3).for_each(|_| puppet.desktop.expose_all());
    let after = rest(&mut puppet, 0.);
    puppet.order(json!({ "play": [0, {}] }));
    let after = rest(&mut puppet, figure(&after, "frames"));
    puppet.order(json!("quit"));
    puppet.app.0.wait().unwrap();
    let summary = summary_once(&folder, "the stream", |streams| streams[0].is_object());
    assert_eq!(summary["frames"][0]["count"], after["frames"]);
}

#[test]
fn a_hud_that_is_shown_just_after_fast_input_sees_no_animation() {
    let mut puppet = Puppet::playing(json!({ "hidden": true, "follows_mouse": true }));
    puppet.report_once(0, "the window", |it| figure(it, "renders") > 0.);
    move_mouse_fast(&puppet);
    puppet.order(json!({ "play": [0, {}] }));
    puppet.report_once(0, "rest", |it| {
        assert!(it["fps"].is_null() || it["fps"] == 0., "{it}");
        it["idle"] == true
    });
}
