//! Scripts' functions are named, and not their interpreters'.

use serde_json::json;

use crate::{
    solo_session::SoloSession,
    support::{source, succeeds},
};

#[test]
fn pygames_hitches_and_its_steady_cost_get_their_python_functions() {
    let session = SoloSession::new("stand_in");
    succeeds(session.command("cp").args([&source("scripts/game.py"), "."]));
    for is_busy in [false, true] {
        let _load = is_busy.then(|| session.busy_cores());
        let text =
            succeeds(&mut session.record_as_ordinary_user("--profile -- /usr/bin/python3 game.py"));
        let expected = [["CPU", "find_path", "main"], ["CPU", "autosave", "main"]];
        assert_eq!(session.hitch_rows(&["cause", "function", "thread"]), json!(expected), "{text}");
        assert!(
            session.hitches()[0]["location"].as_str().unwrap().ends_with("game.py:14"),
            "{text}"
        );
        let first = &session.summary()["functions"][0];
        assert!(
            first["name"] == "move_sprites" && first["ms_per_frame"].as_f64() > Some(16.0),
            "{text}"
        );
    }
}

#[test]
fn nodes_function_is_named_from_its_perf_map() {
    let session = SoloSession::new("link");
    session.compile(
        "present.node",
        "hitches/node_module.c",
        "-shared -fPIC -L. -ldrawing -Wl,-rpath,$ORIGIN",
    );
    let node = format!(
        "node --perf-basic-prof --interpreted-frames-native-stack {}",
        source("scripts/game.js")
    );
    let text = succeeds(&mut session.record(&format!("--stacks -- {node}")));
    let pid = &session.summary()["process_ends"][0]["pid"];
    _ = std::fs::remove_file(format!("/tmp/perf-{pid}.map"));
    assert_eq!(session.hitch_values("function"), json!(["findPath"]), "{text}");
    assert!(
        session.hitches()[0]["location"].as_str().unwrap().ends_with("scripts/game.js:7"),
        "{text}"
    );
}
