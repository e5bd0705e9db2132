//! The hooks enter every child process, and must change nothing there.

use serde_json::json;
use test_support::Desktop;

use crate::support::{PipedChild, Session, source, succeeds};

const TIMING_FLAGS: &str = "--gpu-time --latency ";

/// Asserts that a line of shell prints the same with each kind of hooks as without, and returns that.
#[track_caller]
fn is_unchanged(session: &Session, line: &str) -> String {
    let bare = succeeds(&mut session.shell(line));
    assert_eq!(succeeds(session.record("--no-summary -- sh -c").arg(line)), bare, "{line}");
    assert_eq!(
        succeeds(session.record(&format!("{TIMING_FLAGS}--no-summary -- sh -c")).arg(line)),
        bare,
        "{line}"
    );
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
    session.compile("sanitized", "hello.c", "-fsanitize=address -rdynamic");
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
fn a_weak_reference_finds_no_opengl_and_make_breaks_nothing() {
    let session = Session::new();
    session.compile("weak", "weak.c", "");
    let line = r#"printf 'PLATFORM = linux\nall:\n\t@LD_PRELOAD=$(LD_PRELOAD):libm.so.6 ./weak\n' | make -f -; ./weak"#;
    assert_eq!(is_unchanged(&session, line), "no OpenGL\n".repeat(2));
}

#[test]
#[ignore = "needs root"]
fn a_child_of_another_user_runs_as_before() {
    let session = Session::new();
    let line = "mkdir -p cache; chmod 700 cache; setpriv --reuid 65534 --regid 65534 --clear-groups echo hello";
    assert_eq!(is_unchanged(&session, line), "hello\n");
}

/// Asserts that an app which draws 40 frames prints the same with these flags as by itself, and that all are recorded.
#[track_caller]
fn draws_as_before(session: &Session, flags: &str, line: &str) {
    // Under `&` the tests inherit an ignored SIGINT. A recorded command always hears the signals that stop a recording.
    let bare =
        succeeds(session.command("env").args(["--default-signal=INT,TERM", "sh", "-c", line]));
    assert!(bare.contains("done\n"), "{bare}");
    assert_eq!(
        succeeds(session.record(&format!("{flags}--no-summary -- sh -c")).arg(line)),
        bare,
        "{flags}{line}"
    );
    let streams = session.streams();
    let counts = streams.as_array().unwrap().iter().map(|stream| stream[1].as_u64().unwrap());
    assert_eq!(counts.sum::<u64>(), 40, "{flags}{line}");
}

#[test]
fn an_app_has_the_same_threads_descriptors_and_signal_handlers() {
    for (api, memory_flag) in [("gl", "--opengl "), ("vulkan", "--vulkan ")] {
        let session = Session::new();
        session.compile_drawing(api, &["unusual"]);
        let stacks_flag = if cfg!(target_arch = "x86_64") { "--stacks " } else { "" };
        for flags in ["", memory_flag, stacks_flag, TIMING_FLAGS] {
            for scene in ["inventory", "sandbox"] {
                // The driver's cache starts threads of its own, when it first misses.
                draws_as_before(
                    &session,
                    flags,
                    &format!("MESA_SHADER_CACHE_DISABLE=true ./unusual {scene}"),
                );
            }
        }
    }
}

#[test]
fn an_app_may_close_its_descriptors_leave_main_or_unshare() {
    let session = Session::new();
    session.compile_drawing("stand_in", &["unusual"]);
    for scene in ["save", "listen", "thread-exit", "unshare", "no-descriptors", "wait"] {
        for flags in ["", TIMING_FLAGS] {
            draws_as_before(
                &session,
                flags,
                &format!("ulimit -n 200; timeout 20 ./unusual {scene}"),
            );
        }
    }
}

#[test]
fn an_app_may_allow_itself_only_its_own_system_calls() {
    let session = Session::new();
    session.compile_drawing("stand_in", &[]);
    // With frame pointers, `--stacks` would like to stop it while it sleeps.
    session.compile("unusual", "unusual.c", "-O0 ./libdrawing.so");
    for flags in ["", TIMING_FLAGS, if cfg!(target_arch = "x86_64") { "--stacks " } else { "" }] {
        draws_as_before(&session, flags, "./unusual allow-list");
        draws_as_before(&session, flags, "./unusual late-allow-list");
    }
}

#[test]
fn sanitizers_and_valgrind_find_nothing_in_an_app_that_draws() {
    let session = Session::new();
    session.compile_drawing("stand_in", &["unusual"]);
    draws_as_before(
        &session,
        "",
        "valgrind -q --leak-check=full --error-exitcode=9 ./unusual threads",
    );
    for sanitizer in ["thread", "memory", "address"] {
        let mut clang = session.command("clang");
        clang.args([&format!("-fsanitize={sanitizer}"), "-o", "sanitized", &source("c/unusual.c")]);
        succeeds(clang.args(["-L.", "-ldrawing", "-Wl,-rpath,$ORIGIN"]));
        // Their runtimes cannot take every layout of addresses, and the leak check needs ptrace.
        let line = "LSAN_OPTIONS=detect_leaks=0 setarch -R ./sanitized threads";
        ["", "--opengl ", TIMING_FLAGS]
            .into_iter()
            .for_each(|flags| draws_as_before(&session, flags, line));
    }
}

#[test]
fn timestamps_leave_an_apps_queries_errors_and_bindings_alone() {
    let session = Session::new();
    session.compile("queries", "queries.c", "-lX11 -lGL -lEGL");
    draws_as_before(&session, TIMING_FLAGS, "./queries");
    let timed = &session.summary()["frames"][0]["values"]["gpu_after_present_ms"];
    assert!(timed["count"].as_u64() > Some(30), "{timed}");
}

#[test]
fn an_app_may_close_its_wayland_display_and_go_on() {
    let session = Session::on(Desktop::wayland(400, 400));
    session.compile("reconnect", "reconnect.c", "-lwayland-client -lwayland-egl -lEGL");
    // Memory that has been freed is overwritten, so that a use of it shows.
    draws_as_before(&session, TIMING_FLAGS, "MALLOC_PERTURB_=165 ./reconnect 40");
    session.passes("frames.not_displayed > 25");
}

#[test]
fn forks_of_an_app_that_draws_are_no_crashes_and_no_losses() {
    let session = Session::with_apps();
    for flags in ["", "--opengl ", TIMING_FLAGS] {
        succeeds(&mut session.record(&format!("{flags}-- ./linked glx link forks")));
        session.passes("frames.count == 10");
        assert_eq!(session.summary()["warnings"], json!([]));
    }
}

#[test]
fn an_app_and_its_later_children_outlive_the_recorder() {
    let session = Session::with_apps();
    for (flags, signal) in
        [("", "KILL"), ("--opengl ", "KILL"), (TIMING_FLAGS, "KILL"), ("--max-size 96KiB ", "")]
    {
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
