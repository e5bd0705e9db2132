//! `record --latency`: the display's times, and those of input.

use serde_json::Value;
use test_support::{Desktop, Running, wait_until};

use crate::{
    solo_session::SoloSession,
    support::{fails, succeeds},
};

#[test]
fn fifo_shows_every_frame_as_westons_own_client_sees_it_and_mailbox_discards_many() {
    let session = SoloSession::on(Desktop::headless_wayland(512, 512));
    let peer =
        succeeds(&mut session.shell("timeout -k 1 -s INT 3 weston-presentation-shm -f; true"));
    let times_us =
        peer.split("p2p").skip(3).filter_map(|text| text.split_whitespace().next()?.parse().ok());
    let mut times_us: Vec<u32> = times_us.collect();
    times_us.sort();
    let peer_ms = f64::from(times_us[times_us.len() / 2]) / 1e3;

    for app in ["es2gears_wayland", "vkcube-wayland"] {
        succeeds(&mut session.record(&format!("--latency --duration 3s -- {app}")));
        session.passes("frames.not_displayed == 0");
        let [on_screen_ms, until_ms] =
            ["displayed_p50_ms", "until_displayed_p50_ms"].map(|key| session.figure(key));
        assert!((on_screen_ms / peer_ms - 1.0).abs() < 0.2, "{app}: {on_screen_ms}, {peer_ms}");
        assert!((0.5..4.0).contains(&(until_ms / peer_ms)), "{app}: {until_ms}, {peer_ms}");
    }
    succeeds(&mut session.record("--latency --duration 3s -- vkcube-wayland --present_mode 1"));
    assert!(session.figure("not_displayed") > session.figure("count") / 2.0);
    assert!((session.figure("displayed_p50_ms") / peer_ms - 1.0).abs() < 0.25);
}

#[test]
fn x11_gives_display_times_where_the_driver_uses_present() {
    let session = SoloSession::on(Desktop::x11(800, 600));
    session.compile_drawing("present", &["hitches/steady"]);
    succeeds(&mut session.record("--latency --duration 3s -- ./steady 900 -4"));
    session.passes("frames.not_displayed == 0");
    // The swap returns once its frame is shown, so a frame that was taken for its neighbour would be a refresh off.
    let [until_ms, waited_ms] =
        ["until_displayed_p50_ms", "gpu_wait_mean_ms"].map(|key| session.figure(key));
    assert!((until_ms - waited_ms).abs() < 6.0, "{}", session.tables());
    assert!((session.figure("displayed_p50_ms") - session.figure("p50_ms")).abs() < 2.0);
}

fn drive(session: &SoloSession, app: &str, words: &str) {
    let mut record =
        Running::start(&mut session.record(&format!("--latency --no-summary -- {app}")));
    wait_until("a window", || session.streams()[0][1].as_u64() > Some(0));
    session.desktop.xdotool(words);
    record.signal("TERM");
    record.0.wait().unwrap();
}

#[test]
fn only_input_that_reached_the_app_and_was_drawn_has_a_latency() {
    let session = SoloSession::on(Desktop::x11(800, 600));
    session.compile("editor", "hitches/editor.c", "-lX11 -lGL -lEGL");
    let silent = "sleep 0.63 key b sleep 0.63 key b sleep 0.63 click 4 sleep 0.63 key b";
    let elsewhere = "mousemove 300 300 sleep 0.6 key a click 1";
    drive(
        &session,
        "./editor",
        &format!(
            "mousemove 9 9 sleep 1 key a {silent} sleep 0.63 click 1 sleep 0.6 {elsewhere} sleep 1"
        ),
    );
    assert_eq!(session.figure("inputs"), 2.0, "{}", session.tables());
    session.passes("frames.input_to_frame_p50_ms > 99");
    session.passes("frames.input_to_frame_max_ms < 250");
}

#[test]
fn input_during_a_frame_goes_to_the_next() {
    let session = SoloSession::on(Desktop::x11(800, 600));
    session.compile("editor", "hitches/editor.c", "-lX11 -lGL -lEGL");
    drive(
        &session,
        "./editor animate",
        &format!("mousemove 9 9 sleep 0.5{} sleep 1", " key b sleep 0.32".repeat(8)),
    );
    assert_eq!(session.figure("inputs"), 8.0);
    assert!(
        (110.0..200.0).contains(&session.figure("input_to_frame_p50_ms")),
        "{}",
        session.tables()
    );
}

#[test]
fn a_key_on_wayland_is_followed_to_the_display() {
    let session = SoloSession::on(Desktop::wayland(800, 600));
    let keys = format!("mousemove 40 40 sleep 2{} sleep 1", " key a sleep 0.7".repeat(5));
    drive(&session, "kitty --config NONE -o input_delay=150 -o cursor_blink_interval=0 cat", &keys);
    let [to_frame_ms, to_display_ms] =
        ["input_to_frame_p50_ms", "input_to_display_p50_ms"].map(|key| session.figure(key));
    assert!(
        (140.0..250.0).contains(&to_frame_ms) && to_display_ms > to_frame_ms,
        "{}",
        session.tables()
    );
}

#[test]
fn bench_fails_a_terminal_that_answers_later() {
    let session = SoloSession::on(Desktop::x11(800, 600));
    let [base, new] = [3, 150].map(|ms| format!("kitty --config NONE -o initial_window_width=200 -o initial_window_height=100 -o input_delay={ms} cat"));
    let mut bench = session.frametare(&[
        "bench",
        "--latency",
        "--fail-if-worse",
        "--runs",
        "3",
        "-o",
        "out",
        "--base",
        &base,
        "--new",
        &new,
    ]);
    bench.args([
        "--",
        "sh",
        "-c",
        &format!("xdotool mousemove 40 40 sleep 1{}", " key a sleep 0.3".repeat(8)),
    ]);
    fails(1, "input_to_frame_p50_ms", &mut bench);
    let compare = format!(
        "{} compare --json out/base-*.tare --with out/new-*.tare",
        test_support::built("frametare").display()
    );
    let compared: Value =
        serde_json::from_slice(&session.shell(&compare).output().unwrap().stdout).unwrap();
    let mut figures = compared["figures"].as_array().unwrap().iter();
    let latency =
        figures.find(|change| change["figure"] == "frames.input_to_frame_p50_ms").unwrap();
    assert_eq!(latency["verdict"], "worse");
    assert!((latency["change"].as_f64().unwrap() - 147.0).abs() < 10.0, "{latency}");
}
