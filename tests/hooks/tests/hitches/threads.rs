//! A frame that waits for another thread gets that thread's function.

use serde_json::json;

use crate::{
    solo_session::SoloSession,
    support::{source, succeeds, unwrapped},
};

const KEYS: [&str; 3] = ["cause", "function", "thread"];

#[test]
fn a_producer_a_worker_and_a_locks_holder_are_named_for_an_ordinary_user_on_any_machine() {
    let session = SoloSession::new("gl");
    let record =
        |hitches| session.record_as_ordinary_user(&format!("--stacks -- ./planted {hitches}"));
    for (is_busy, is_plain) in [(false, false), (true, false), (false, true)] {
        let _load = is_busy.then(|| session.busy_cores());
        let run = |command| {
            succeeds(&mut if is_plain { session.on_plain_kernel(&command) } else { command })
        };

        let text = unwrapped(&run(record("render_thread spin")));
        assert_eq!(session.hitch_rows(&KEYS), json!([["CPU", "find_path", "main"]]), "{text}");
        assert!(
            text.contains("waited in render for the main thread, which was busy in find_path"),
            "{text}"
        );
        let hitch = &session.hitches()[0];
        let has = |key: &str, name: &str| hitch[key].as_array().unwrap().contains(&json!(name));
        assert!(
            has("stack", "render") && has("function_stack", "main") && !has("stack", "main"),
            "{hitch}"
        );

        let text = run(record("worker lock fetch"));
        let expected = [
            ["CPU", "find_path", "worker"],
            ["CPU", "find_path", "cache filler"],
            ["blocked", "wait_for_server", "fetcher"],
        ];
        assert_eq!(session.hitch_rows(&KEYS), json!(expected), "{text}");
    }
}

#[test]
fn with_no_flag_a_wait_for_a_busy_thread_is_the_cpu_and_a_sleep_beside_one_is_not() {
    let session = SoloSession::new("gl");
    let text = succeeds(&mut session.record("-- ./planted render_thread spin sleep"));
    assert_eq!(session.hitch_values("cause"), json!(["CPU", "blocked"]), "{text}");
    succeeds(&mut session.record("-- ./planted worker audio sleep"));
    assert_eq!(session.hitch_values("cause"), json!(["CPU", "blocked"]));
}

#[test]
fn a_thread_that_is_always_busy_is_not_blamed() {
    let session = SoloSession::new("stand_in");
    let text = succeeds(&mut session.record("--stacks -- ./planted audio sleep pipe worker"));
    let expected = [
        ["blocked", "wait_for_server", "main"],
        ["blocked", "read_asset", "main"],
        ["CPU", "find_path", "worker"],
    ];
    assert_eq!(session.hitch_rows(&KEYS), json!(expected), "{text}");
    assert_eq!(session.summary()["frames"][0]["hitch_causes"]["CPU"], 1);
}

#[test]
fn godots_scripts_are_work_on_its_main_thread_beside_a_render_thread() {
    let session = SoloSession::new("stand_in");
    succeeds(session.command("cp").args(["-r", &source("godot"), "game"]));
    let godot = "godot3 --audio-driver Dummy --render-thread separate --path game script_work.tscn";
    let text = succeeds(&mut session.record(&format!("--stacks -- {godot}")));
    let hitches = session.hitch_rows(&["cause", "thread"]);
    assert_eq!(
        json!(hitches.as_array().unwrap().last_chunk::<2>()),
        json!([["CPU", "main"], ["CPU", "main"]]),
        "{text}"
    );
}
