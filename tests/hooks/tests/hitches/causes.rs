//! Each planted hitch gets its cause and its function.

use serde_json::{Value, json};
use test_support::Running;

use crate::{
    stage::{RUST_APP, Stage},
    support::exits,
};

const ALL: &str = "spin sleep lock pipe draw compile";

fn names_all_six(api: &str) {
    let stage = Stage::new(api);
    for (app, file) in [("./planted", "planted.c:"), (RUST_APP, "planted.rs:")] {
        let text = exits(0, &mut stage.record(&format!("--stacks -- {app} {ALL}")));
        let causes =
            ["CPU", "blocked", "blocked", "blocked", "GPU or display", "shader compilation"];
        assert_eq!(stage.of_hitches("cause"), json!(causes), "{text}");
        let hitches = stage.hitches();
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
    let stage = Stage::new("gl");
    let text = exits(0, &mut stage.record("--stacks -- ./planted none none"));
    assert_eq!(stage.summary()["frames"][0]["count"], 24);
    assert_eq!(stage.hitches(), [Value::Null; 0]);
    assert!(!stage.tables().contains("would name"), "{text}");
}

#[test]
fn a_crowded_core_is_not_blamed_on_the_function() {
    let stage = Stage::new("gl");
    exits(0, &mut stage.record("--stacks -- ./planted crowd"));
    assert_eq!(
        json!([stage.of_hitches("cause"), stage.of_hitches("stack")]),
        json!([["no free core"], [null]])
    );
}

#[test]
fn time_that_gave_no_samples_is_not_blamed_on_a_lesser_function() {
    let stage = Stage::new("gl");
    exits(0, &mut stage.record("--stacks -- ./planted log log"));
    let hitches = stage.hitches();
    assert_eq!(hitches.len(), 2);
    assert!(hitches.iter().all(|hitch| hitch["function"] != "close_log"), "{hitches:?}");
}

#[test]
fn without_the_flag_there_are_causes_and_a_split_that_adds_up() {
    for api in ["gl", "vulkan"] {
        let stage = Stage::new(api);
        exits(0, &mut stage.record("-- ./planted spin sleep draw"));
        let text = stage.tables();
        assert!(text.contains("--stacks` would name"), "{text}");
        assert_eq!(stage.of_hitches("cause"), json!(["CPU", "blocked", "GPU or display"]));
        assert_eq!(stage.of_hitches("stack"), json!([null, null, null]));
        let stream = &stage.summary()["frames"][0];
        let parts = ["cpu_mean_ms", "gpu_wait_mean_ms", "blocked_mean_ms"]
            .map(|key| stream[key].as_f64().unwrap());
        assert!(
            (parts.iter().sum::<f64>() - stream["mean_ms"].as_f64().unwrap()).abs() < 1e-3,
            "{stream}"
        );
        stage.check(0, "frames.blocked_mean_ms >= 30");
        stage.check(1, "frames.cpu_mean_ms <= 1");

        exits(0, stage.record("-- ./planted spin").env("FRAMETARE_SPLIT", "off"));
        assert_eq!(stage.of_hitches("cause"), json!([null]));
    }
}

#[test]
fn an_app_on_the_link_gets_functions_when_launched_and_by_pid() {
    let stage = Stage::new("link");
    let functions = json!(["find_path", "wait_for_server"]);
    exits(0, &mut stage.record("--stacks -- ./planted spin sleep"));
    assert_eq!(stage.of_hitches("function"), functions);

    let app = Running::start(stage.command("./planted").args(["spin", "sleep"]));
    let text = exits(0, &mut stage.record(&format!("--stacks --pid {}", app.0.id())));
    // Yama lets an ordinary user trace only descendants.
    assert!(stage.of_hitches("function") == functions || text.contains("ptrace_scope"), "{text}");
}

#[test]
fn the_page_and_the_exports_have_the_stack_without_the_binaries() {
    let stage = Stage::new("gl");
    exits(0, &mut stage.record("--stacks -- ./planted sleep"));
    exits(0, &mut stage.shell("rm planted libdrawing.so"));
    for words in [
        "report run.tare -o out",
        "export run.tare --format perfetto -o out",
        "export run.tare --format csv -o out",
    ] {
        exits(0, &mut stage.frametare(&Vec::from_iter(words.split(' '))));
        let bytes = std::fs::read(stage.path().join("out")).unwrap();
        let text = String::from_utf8_lossy(&bytes);
        assert!(
            text.contains("wait_for_server")
                && text.contains("clock_nanosleep")
                && text.contains("planted.c:"),
            "{words}"
        );
        std::fs::remove_file(stage.path().join("out")).unwrap();
    }
    exits(0, &mut stage.frametare(&["verify", "run.tare"]));
}
