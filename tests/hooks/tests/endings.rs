//! No frame is lost however a process ends, and the recording says how it did.

use serde_json::{Value, json};
use test_support::wait_until;

use crate::support::{PipedChild, Session, fails, succeeds};

fn session(api: &str) -> Session {
    let session = Session::new();
    session.compile_drawing(api, &["endings"]);
    session
}

/// How each process ended: its exit status or signal, and whether that is a crash.
fn ends(session: &Session) -> Value {
    let end = |end: &Value| {
        let number = if end["signal"].is_null() { &end["exit_code"] } else { &end["signal"] };
        json!([end["how"], number, end["is_crash"]])
    };
    session.summary()["process_ends"].as_array().unwrap().iter().map(end).collect()
}

fn counts(session: &Session) -> Value {
    session.streams().as_array().unwrap().iter().map(|stream| stream[1].clone()).collect()
}

#[test]
fn each_end_keeps_every_frame_and_a_crash_under_a_script_is_the_recordings() {
    for api in ["gl", "vulkan"] {
        let session = session(api);
        for (how, end) in [
            ("return", json!(["exit", 0, false])),
            ("_exit", json!(["exit", 0, false])),
            ("exec", json!(["exec", null, false])),
            ("term", json!(["signal", 15, false])),
            ("failure", json!(["exit", 101, true])),
            ("segv", json!(["signal", 11, true])),
            ("kill", json!(["signal", 9, true])),
            ("failed-exec", json!(["signal", 6, true])),
        ] {
            let mut record = session.record(&format!("-- env UNREAPED=1 ./endings {how}"));
            if end[2] == true {
                fails(3, "and process", &mut record);
                session.fails("duration_s > 0", "process");
            } else {
                succeeds(&mut record);
                session.passes("frames.count == 100");
                assert_eq!(session.summary()["warnings"], json!([]));
            }
            assert_eq!(
                (counts(&session), ends(&session)),
                (json!([100]), json!([end])),
                "{api} {how}"
            );
        }
    }
}

#[test]
fn where_the_kernel_does_not_tell_only_an_end_with_no_word_is_a_crash() {
    let session = session("stand_in");
    let record = |how: &str| {
        let mut command = session.on_plain_kernel(&session.record("-- sh -c"));
        command.arg(format!("./endings {how}; true"));
        command
    };
    for (how, end) in [("_exit", json!(["exit", 0, false])), ("exec", json!(["exec", null, false]))]
    {
        succeeds(&mut record(how));
        assert_eq!(ends(&session), json!([end]));
    }
    for how in ["segv", "failed-exec", "child-exits", "exit-handler"] {
        fails(3, "crashed or was killed", &mut record(how));
        // The recorder may have looked in the moment before the shell reaped it.
        let end = &ends(&session)[0];
        assert!(end[2] == true && counts(&session) == json!([100]), "{how}: {end}");
        let warnings = session.summary()["warnings"].to_string();
        assert_eq!(warnings.contains("may have been a signal to stop"), end[0] == "unknown");
    }
}

#[test]
fn eight_threads_that_present_at_once_lose_no_frame() {
    let session = session("stand_in");
    for how in ["_exit", "exec", "segv", "kill"] {
        session.record(&format!("-- ./endings {how} 8")).output().unwrap();
        assert_eq!(counts(&session), json!([100; 8].to_vec()), "{how}");
    }
}

#[test]
fn a_process_that_goes_on_after_an_exec_or_as_a_daemon_is_recorded_on() {
    let session = session("stand_in");
    let exit = json!(["exit", 0, false]);
    for (how, frames, expected) in [
        ("exec-again", json!([100, 100]), json!([["exec", null, false], exit])),
        ("daemon-first", json!([100]), json!([exit])),
        ("daemon", json!([100, 100]), json!([exit, exit])),
    ] {
        succeeds(&mut session.record(&format!("-- ./endings {how}")));
        assert_eq!((counts(&session), ends(&session)), (frames, expected), "{how}");
    }
}

#[test]
fn a_recorder_that_is_stopped_across_the_end_still_sees_a_crash_before_it() {
    let session = session("stand_in");
    for script in
        ["./endings on-request; exec sleep 600", "echo drawn; read line; echo $$; kill -SEGV $$"]
    {
        let mut record = PipedChild::start(session.record("--duration 3s -- sh -c").arg(script));
        assert_eq!(record.line(), "drawn");
        let started = std::time::Instant::now();
        record.process.signal("STOP");
        record.send_line();
        let status = format!("/proc/{}/status", record.line());
        wait_until("the crash", || {
            std::fs::read_to_string(&status).map_or(true, |text| text.contains("zombie"))
        });
        wait_until("the end of its time", || started.elapsed().as_millis() > 3500);
        record.process.signal("CONT");
        assert_eq!(record.process.0.wait().unwrap().code(), Some(3), "{script}");
    }
}

#[test]
fn a_crash_counts_before_the_first_frame_and_just_before_an_interruption() {
    let session = session("stand_in");
    fails(
        3,
        "crashed before its first frame",
        session.record("-- sh -c").arg("./endings before-frames; true"),
    );
    // An app may try a driver in a child, and do without it if that crashes.
    succeeds(session.record("-- sh -c").arg("./endings before-frames; ./endings return"));

    let script = "./endings segv & wait; echo crashed; exec sleep 600";
    let mut record =
        PipedChild::start(session.record("--no-summary -- env UNREAPED=1 sh -c").arg(script));
    assert_eq!(record.line(), "crashed");
    record.process.signal("TERM");
    assert_eq!(record.process.0.wait().unwrap().code(), Some(3));
}
