//! What the hooks make of a time with no frames: idle, a slow frame, a freeze, a hang or a shutdown.

use serde_json::{Value, json};

use crate::support::{Session, fails, succeeds};

fn with_waiting_app(api: &str) -> Session {
    let session = Session::new();
    session.compile_drawing(api, &[]);
    session.compile("waiting", "waiting.c", "-L. -ldrawing -Wl,-rpath,$ORIGIN -lX11 -pthread");
    session
}

fn main_stream(session: &Session, words: &str) -> Value {
    succeeds(&mut session.record(words));
    session.summary()["frames"][0].clone()
}

#[track_caller]
fn figure(stream: &Value, key: &str) -> f64 {
    stream[key].as_f64().unwrap_or_else(|| panic!("{key} is not in {stream}"))
}

#[test]
fn a_wait_for_events_is_no_frame_time() {
    for (api, waits) in [
        ("gl", &["next-event", "poll", "ppoll", "select", "epoll", "raw-epoll", "short-polls"][..]),
        ("vulkan", &["next-event", "poll"]),
    ] {
        let session = with_waiting_app(api);
        for wait in waits {
            let stream = main_stream(&session, &format!("-- ./waiting {wait}"));
            assert_eq!(stream["count"], 43);
            assert!(figure(&stream, "idle_s") > 1.5, "{api} {wait}: {stream}");
            assert!(figure(&stream, "max_gap_s") < 0.5, "{api} {wait}: {stream}");
        }
    }
}

#[test]
fn a_steady_typist_is_no_limiter_where_waits_are_seen_from_outside() {
    let stream = main_stream(&with_waiting_app("gl"), "-- ./waiting raw-typist");
    assert!(figure(&stream, "p50_ms") < 80.0 && figure(&stream, "idle_s") > 2.0, "{stream}");
}

#[test]
fn any_other_wait_is_a_slow_frame() {
    let session = with_waiting_app("gl");
    for wait in ["sleep", "network", "raw-network", "reply", "other-thread", "closed-epoll", "jump"]
    {
        let stream = main_stream(&session, &format!("-- ./waiting {wait}"));
        assert_eq!(stream["idle_s"], 0.0, "{wait}: {stream}");
        assert!(figure(&stream, "p95_ms") >= 590.0, "{wait}: {stream}");
    }
    let limited = main_stream(&session, "-- ./waiting limiter");
    assert!(limited["idle_s"] == 0.0 && figure(&limited, "fps") <= 20.0, "{limited}");
    let limited = main_stream(&session, "-- ./waiting slow-limiter");
    assert!(figure(&limited, "fps") <= 10.0, "{limited}");
}

#[test]
fn work_between_two_waits_is_a_stall_and_no_idle_time() {
    let session = with_waiting_app("gl");
    let stream = main_stream(&session, "-- ./waiting stall-then-idle");
    assert!(figure(&stream, "max_gap_s") >= 0.39 && figure(&stream, "idle_s") > 1.5, "{stream}");
    let findings = session.summary()["findings"].to_string();
    assert!(findings.contains("3 stalls of up to"), "{findings}");
}

#[test]
fn a_slow_answer_is_timed_from_the_wake_up() {
    let session = with_waiting_app("gl");
    for wait in ["slow-answer", "raw-slow-answer"] {
        let stream = main_stream(&session, &format!("-- ./waiting {wait}"));
        assert!((200.0..850.0).contains(&figure(&stream, "p95_ms")), "{stream}");
        assert!(figure(&stream, "idle_s") > 1.5 && figure(&stream, "hitches") >= 3.0, "{stream}");
        let parts_ms = ["cpu_mean_ms", "gpu_wait_mean_ms", "blocked_mean_ms", "core_wait_mean_ms"]
            .map(|key| stream[key].as_f64().unwrap_or(0.0));
        assert!(
            (parts_ms.iter().sum::<f64>() - figure(&stream, "mean_ms")).abs() < 0.01,
            "{stream}"
        );
    }
}

#[test]
fn a_freeze_is_seen_though_the_app_is_idle_after_it() {
    let session = with_waiting_app("gl");
    let stream = main_stream(&session, "-- ./waiting freeze-then-idle");
    assert!(figure(&stream, "frozen_s") >= 6.9 && figure(&stream, "idle_s") > 1.5, "{stream}");
    session.fails("frames.p95_ms <= 500", "the app froze");
    let rules = ["--require", "frames.p95_ms <= 500", "--require", "frames.max_gap_s <= 5s"];
    succeeds(session.frametare(&["check", "run.tare"]).args(rules));
}

#[test]
fn a_hang_fails_and_neither_an_idle_end_nor_a_slow_exit_does() {
    let session = with_waiting_app("gl");
    let rules = ["frames.p95_ms <= 500", "process.cpu.mean <= 400", "process.memory.max <= 4GiB"];
    succeeds(&mut session.record("--duration 6s -- ./waiting none hang"));
    rules.iter().for_each(|rule| session.fails(rule, "the app hung"));
    for words in ["--duration 6s -- ./waiting none idle", "-- ./waiting poll slow-exit"] {
        assert_eq!(main_stream(&session, words)["frozen_s"], 0.0, "{words}");
        for rule in rules.iter().chain(&["frames.max_gap_s <= 1s"]) {
            succeeds(&mut session.frametare(&["check", "run.tare", "--require", rule]));
        }
    }
    let findings = session.summary()["findings"].to_string();
    assert!(findings.contains("s to exit"), "{findings}");
}

#[test]
fn a_hang_is_seen_when_a_script_kills_the_app() {
    for (api, end) in [("gl", "hang"), ("link", "hang"), ("gl", "handled-hang")] {
        let session = with_waiting_app(api);
        let mut record = session.record("-- sh -c");
        succeeds(record.arg(format!("./waiting none {end} & sleep 5; kill $!; wait")));
        session.fails("frames.p95_ms <= 500", "the app hung");
    }
}

#[test]
fn the_command_is_stopped_at_the_duration_though_one_of_its_processes_crashed() {
    let session = with_waiting_app("gl");
    let mut record = session.record("--duration 6s -- sh -c");
    let script = "trap 'touch stopped; exit' TERM; ./waiting none hang & sleep 4; kill -SEGV $!; sleep 20 & wait";
    record.arg(script).output().unwrap();
    session.fails("frames.p95_ms <= 500", "crashed");
    assert!(session.path().join("stopped").exists());
}

#[test]
fn a_window_that_replaces_another_continues_its_stream() {
    let session = Session::new();
    session.compile("new_window", "new_window.c", "-DLINKED -lX11 -lGL -lEGL");
    for words in ["glx before", "glx after", "egl before", "egl after"] {
        let stream = main_stream(&session, &format!("-- ./new_window {words}"));
        assert_eq!(session.streams(), json!([["GL window 1", 60]]), "{words}");
        assert!(figure(&stream, "max_ms") >= 400.0, "{words}: {stream}");
        let check =
            ["check", "run.tare", "--min-coverage", "0%", "--require", "frames.p95_ms <= 25"];
        fails(1, "FAIL", &mut session.frametare(&check));
    }
}

#[test]
fn a_window_that_its_thread_passes_over_is_not_frozen() {
    let session = Session::new();
    session.compile("new_window", "new_window.c", "-DLINKED -lX11 -lGL -lEGL");
    let stream = main_stream(&session, "-- ./new_window glx never");
    assert!(stream["frozen_s"] == 0.0 && figure(&stream, "idle_s") > 2.5, "{stream}");
}
