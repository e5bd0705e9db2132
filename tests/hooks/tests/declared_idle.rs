//! Apps that say when they have nothing to draw.

use std::thread;

use crate::support::{PipedChild, Session, succeeds};

/// Runs `body`, in which `draw` sends so many frames of 10 ms and `rest` is idle for so many seconds.
fn idling_script(body: &str) -> String {
    let helpers = r#"
import ctypes, threading, time
link = ctypes.CDLL("libframetare_c.so")
def draw(frames):
    for frame in range(frames):
        time.sleep(0.01)
        link.frametare_frame()
def rest(seconds):
    link.frametare_idle_begin()
    time.sleep(seconds)
    link.frametare_idle_end()
"#;
    format!("{helpers}{body}")
}

fn frames_of_idling(body: &str) -> serde_json::Value {
    let session = Session::new();
    succeeds(session.record("-- /usr/bin/python3 -c").arg(idling_script(body)));
    session.summary()["frames"][0].clone()
}

/// Two windows that rest for 2.5 s, until another thread gets input. The app ends in `ending`.
fn record_editor(ending: &str) -> Session {
    let session = Session::new();
    let script = r#"
for frame in range(40):
    if frame == 20:
        link.frametare_idle_begin()
        key = threading.Timer(2.5, link.frametare_idle_end)
        key.start()
        key.join()
    time.sleep(0.01)
    link.frametare_frame_of(b"a")
    link.frametare_frame_of(b"b")
link.frametare_idle_begin()
time.sleep(0.3)
"#;
    let script = idling_script(&format!("{script}{ending}\ntime.sleep(60)"));
    succeeds(session.record("--duration 9s -- /usr/bin/python3 -c").arg(script));
    session
}

#[test]
fn an_app_that_says_that_it_is_idle_has_not_frozen_in_any_window_or_at_the_end() {
    let session = record_editor("");
    for frames in session.summary()["frames"].as_array().unwrap() {
        assert!(frames["idle_s"].as_f64() > Some(5.0) && frames["frozen_s"] == 0.0, "{frames}");
    }
    session.passes("frames.max_ms <= 1000");
}

#[test]
fn an_app_that_wakes_and_draws_nothing_has_hung() {
    let frames = &record_editor("link.frametare_idle_end()").summary()["frames"][0];
    assert!(frames["frozen_s"].as_f64() > Some(2.0), "{frames}");
}

#[test]
fn an_input_thread_that_waits_hides_no_freeze() {
    let frames = frames_of_idling(
        "draw(20); waiter = threading.Thread(target=rest, args=[2.5]); waiter.start(); waiter.join(); draw(20)",
    );
    assert!(frames["frozen_s"].as_f64() > Some(2.4), "{frames}");
}

#[test]
fn each_thread_that_presents_has_its_own_idle_time() {
    let session = Session::new();
    let script = idling_script(
        r#"
def window(name, pause):
    for frame in range(40):
        time.sleep(0.01)
        link.frametare_frame_of(name)
        if frame == 20: pause()
def go_on():
    for frame in range(300): time.sleep(0.01); link.frametare_frame_of(b"animated")
pauses = {b"resting": lambda: rest(2.5), b"stuck": lambda: time.sleep(2.5)}
for each in pauses.items(): threading.Thread(target=window, args=each).start()
go_on()
"#,
    );
    succeeds(session.record("-- /usr/bin/python3 -c").arg(script));
    let summary = session.summary();
    let streams = summary["frames"].as_array().unwrap();
    for (name, long, none) in [("resting", "idle_s", "frozen_s"), ("stuck", "frozen_s", "idle_s")] {
        let frames = streams.iter().find(|frames| frames["stream"] == name).unwrap();
        assert!(frames[long].as_f64() > Some(2.4) && frames[none] == 0.0, "{frames}");
    }
}

#[test]
fn a_wait_before_the_first_frame_is_idle_and_no_start_up() {
    let session = Session::new();
    succeeds(
        session.record("-- /usr/bin/python3 -c").arg(idling_script(
            "threading.Thread(target=rest, args=[1]).start(); rest(4); draw(20)",
        )),
    );
    succeeds(&mut session.frametare(&["check", "run.tare", "--require", "frames.count == 20"]));
    let frames = &session.summary()["frames"][0];
    assert!(frames["idle_s"].as_f64() > Some(3.9) && frames["frozen_s"] == 0.0, "{frames}");
}

#[test]
fn a_frame_that_ends_an_idle_time_has_no_time() {
    let frames = frames_of_idling(
        "draw(1)\nfor _ in range(6): link.frametare_idle_begin(); time.sleep(0.45); draw(1)",
    );
    assert!(frames["count"] == 7 && frames["max_ms"].is_null(), "{frames}");
    assert!(frames["idle_s"].as_f64() > Some(2.5), "{frames}");
}

#[test]
fn work_between_short_idle_times_is_no_freeze() {
    let frames =
        frames_of_idling("draw(20)\nfor _ in range(30): time.sleep(0.06); rest(0.04)\ndraw(20)");
    assert!(frames["idle_s"].as_f64() > Some(1.0) && frames["frozen_s"] == 0.0, "{frames}");
}

#[test]
fn a_short_idle_time_is_no_part_of_the_hang_that_follows() {
    let session = Session::new();
    let script = idling_script("draw(20); rest(0.3); time.sleep(60)");
    succeeds(session.record("--duration 8s -- /usr/bin/python3 -c").arg(script));
    let frames = &session.summary()["frames"][0];
    assert!(
        frames["idle_s"].as_f64() > Some(0.29) && frames["frozen_s"].as_f64() > Some(2.0),
        "{frames}"
    );
}

#[test]
fn a_recorder_that_attaches_to_an_idle_app_sees_that_and_the_freeze_after_it() {
    let session = Session::new();
    let script = idling_script(
        r#"
draw(5); link.frametare_idle_begin(); print(flush=True)
while not link.frametare_is_recording() & 1: time.sleep(0.01)
time.sleep(1); link.frametare_idle_end(); time.sleep(2.5); draw(20)
"#,
    );
    let mut app = PipedChild::start(session.command("/usr/bin/python3").args(["-c", &script]));
    app.line();
    let mut recorder = session.record(&format!("--pid {}", app.process.0.id()));
    thread::scope(|scope| {
        scope.spawn(|| app.process.0.wait());
        succeeds(&mut recorder);
    });
    let frames = &session.summary()["frames"][0];
    assert!(
        frames["idle_s"].as_f64() > Some(0.5) && frames["frozen_s"].as_f64() > Some(2.4),
        "{frames}"
    );
}

#[test]
fn an_input_thread_neither_hides_a_slow_start_nor_ends_an_idle_time() {
    let frames = frames_of_idling(
        r#"
def poll():
    while True: rest(0.1)
threading.Thread(target=poll, daemon=True).start()
time.sleep(2.5); draw(100); rest(2.5); draw(20)
"#,
    );
    assert!(frames["startup_s"].as_f64() > Some(2.4) && frames["frozen_s"] == 0.0, "{frames}");
}

#[test]
fn work_between_a_wait_and_the_first_frame_is_a_gap() {
    let frames = frames_of_idling("rest(1.1); time.sleep(1); draw(20)");
    assert!(frames["max_gap_s"].as_f64() > Some(0.9), "{frames}");
}
