//! Each planted hitch gets its cause and its function.

use serde_json::{Value, json};
use test_support::Running;

use crate::{
    solo_session::{RUST_APP, SoloSession},
    support::succeeds,
};

const ALL: &str = "spin sleep lock pipe draw compile";

fn names_all_six(api: &str) {
    let session = SoloSession::new(api);
    for (app, file) in [("./planted", "planted.c:"), (RUST_APP, "planted.rs:")] {
        let text = succeeds(&mut session.record(&format!("--stacks -- {app} {ALL}")));
        let causes =
            ["CPU", "blocked", "blocked", "blocked", "GPU or display", "shader compilation"];
        assert_eq!(session.hitch_values("cause"), json!(causes), "{text}");
        let hitches = session.hitches();
        let expected = [
            ("find_path", Value::Null),
            ("wait_for_server", json!("clock_nanosleep")),
            ("look_in_cache", json!("futex")),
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
fn a_crowded_core_is_not_blamed_on_the_function() {
    let session = SoloSession::new("gl");
    succeeds(&mut session.record("--stacks -- ./planted crowd"));
    assert_eq!(
        json!([session.hitch_values("cause"), session.hitch_values("stack")]),
        json!([["no free core"], [null]])
    );
}

#[test]
fn time_that_gave_no_samples_is_not_blamed_on_a_lesser_function() {
    let session = SoloSession::new("gl");
    succeeds(&mut session.record("--stacks -- ./planted log log"));
    let hitches = session.hitches();
    assert_eq!(hitches.len(), 2);
    assert!(hitches.iter().all(|hitch| hitch["function"] != "close_log"), "{hitches:?}");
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
        let parts = ["cpu_mean_ms", "gpu_wait_mean_ms", "blocked_mean_ms"]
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
