//! The hooks enter every child process, and must change nothing there.

use crate::support::{PipedChild, Session, succeeds};

/// Asserts that a line of shell prints the same with each kind of hooks as without, and returns that.
#[track_caller]
fn is_unchanged(session: &Session, line: &str) -> String {
    let bare = succeeds(&mut session.shell(line));
    assert_eq!(succeeds(session.record("--no-summary -- sh -c").arg(line)), bare, "{line}");
    // It makes no context, so the recorder adds its complaint.
    let output =
        session.record("--no-summary --opengl -- sh -c").arg(format!("({line}) 2>&1")).output();
    assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap(), bare, "--opengl, {line}");
    bare
}

#[test]
fn no_look_up_changes() {
    let session = Session::new();
    session.compile("lookups", "lookups.c", "");
    session.compile("wrapper.so", "lookups.c", "-DPRELOADED -shared -fPIC");
    let text = is_unchanged(&session, "LD_PRELOAD=$LD_PRELOAD:./wrapper.so ./lookups");
    for line in [
        "default eglSwapBuffers: null, undefined symbol: eglSwapBuffers",
        "default eglSwapBuffers: found, no error",
        "wrapped, and the next swap is absent: text",
    ] {
        assert!(text.contains(line), "{text}");
    }
}

#[test]
fn the_users_preloaded_library_stays() {
    let session = Session::new();
    session.compile("hello", "hello.c", "");
    session.compile("wrapper.so", "lookups.c", "-DPRELOADED -shared -fPIC");
    let text =
        succeeds(session.record("--no-summary -- ./hello").env("LD_PRELOAD", "./wrapper.so"));
    assert_eq!(text, "wrapped, and the next swap is absent: hello\n");
}

#[test]
fn sanitized_and_static_children_run_as_before() {
    let session = Session::new();
    session.compile("sanitized", "hello.c", "-fsanitize=address");
    session.compile("static", "hello.c", "-static");
    // The leak check needs ptrace, which a container may forbid.
    let line = "LSAN_OPTIONS=detect_leaks=0 ./sanitized; ASAN_OPTIONS=detect_leaks=0 ./sanitized; ./static";
    assert_eq!(is_unchanged(&session, line), "hello\n".repeat(3));
}

#[test]
#[ignore = "needs a kernel that runs 32-bit x86 programs"]
fn a_32_bit_child_runs_as_before() {
    let session = Session::new();
    session.compile("narrow", "hello.c", "-m32");
    assert_eq!(is_unchanged(&session, "./narrow"), "hello\n");
}

#[test]
fn a_process_gets_no_thread_or_socket_before_its_first_frame() {
    let session = Session::with_apps();
    for app in ["./linked glx link", "./gl_app egl proc-address"] {
        let bare = succeeds(&mut session.shell(&format!("{app} no-frame")));
        assert!(bare.contains("threads"));
        assert_eq!(succeeds(&mut session.record(&format!("--no-summary -- {app} no-frame"))), bare);
    }
}

#[test]
fn forks_of_an_app_that_draws_are_no_crashes_and_no_losses() {
    let session = Session::with_apps();
    for flags in ["", "--opengl "] {
        succeeds(&mut session.record(&format!("{flags}-- ./linked glx link forks")));
        session.passes("frames.count == 10");
        assert_eq!(session.summary()["warnings"], serde_json::json!([]));
    }
}

#[test]
fn an_app_and_its_later_children_outlive_the_recorder() {
    let session = Session::with_apps();
    for (flags, signal) in [("", "KILL"), ("--opengl ", "KILL"), ("--max-size 96KiB ", "")] {
        let script = "exec 2>&1; ./linked glx link pause; read line; ./linked egl link two-windows; vkcube --c 3 >/dev/null 2>&1; echo exit $?";
        let mut record = session.record(&format!("{flags}--no-summary -- sh -c"));
        let mut record = PipedChild::start(record.arg(script));
        assert_eq!(record.line(), "drawn");
        if !signal.is_empty() {
            record.process.signal(signal);
        }
        record.send_line();
        assert_eq!(record.line(), "done");
        record.process.0.wait().unwrap();
        record.send_line();
        assert_eq!(record.line(), "exit 0", "{flags}");
    }
}
