//! Each planted hitch gets its cause and its function.

use serde_json::{Value, json};
use test_support::Running;

use crate::{
    solo_session::{RUST_APP, SoloSession},
    support::{succeeds, unwrapped},
};

const ALL: &str = "spin sleep lock pipe draw compile";

fn names_all_six(api: &str) {
    let session = SoloSession::new(api);
    for (app, file) in [("./planted", "planted.c:"), (RUST_APP, "planted.rs:")] {
        let text = succeeds(&mut session.record(&format!("--stacks -- {app} {ALL}")));
        let causes = ["CPU", "blocked", "CPU", "blocked", "GPU or display", "shader compilation"];
        assert_eq!(session.hitch_values("cause"), json!(causes), "{text}");
        let hitches = session.hitches();
        let expected = [
            ("find_path", Value::Null),
            ("wait_for_server", json!("clock_nanosleep")),
            ("find_path", json!("futex")),
            ("read_asset", json!("read")),
        ];
        for (hitch, (function, call)) in hitches.iter().zip(expected) {
            let name =
                hitch["function"].as_str().unwrap_or_default().trim_start_matches("planted::");
            assert_eq!((name, &hitch["call"]), (function, &call), "{hitch}");
            assert!(hitch["location"].as_str().unwrap().contains(file), "{hitch}");
            assert!(hitch["stack"].as_array().unwrap().contains(&json!("main")), "{hitch}");
            assert!(text.contains(function), "{text}");
        }
        assert_eq!(
            json!([hitches[1]["busy_thread"], hitches[2]["busy_thread"]]),
            json!([null, "cache filler"])
        );
        assert!(text.contains("A software renderer drew the frames"), "{text}");
    }
}

#[test]
fn c_and_rust_on_opengl() {
    names_all_six("gl");
}

#[test]
fn c_and_rust_on_vulkan() {
    names_all_six("vulkan");
}

#[test]
fn a_run_with_no_hitch_names_none() {
    let session = SoloSession::new("gl");
    let text = succeeds(&mut session.record("--stacks -- ./planted none none"));
    assert_eq!(session.summary()["frames"][0]["count"], 24);
    assert_eq!(session.hitches(), [Value::Null; 0]);
    assert!(!session.tables().contains("would name"), "{text}");
}

#[test]
fn work_on_a_crowded_core_gets_both_its_function_and_its_wait() {
    let session = SoloSession::new("gl");
    let text = succeeds(&mut session.record("--stacks -- ./planted crowd"));
    assert_eq!(session.hitch_rows(&["cause", "function"]), json!([["CPU", "find_path"]]));
    assert!(session.hitches()[0]["core_wait_ms"].as_f64() > Some(200.0));
    assert!(unwrapped(&text).contains("ms for a core"), "{text}");
    session.passes("frames.core_wait_mean_ms >= 10");
    // The sleeps of the ordinary frames.
    session.passes("frames.blocked_mean_ms <= 33");
}

#[test]
fn a_thread_that_wakes_thousands_of_times_a_second_is_named() {
    let session = SoloSession::new("gl");
    let record = || session.record_as_ordinary_user("--stacks -- ./planted log log");
    for mut command in [record(), session.on_plain_kernel(&record())] {
        succeeds(&mut command);
        assert_eq!(session.hitch_values("function"), json!(["write_log", "write_log"]));
    }
}

#[test]
fn a_drivers_waits_and_work_are_told_apart_wherever_it_does_them() {
    let session = SoloSession::new("slow_driver");
    for (driver, hitch, cause) in [
        ("sleeps_in_clear", "one_draw", "GPU or display"),
        ("spins_in_clear", "one_draw", "GPU or display"),
        ("sleeps_in_draw", "one_draw", "GPU or display"),
        ("sdl", "one_draw", "GPU or display"),
        ("compiles_in_draw", "one_draw", "CPU"),
        ("has_thread", "one_compile", "driver thread"),
        ("plain", "compiler", "shader compilation"),
    ] {
        succeeds(session.record(&format!("-- ./planted {hitch} {hitch}")).env("DRIVER", driver));
        assert_eq!(session.hitch_values("cause"), json!([cause, cause]), "{driver}");
    }
}

#[test]
fn without_the_flag_there_are_causes_and_a_split_that_adds_up() {
    for api in ["gl", "vulkan"] {
        let session = SoloSession::new(api);
        succeeds(&mut session.record("-- ./planted spin sleep draw"));
        let text = session.tables();
        assert!(text.contains("--stacks` would name"), "{text}");
        assert_eq!(session.hitch_values("cause"), json!(["CPU", "blocked", "GPU or display"]));
        assert_eq!(session.hitch_values("stack"), json!([null, null, null]));
        let stream = &session.summary()["frames"][0];
        let parts = ["cpu_mean_ms", "gpu_wait_mean_ms", "blocked_mean_ms", "core_wait_mean_ms"]
            .map(|key| stream[key].as_f64().unwrap());
        assert!(
            (parts.iter().sum::<f64>() - stream["mean_ms"].as_f64().unwrap()).abs() < 1e-3,
            "{stream}"
        );
        session.passes("frames.blocked_mean_ms >= 30");
        session.exceeds("frames.cpu_mean_ms <= 1");

        succeeds(session.record("-- ./planted spin").env("FRAMETARE_SPLIT", "off"));
        assert_eq!(session.hitch_values("cause"), json!([null]));
    }
}

#[test]
fn an_app_on_the_link_gets_functions_when_launched_and_by_pid() {
    let session = SoloSession::new("link");
    let functions = json!(["find_path", "wait_for_server"]);
    succeeds(&mut session.record("--stacks -- ./planted spin sleep"));
    assert_eq!(session.hitch_values("function"), functions);

    let app = Running::start(session.command("./planted").args(["spin", "sleep"]));
    let text = succeeds(&mut session.record(&format!("--stacks --pid {}", app.0.id())));
    // Yama lets an ordinary user trace only descendants.
    assert!(
        session.hitch_values("function") == functions || text.contains("ptrace_scope"),
        "{text}"
    );
}

#[test]
fn the_page_and_the_exports_have_the_stack_without_the_binaries() {
    let session = SoloSession::new("gl");
    succeeds(&mut session.record("--stacks -- ./planted sleep"));
    succeeds(&mut session.shell("rm planted libdrawing.so"));
    for words in [
        "report run.tare -o out",
        "export run.tare --format perfetto -o out",
        "export run.tare --format csv -o out",
    ] {
        succeeds(&mut session.frametare(&Vec::from_iter(words.split(' '))));
        let bytes = std::fs::read(session.path().join("out")).unwrap();
        let text = String::from_utf8_lossy(&bytes);
        assert!(
            text.contains("wait_for_server")
                && text.contains("clock_nanosleep")
                && text.contains("planted.c:"),
            "{words}"
        );
        std::fs::remove_file(session.path().join("out")).unwrap();
    }
    succeeds(&mut session.frametare(&["verify", "run.tare"]));
}
