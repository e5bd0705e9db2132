//! Apps that draw only for input read as a person saw them.

use std::process::Command;

use serde_json::Value;
use test_support::{Desktop, Running, wait_until};

use crate::support::{Session, source, succeeds};

/// Types keys with pauses, which are all over 0.6 s, and returns the summary.
fn type_into(session: &Session, record: &mut Command, keys: &str) -> Value {
    let mut record = Running::start(record);
    wait_until("a window", || session.streams()[0][1].as_u64() > Some(0));
    let presses = String::from_iter(keys.split(' ').map(|key| format!(" sleep 0.7 key {key}")));
    session.desktop.xdotool(&format!("mousemove 40 40 sleep 1{presses} sleep 3"));
    record.signal("TERM");
    assert!(record.0.wait().unwrap().success());
    let summary = session.summary();
    let stream = &summary["frames"][0];
    assert!(stream["idle_s"].as_f64() > Some(3.0) && stream["frozen_s"] == 0.0, "{summary}");
    summary
}

/// The times of the frames after the start-up that take over 0.35 s. A busy machine makes shorter hitches.
fn long_frames_ms(summary: &Value) -> Vec<f64> {
    let started_s = summary["frames"][0]["startup_s"].as_f64();
    let frames = summary["worst_frames"].as_array().unwrap().iter();
    let frames = frames.filter(|frame| frame["at_s"].as_f64() > started_s);
    frames.filter_map(|frame| frame["ms"].as_f64()).filter(|ms| *ms > 350.0).collect()
}

#[test]
fn pauses_in_a_terminal_are_no_hitches() {
    for desktop in [Desktop::x11(800, 600), Desktop::wayland(800, 600)] {
        let session = Session::on(desktop);
        let mut kitty = session.record("--no-summary -- kitty --config NONE cat");
        let summary = type_into(&session, &mut kitty, "a b c d");
        assert_eq!(long_frames_ms(&summary), [0.0; 0], "{summary}");
    }
}

#[test]
fn pauses_in_a_gtk_app_are_no_hitches() {
    let session = Session::new();
    let mut demo = session.record("--no-summary -- gtk4-demo --run entry_undo");
    demo.env("GSK_RENDERER", "gl").env("GTK_A11Y", "none");
    let summary = type_into(&session, demo.env("DBUS_SESSION_BUS_ADDRESS", "disabled:"), "a b c d");
    assert_eq!(long_frames_ms(&summary), [0.0; 0], "{summary}");
}

#[test]
fn a_wait_for_a_compositor_that_has_stopped_is_no_idle_time() {
    for is_resumed in [true, false] {
        let session = Session::on(Desktop::wayland(800, 600));
        let mut demo = session.record("--no-summary -- gtk4-demo --run spinner");
        demo.env("GSK_RENDERER", "gl").env("GTK_A11Y", "none");
        let mut record = Running::start(demo.env("DBUS_SESSION_BUS_ADDRESS", "disabled:"));
        let frame_count = || session.streams()[0][1].as_u64().unwrap_or(0);
        let duration_s = || session.summary()["duration_s"].as_f64().unwrap();
        wait_until("an animation", || frame_count() > 40);
        session.desktop.signal_compositor("STOP");
        let stopped_s = duration_s();
        wait_until("4 s more", || duration_s() > stopped_s + 4.0);
        if is_resumed {
            let before = frame_count();
            session.desktop.signal_compositor("CONT");
            wait_until("more frames", || frame_count() > before);
        }
        record.signal("TERM");
        record.0.wait().unwrap();
        session.desktop.signal_compositor("CONT");
        session.fails(
            "frames.p95_ms <= 500",
            if is_resumed { "the app froze" } else { "the app hung" },
        );
        let worst = &session.summary()["worst_frames"][0];
        assert!(!is_resumed || worst["cause"] == "GPU or display", "{worst}");
    }
}

#[test]
fn a_window_that_the_compositor_does_not_show_is_idle() {
    let session = Session::on(Desktop::wayland(800, 600));
    session.compile("hidden_window", "hidden_window.c", "-lwayland-client -lwayland-egl -lEGL");
    succeeds(&mut session.record("--duration 5s -- ./hidden_window"));
    let stream = &session.summary()["frames"][0];
    assert!(stream["idle_s"].as_f64() > Some(2.0) && stream["frozen_s"] == 0.0, "{stream}");
}

#[test]
fn a_slow_key_in_a_qt_app_is_its_only_long_frame() {
    for (render_loop, without_glib) in [("basic", ""), ("basic", "1"), ("threaded", "")] {
        let session = Session::new();
        let mut app = session.record("--no-summary -- /usr/bin/python3");
        app.arg(source("qt/keys.py"))
            .env("QSG_RENDER_LOOP", render_loop)
            .env("QT_NO_GLIB", without_glib);
        let summary = type_into(&session, &mut app, "a b c s d e");
        assert!(
            matches!(long_frames_ms(&summary)[..], [400.0..1000.0]),
            "{render_loop}: {summary}"
        );
    }
}
