//! Apps that we did not write give frames with no flag.

use serde_json::{Value, json};
use test_support::{Desktop, Running, wait_until};

use crate::support::{Session, exits, source};

#[track_caller]
fn gives_frames(session: &Session, app: &str) {
    let mut record = Running::start(&mut session.record(&format!("--no-summary -- {app}")));
    wait_until(app, || session.streams()[0][1].as_u64() > Some(10));
    record.signal("TERM");
    assert!(record.0.wait().unwrap().success());
    assert_eq!(session.streams()[0][0], "GL window 1");
    assert_eq!(session.streams()[1], json!(null));
}

#[test]
fn glx_egl_and_sdl_apps_give_frames() {
    let session = Session::new();
    for app in ["glxgears", "es2gears_x11", "/usr/libexec/installed-tests/SDL2/testgl2"] {
        gives_frames(&session, app);
    }
}

#[test]
fn a_wayland_app_gives_frames() {
    gives_frames(&Session::on(Desktop::wayland(400, 400)), "es2gears_wayland");
}

#[test]
fn a_vulkan_app_gives_its_frames_and_no_memory() {
    let session = Session::new();
    exits(0, &mut session.record("-- vkcube --c 50"));
    assert_eq!(session.streams(), json!([["swapchain 1", 50]]));
    assert!(!session.summary()["metrics"].to_string().contains("vulkan"));
}

#[test]
fn a_godot_project_has_exactly_its_four_hitches() {
    let session = Session::new();
    exits(0, session.command("cp").args(["-r", &source("godot"), "."]));
    exits(0, &mut session.record("-- godot3 --audio-driver Dummy --path godot"));
    // On a busy machine, Godot's own start-up can be a hitch too. The first of ours starts later.
    let summary = session.summary();
    let started_s = summary["frames"][0]["first_s"].as_f64().unwrap();
    let mut hitches = summary["worst_frames"].as_array().unwrap().clone();
    let start_s = |it: &Value| it["at_s"].as_f64().unwrap() - it["ms"].as_f64().unwrap() / 1e3;
    hitches.retain(|hitch| start_s(hitch) > started_s + 1.0);
    assert_eq!(hitches.len(), 4, "{hitches:?}");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn stripped_godot_gives_its_module_and_no_wrong_name() {
    let session = Session::new();
    exits(0, session.command("cp").args(["-r", &source("godot"), "."]));
    exits(0, &mut session.record("--stacks -- godot3 --audio-driver Dummy --path godot"));
    let frame = &session.summary()["worst_frames"][0];
    assert_eq!(json!([frame["cause"], frame["call"]]), json!(["blocked", "clock_nanosleep"]));
    assert!(frame["function"].as_str().unwrap().starts_with("godot3+0x"), "{frame}");
}
