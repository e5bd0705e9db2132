//! Which frames the hooks record, and what counts against them.

use serde_json::json;
use test_support::{Running, wait_until};

use crate::support::{PipedChild, Session, fails, succeeds, unwrapped};

#[test]
fn swaps_and_bytes_are_exact_for_each_way_of_finding_functions() {
    let session = Session::with_apps();
    session.compile("plugin.so", "gl_app.c", "-DLINKED -shared -fPIC -lX11 -lGL -lEGL");
    session.compile("plugin_host", "plugin_host.c", "");
    session.compile("deep_host", "plugin_host.c", "-DBINDING=RTLD_LAZY|RTLD_DEEPBIND");
    session.compile("without_plt", "gl_app.c", "-DLINKED -fno-plt -Wl,-z,now -lX11 -lGL -lEGL");
    let looked_up = ["dlsym", "default", "next", "proc-address"].map(|way| ("gl_app", way));
    for (program, way) in ["linked", "without_plt", "plugin_host", "deep_host"]
        .map(|program| (program, "link"))
        .into_iter()
        .chain(looked_up)
    {
        for api in ["glx", "egl", "gles"] {
            for (flags, leaked_bytes) in
                [("", json!(null)), ("--opengl ", json!(64 * 32 * 4 + 1000))]
            {
                let line = format!("{flags}-- ./{program} {api} {way} two-windows");
                succeeds(&mut session.record(&line));
                assert_eq!(
                    session.streams(),
                    json!([["GL window 1", 30], ["GL window 2", 10]]),
                    "{line}"
                );
                assert_eq!(
                    session.summary()["opengl_memory"]["leaked_bytes"],
                    leaked_bytes,
                    "{line}"
                );
            }
        }
    }
}

#[test]
fn an_app_that_sends_its_own_frames_gets_no_second_stream() {
    let session = Session::with_apps();
    for flags in ["", "--opengl "] {
        succeeds(&mut session.record(&format!("{flags}-- ./linked glx link own-frames")));
        assert_eq!(session.streams(), json!([["own", 20]]));
    }
    succeeds(&mut session.record("-- ./linked glx link own-marker"));
    assert_eq!(session.streams(), json!([["GL window 1", 40]]));
}

#[test]
fn a_process_that_presentmon_sees_is_recorded_once_and_by_presentmon() {
    let session = Session::with_apps();
    // It reports late, and for a short run only as it is stopped.
    let stand_in = r#"#!/bin/sh
        case "$*" in *--terminate_existing_session*) touch stop; exit;; esac
        until [ -e stop ]; do sleep 0.05; done
        echo Application,ProcessID,SwapChainAddress,MsBetweenPresents
        for frame in 1 2 3; do echo "game.exe,$(cat pid),0x2,10"; done"#;
    succeeds(session.shell(r#"echo "$0" >PresentMon; chmod +x PresentMon"#).arg(stand_in));
    let script = "./linked glx link forks; sh -c 'echo $$ >pid; exec ./linked glx link pause'";
    let mut record = PipedChild::start(
        session.record("--no-summary --presentmon=./PresentMon -- sh -c").arg(script),
    );
    assert_eq!(record.line(), "drawn");
    wait_until("the hooks' usual hold to be over", || {
        session.summary()["duration_s"].as_f64() > Some(1.4)
    });
    record.process.signal("TERM");
    record.process.0.wait().unwrap();
    let streams = session.streams().to_string();
    assert_eq!(streams.matches("GL window").count(), 1, "{streams}");
    assert!(streams.contains(r#"["GL window 1",10]"#), "{streams}");
}

#[test]
fn a_swap_through_zink_counts_once() {
    let session = Session::with_apps();
    let streams = |flags: &str| {
        let mut record = session.record(&format!("{flags}-- ./linked glx link two-windows"));
        succeeds(
            record.env("LIBGL_ALWAYS_SOFTWARE", "1").env("MESA_LOADER_DRIVER_OVERRIDE", "zink"),
        );
        session.streams()
    };
    assert_eq!(streams(""), json!([["GL window 1", 30], ["GL window 2", 10]]));
    // Zink presents through Vulkan, and destroys its first surface for the second.
    let with_vulkan = streams("--vulkan ");
    assert_eq!(json!([with_vulkan[0][0], with_vulkan[1]]), json!(["swapchain 1", null]));
}

#[test]
fn a_swap_through_mangohud_counts_once() {
    let session = Session::with_apps();
    for app in ["./linked glx link", "./gl_app glx dlsym", "./gl_app glx proc-address"] {
        let mut record = session.record(&format!("-- mangohud --dlsym {app} two-windows"));
        succeeds(record.env("MANGOHUD_CONFIG", "no_display"));
        assert_eq!(session.streams(), json!([["GL window 1", 30], ["GL window 2", 10]]), "{app}");
    }
}

#[test]
fn frames_that_the_hooks_lost_fail_only_rules_on_their_own_stream() {
    let session = Session::with_apps();
    for (then, has_own_stream) in [("true", false), ("./linked glx link own-frames", true)] {
        let script = format!("./linked glx link pause; read line; {then}");
        let mut record = PipedChild::start(session.record("--no-summary -- sh -c").arg(script));
        assert_eq!(record.line(), "drawn");
        wait_until("its frames", || session.streams() == json!([["GL window 1", 5]]));
        record.process.signal("STOP");
        record.send_line();
        assert_eq!(record.line(), "done");
        record.process.signal("CONT");
        record.send_line();
        assert!(record.process.0.wait().unwrap().success());
        assert!(session.summary()["warnings"].to_string().contains("records were dropped"));
        if has_own_stream {
            session.passes("frames.count >= 1");
            session.passes("dropped == 0");
        } else {
            session.fails("frames.count >= 1", "were dropped");
            session.exceeds("dropped == 0");
        }
    }
}

#[test]
fn a_recording_without_hooks_says_why_it_has_no_frames() {
    let session = Session::with_apps();
    let text =
        unwrapped(&succeeds(&mut session.record("--no-hooks -- ./linked glx link two-windows")));
    assert!(text.contains("no frames") && text.contains("without --no-hooks"), "{text}");

    let app = Running::start(session.command("sleep").arg("600"));
    let text = unwrapped(&succeeds(
        &mut session.record(&format!("--duration 100ms --pid {}", app.0.id())),
    ));
    assert!(text.contains("no frames. --pid cannot hook"), "{text}");

    let text = unwrapped(&succeeds(&mut session.record("-- ./linked glx link two-windows")));
    assert!(!text.contains("no frames"), "{text}");
}

#[test]
fn hooks_that_cannot_be_set_up_fail_only_a_recording_that_asked_for_them() {
    let session = Session::new();
    let with_bad_cache = |words: &str| {
        let mut command = session.frametare(&Vec::from_iter(words.split(' ')));
        command.envs(
            ["XDG_CACHE_HOME", "XDG_RUNTIME_DIR", "TMPDIR"]
                .map(|name| (name, session.path().join("a b"))),
        );
        command
    };
    assert!(
        succeeds(&mut with_bad_cache("record -o a.tare -- true")).contains("set XDG_CACHE_HOME")
    );
    fails(3, "set XDG_CACHE_HOME", &mut with_bad_cache("record -o b.tare --opengl -- true"));
    let doctor = succeeds(&mut with_bad_cache("doctor"));
    assert!(doctor.contains("opengl   no   the loader cannot take a library from"), "{doctor}");

    assert!(succeeds(&mut session.frametare(&["doctor"])).contains("opengl   yes"));
    fails(3, "OpenGL hooks never attached", &mut session.record("--opengl -- true"));
}
