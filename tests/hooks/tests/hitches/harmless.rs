//! `--stacks` never changes what the app does, and says when it cannot look.

use serde_json::json;

use crate::{
    stage::Stage,
    support::{Talking, exits},
};

#[test]
fn no_call_is_interrupted_and_no_signal_is_lost() {
    let stage = Stage::new("gl");
    for (scene, expected) in [("calls", "0 interrupted\ndone\n"), ("signals", "0 lost\ndone\n")] {
        assert_eq!(
            exits(0, &mut stage.record(&format!("--stacks --no-summary -- ./sensitive {scene}"))),
            expected
        );
        let stacks = &stage.summary()["stacks"];
        assert!(
            stacks["stops"].as_u64() > Some(20) && stacks["held_ms"].as_f64() > Some(0.0),
            "{stacks}"
        );
    }
}

#[test]
fn a_killed_recorder_leaves_no_thread_stopped() {
    let stage = Stage::new("gl");
    for _ in 0..5 {
        let mut record = Talking::start(&mut stage.record("--stacks -- ./sensitive pause"));
        assert_eq!(record.line(), "overdue");
        record.process.signal("KILL");
        assert_eq!(record.line(), "done");
    }
}

#[test]
fn it_works_for_an_ordinary_user() {
    let stage = Stage::new("gl");
    exits(0, &mut stage.record_as_ordinary_user("--stacks -- ./planted spin pipe"));
    assert_eq!(stage.of_hitches("function"), json!(["find_path", "read_asset"]));
}

#[test]
fn a_debugger_or_a_refusal_is_said_and_the_rest_is_recorded() {
    let stage = Stage::new("gl");
    for (scene, next_step) in [("traced", "Detach that"), ("private", "ptrace_scope")] {
        let text = exits(
            0,
            &mut stage.record_as_ordinary_user(&format!("--stacks -- ./sensitive {scene}")),
        );
        assert!(text.contains("gives no stacks") && text.contains(next_step), "{text}");
        assert_eq!(
            json!([stage.of_hitches("cause"), stage.of_hitches("stack")]),
            json!([["CPU"], [null]])
        );
    }
}
