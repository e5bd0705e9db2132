//! Apps that we did not write give frames with no flag.

use std::{fs, os::unix::fs::MetadataExt, process::Command};

use serde_json::json;
use test_support::{Desktop, Running, wait_until};

use crate::support::{Session, source, succeeds};

fn record(session: &Session, app: &str) -> Command {
    session.record(&format!("--no-summary -- {app}"))
}

#[track_caller]
fn gives_frames(session: &Session, record: &mut Command) {
    let what = format!("the frames of {record:?}");
    let mut record = Running::start(record);
    wait_until(&what, || session.streams()[0][1].as_u64() > Some(10));
    record.signal("TERM");
    assert!(record.0.wait().unwrap().success());
    assert_eq!(session.streams()[0][0], "GL window 1");
    assert_eq!(session.streams()[1], json!(null));
}

#[test]
fn glx_egl_and_sdl_apps_give_frames() {
    let session = Session::new();
    for app in ["glxgears", "es2gears_x11", "/usr/libexec/installed-tests/SDL2/testgl2"] {
        gives_frames(&session, &mut record(&session, app));
    }
}

#[test]
fn a_wayland_app_gives_frames() {
    let session = Session::on(Desktop::wayland(400, 400));
    gives_frames(&session, &mut record(&session, "es2gears_wayland"));
}

#[test]
fn glmark2_gives_frames_and_its_textures() {
    let session = Session::new();
    let app = "glmark2 --size 200x200 --benchmark texture:duration=600";
    gives_frames(&session, &mut session.record(&format!("--no-summary --opengl -- {app}")));
    let memory = &session.summary()["opengl_memory"];
    assert!(memory["kinds"].to_string().contains("Texture"), "{memory}");
}

#[test]
fn a_gtk_4_app_gives_frames() {
    let session = Session::new();
    let mut command = record(&session, "gtk4-demo --run spinner");
    command.env("GSK_RENDERER", "gl").env("GTK_A11Y", "none");
    // With the desktop's bus, it would hand over to a demo that is already running.
    gives_frames(&session, command.env("DBUS_SESSION_BUS_ADDRESS", "disabled:"));
}

#[test]
fn chromium_gives_frames() {
    let session = Session::new();
    let page = session.path().join("page.html");
    let script =
        "function draw(time) { document.body.textContent = time; requestAnimationFrame(draw); }";
    fs::write(&page, format!("<body onload='draw(0)'><script>{script}</script>")).unwrap();

    // Chromium's blocklist has llvmpipe, on which it would draw without OpenGL.
    let mut command = record(&session, "chromium --disable-gpu-sandbox --ignore-gpu-blocklist");
    command.args(["--user-data-dir=profile", "--no-first-run", "--password-store=basic"]);
    command.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]);
    let is_root = session.path().metadata().unwrap().uid() == 0;
    if is_root {
        command.arg("--no-sandbox");
    }
    command.arg(format!("--app=file://{}", page.display()));
    command.env("TMPDIR", session.path()).env("DBUS_SESSION_BUS_ADDRESS", "disabled:");
    gives_frames(&session, &mut command);
}

#[test]
fn a_vulkan_app_gives_its_frames_and_no_memory() {
    let session = Session::new();
    succeeds(&mut session.record("-- vkcube --c 50"));
    assert_eq!(session.streams(), json!([["swapchain 1", 50]]));
    assert!(!session.summary()["metrics"].to_string().contains("vulkan"));
}

#[test]
fn a_godot_project_has_exactly_its_four_hitches() {
    let session = Session::new();
    succeeds(session.command("cp").args(["-r", &source("godot"), "."]));
    succeeds(&mut session.record("-- godot3 --audio-driver Dummy --path godot"));
    let headline = &session.summary()["findings"][0]["text"];
    assert!(headline.as_str().unwrap().starts_with("4 hitches, the longest 1"), "{headline}");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn stripped_godot_gives_its_module_and_no_wrong_name() {
    let session = Session::new();
    succeeds(session.command("cp").args(["-r", &source("godot"), "."]));
    succeeds(&mut session.record("--stacks -- godot3 --audio-driver Dummy --path godot"));
    let frame = &session.summary()["worst_frames"][0];
    assert_eq!(json!([frame["cause"], frame["call"]]), json!(["blocked", "clock_nanosleep"]));
    assert!(frame["function"].as_str().unwrap().starts_with("godot3+0x"), "{frame}");
}
